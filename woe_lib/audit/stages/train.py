"""Trains the model that a spec asks for, and fits a model again for the runs that vary it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.data import TrainingData
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.load import model_file_in
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check
from woe_lib.errors import InputError
from woe_lib.explainers.refits import RefitComparison
from woe_lib.models.sources import LocalSource, ModelSource
from woe_lib.spec.method import Vary
from woe_lib.spec.model import ModelOptions

_FILE = "model.joblib"


@dataclass(frozen=True)
class TrainModel(CachedStage[ModelSource]):
    """Trains the kind of model that `model.train` names."""

    name = "train"
    title = "Training the model"
    libraries = ("scikit-learn", "scipy")

    options: ModelOptions
    training: TrainingData
    seed: int

    @property
    def label(self) -> str:
        return f"train {self.options.train}"

    @property
    def upstream(self) -> list[object]:
        return [self.training.data]

    def compute(self, folder: Path) -> None:
        training = self.training
        if (target := training.target) is None:
            raise InputError(
                "model.train needs the column to predict. Name it in data.target, and keep it in "
                "the training data."
            )
        model = fit(self.options, training.features, target, training.categorical, self.seed)
        joblib.dump(model, _new_file_in(folder))

    def read(self, folder: Path) -> ModelSource:
        file = model_file_in(folder, _FILE)
        return LocalSource(
            options=self.options, checksum=folder.name, libraries=self.libraries, file=file
        )


@dataclass(frozen=True)
class RefitModel(CachedStage[ModelSource]):
    """Fits a clone of the model with one run's seed. The refit serves all rows and explainers."""

    name = "refit"
    title = "Refitting the model"

    model: ModelSource
    training: TrainingData
    bootstrap: bool
    seed: int

    @property
    def label(self) -> str:
        return f"refit by {'bootstrap' if self.bootstrap else 'seed'}, seed {self.seed}"

    def compute(self, folder: Path) -> None:
        options, training = self.model.options, self.training
        if options.missing is not None or options.sparse:
            raise InputError(
                "vary.model cannot refit a model that needs `missing` or `sparse`, as it does not "
                "hold the way that it was fitted. Refit it yourself, and list the files: "
                "`vary: {model: [a.json, b.json]}`."
            )
        recipe = (training.features, training.target, self.seed, self.bootstrap)
        self.model.save_refit(_new_file_in(folder), recipe, training.spellings)

    def read(self, folder: Path) -> ModelSource:
        return replace(self.model, checksum=folder.name, file=model_file_in(folder, _FILE))


@dataclass(frozen=True)
class CompareRefits(CachedStage[list[Check]]):
    """Checks how closely the refits follow the audited model, and each other."""

    name = "refits"
    title = "Comparing the refits"
    label = "compare refits"

    model: CheckedModel
    refits: list[ModelSource]
    vary: Vary

    def compute(self, folder: Path) -> None:
        opened = self.model.on_data.open()
        comparison = RefitComparison(opened.problem.predictor, opened.rows, self.vary)
        for at, source in enumerate(self.refits):
            comparison.add(str(at), self.model.on_data.open_refit(source))
        write_checks(folder, [comparison.check()])

    def read(self, folder: Path) -> list[Check]:
        return read_checks(folder)


def fit(
    options: ModelOptions, training: pd.DataFrame, target: Any, categorical: list[str], seed: int
) -> Any:
    """Returns a model of the kind that `options.train` names, fitted on the training data."""
    from woe_lib.models.training import train

    assert options.train is not None
    return train(options.train, options.params, training, target, categorical, seed)


def _new_file_in(folder: Path) -> Path:
    (file := model_file_in(folder, _FILE)).parent.mkdir()
    return file
