"""Pairs a model with the audit's data, which each worker process then opens once."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.audit.cache.keys import cache_key
from woe_lib.audit.data import Data
from woe_lib.checks.check import Check
from woe_lib.data.columns.spellings import Spellings
from woe_lib.explainers.base import Problem
from woe_lib.models.codes import with_encoding
from woe_lib.models.model import Model
from woe_lib.models.predictor import Cutoff, Predictor
from woe_lib.models.selecting import prepare_on
from woe_lib.models.sources import ModelSource


class OpenedModel(NamedTuple):
    """A model ready to be explained, the encoded rows to explain, and what loading it found."""

    problem: Problem
    rows: Floats
    checks: list[Check]


@dataclass(frozen=True)
class ModelOnData:
    """All that a worker needs to rebuild what is explained.

    It names the two files of features alone, so that no other column is sent to a cluster.
    """

    cache_key: str
    training: Path
    model: ModelSource = field(compare=False)
    rows: Path = field(compare=False)
    seed: int = field(compare=False)
    categorical: list[str] = field(compare=False)
    spellings: Spellings = field(compare=False)
    backgrounds: dict[str, list[int]] = field(compare=False)
    cutoff: Cutoff | None = field(compare=False)

    @classmethod
    def of(cls, model: ModelSource, data: Data, seed: int, cutoff: Cutoff | None = None) -> Self:
        summary = data.summary()
        return cls(
            cache_key=cache_key(model, data, seed, cutoff),
            training=data.file("training"),
            model=model,
            rows=data.file("rows"),
            seed=seed,
            categorical=summary.categorical,
            spellings=summary.spellings,
            backgrounds=summary.backgrounds,
            cutoff=cutoff,
        )

    def with_spellings(self, spellings: Spellings) -> Self:
        """Returns the same model for a table that spells more of its categories in its own way."""
        if spellings == self.spellings:
            return self  # So that a worker which has it open need not open it again.
        return replace(self, cache_key=cache_key(self, spellings), spellings=spellings)

    def open(self) -> OpenedModel:
        """Loads the model and encodes the data, unless this process has just done so."""
        return _open(self)

    def explained(self) -> tuple[Problem, Floats]:
        """Returns the problem and the rows, in the columns that reasons are given in."""
        problem, rows, _ = self.open()
        return problem.explained, problem.explained_rows(rows)

    def open_refit(self, refit: ModelSource) -> Model:
        """Returns another model of the same features, ready to predict."""
        return prepare_on(refit.open().model, self.open().problem.training_frame, self.spellings)


@lru_cache(maxsize=2)
def _open(on_data: ModelOnData) -> OpenedModel:
    loaded = on_data.model.open()
    training, rows = pd.read_feather(on_data.training), pd.read_feather(on_data.rows)
    predictor = predictor_for(loaded.model, training, rows, on_data.categorical, on_data.spellings)
    encoding = predictor.encoding
    backgrounds = {where: np.array(kept) for where, kept in on_data.backgrounds.items()}
    problem = Problem(
        predictor,
        encoding.encode(training),
        on_data.seed,
        backgrounds=backgrounds,
        cutoff=on_data.cutoff,
        features_from=on_data.model.options.features_from,
    )
    return OpenedModel(problem, encoding.encode(rows), loaded.checks)


def predictor_for(
    model: Model,
    training: pd.DataFrame,
    rows: pd.DataFrame,
    categorical: list[str],
    spellings: Spellings,
) -> Predictor:
    """Prepares a loaded model, and gives it an encoding that covers both frames."""
    return with_encoding(prepare_on(model, training, spellings), training, rows, categorical)
