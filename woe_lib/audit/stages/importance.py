"""Ranks the features by the model's global importances, for `reference: model`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.errors import InputError


@dataclass(frozen=True)
class RankFeatures(CachedStage[Floats]):
    """Returns the importance of each group of columns. `kind` is "permutation" or "native"."""

    name = "importance"
    title = "Ranking the features"

    model: CheckedModel
    kind: str
    groups: tuple[tuple[int, ...], ...]

    @property
    def label(self) -> str:
        return f"{self.kind} importance"

    def compute(self, folder: Path) -> None:
        from woe_lib.models.importance import permutation_importances

        problem = self.model.on_data.open().problem.explained
        groups = [list(own) for own in self.groups]
        predictor, model = problem.predictor, problem.predictor.model
        if self.kind == "permutation":
            found = permutation_importances(predictor, problem.training, groups, problem.seed)
        elif (native := model.native_importances(problem.training_frame)) is not None:
            found = np.array([native[group].sum() for group in groups])
        else:
            raise InputError(
                f"importance is `native`, but the model ({model.description}) has no importances "
                "of its own. Remove it, to use permutation importance."
            )
        self.model.check_unchanged()
        np.save(folder / "importances.npy", found)

    def read(self, folder: Path) -> Floats:
        return np.asarray(np.load(folder / "importances.npy"))
