"""A model on the audit's data, opened once in each worker."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.audit.data import Data
from woe_lib.audit.stages.load import ModelSource
from woe_lib.checks.check import Check
from woe_lib.data.columns.encoding import Encoding
from woe_lib.explainers.base import Problem
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.models.preparation import Spellings
from woe_lib.models.selecting import prepare_on
from woe_lib.store.files import digest


@dataclass(frozen=True)
class Subject:
    """All that a worker needs to rebuild what is explained, and no other column of the data.

    `identity` tells one from another in a worker's memory.
    """

    identity: str
    model: ModelSource = field(compare=False)
    training: Path = field(compare=False)
    rows: Path = field(compare=False)
    seed: int = field(compare=False)
    categorical: list[str] = field(compare=False)
    spellings: dict[str, dict[str, str]] = field(compare=False)
    backgrounds: dict[str, list[int]] = field(compare=False)

    @classmethod
    def of(cls, model: ModelSource, data: Data, seed: int, fresh: str) -> Self:
        about, files = data.summary(), (data.file("training"), data.file("rows"))
        identity = digest(model.key, data.folder, seed, model.opaque and fresh)
        return cls(
            identity, model, *files, seed, about.categorical, about.spellings, about.backgrounds
        )


class Opened(NamedTuple):
    problem: Problem
    rows: Floats
    checks: list[Check]


@lru_cache(maxsize=2)
def open_subject(subject: Subject) -> Opened:
    loaded = subject.model.open()
    training, rows = pd.read_feather(subject.training), pd.read_feather(subject.rows)
    predictor = predictor_for(loaded.model, training, rows, subject.categorical, subject.spellings)
    encoding = predictor.encoding
    backgrounds = {where: np.array(kept) for where, kept in subject.backgrounds.items()}
    problem = Problem(predictor, encoding.encode(training), subject.seed, backgrounds=backgrounds)
    # A plain function shows its classes only by being called.
    predictor(problem.training[:1])
    return Opened(problem, encoding.encode(rows), loaded.checks)


def open_refit(problem: Problem, source: ModelSource, spellings: Spellings) -> Model:
    """Another model of the same features, ready to predict."""
    model = source.open().model
    return prepare_on(model, problem.training_frame, spellings)


def predictor_for(
    model: Model,
    training: pd.DataFrame,
    rows: pd.DataFrame,
    categorical: list[str],
    spellings: Spellings,
) -> Predictor:
    model = prepare_on(model, training, spellings)
    return Predictor(model, Encoding.fit(training, rows, {*categorical, *model.inputs.categorical}))
