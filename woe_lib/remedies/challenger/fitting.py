"""Finds the steadier settings of a model, and fits it with them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.data import TrainingData
from woe_lib.audit.stages.load import model_file_in
from woe_lib.models.recipe import Learner, Recipe
from woe_lib.models.sources import ModelSource

_FILE = "model.joblib"


@dataclass(frozen=True)
class _Described:
    learner: Learner
    rows: int


@dataclass(frozen=True)
class DescribeLearner(CachedStage[tuple[Learner, int]]):
    """Returns the model's learner, and the number of rows that it is fitted on."""

    name = "learner"
    title = "Reading the model's settings"

    model: ModelSource
    training: TrainingData

    def compute(self, folder: Path) -> None:
        from woe_lib.models.refit import learner_of

        target = self.training.target
        assert target is not None
        write_summary(
            folder, _Described(learner_of(self.model.open().original), int(target.count()))
        )

    def read(self, folder: Path) -> tuple[Learner, int]:
        found = read_summary(folder, _Described)
        return found.learner, found.rows


@dataclass(frozen=True)
class FitSteadier(CachedStage[ModelSource]):
    """Fits the model on all its rows, with its own seed and weights, but with other settings."""

    name = "steadier"
    title = "Fitting a steadier model"

    model: ModelSource
    training: TrainingData
    settings: dict[str, Any]

    def compute(self, folder: Path) -> None:
        data, file = self.training, model_file_in(folder, _FILE)
        recipe = Recipe(
            data.features, data.target, None, weights=data.weights, settings=self.settings
        )
        file.parent.mkdir()
        self.model.save_refit(file, recipe, data.spellings)

    def read(self, folder: Path) -> ModelSource:
        return self.model.as_refit(folder.name, model_file_in(folder, _FILE))
