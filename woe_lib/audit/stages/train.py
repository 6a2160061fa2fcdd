"""Trains the model that a spec asks for, and fits a model again for the runs that vary it."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import pandas as pd

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.data import TrainingData
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.load import model_file_in
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check
from woe_lib.checks.refits import OTHER_WAYS
from woe_lib.errors import InputError
from woe_lib.explainers.refits import RefitComparison, check_reproduction
from woe_lib.models.model import Model
from woe_lib.models.recipe import Recipe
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
        model = fit(
            self.options,
            training.features,
            target,
            training.categorical,
            self.seed,
            training.weights,
        )
        joblib.dump(model, _new_file_in(folder))

    def read(self, folder: Path) -> ModelSource:
        file = model_file_in(folder, _FILE)
        return LocalSource(
            options=self.options, checksum=folder.name, libraries=self.libraries, file=file
        )


@dataclass(frozen=True)
class RefitModel(CachedStage[ModelSource]):
    """Fits the model again with one run's seed. The refit serves all rows and explainers.

    With a `function`, the model's source must be marked as calling the code in its folder.
    """

    name = "refit"
    title = "Refitting the model"
    version = 2

    model: ModelSource
    training: TrainingData
    bootstrap: bool
    seed: int
    function: str | None = None

    @property
    def label(self) -> str:
        how = self.function or ("bootstrap" if self.bootstrap else "seed")
        return f"refit by {how}, seed {self.seed}"

    def compute(self, folder: Path) -> None:
        recipe = _recipe(self.model, self.training, self.function)
        recipe = recipe._replace(seed=self.seed, bootstrap=self.bootstrap)
        self.model.save_refit(_new_file_in(folder), recipe, self.training.spellings)

    def read(self, folder: Path) -> ModelSource:
        return self.model.as_refit(folder.name, model_file_in(folder, _FILE))


@dataclass(frozen=True)
class CheckRecipe(CachedStage[list[Check]]):
    """Checks that fitting the model again, on all its rows, gives the model back."""

    name = "recipe"
    title = RefitModel.title
    label = "refit by the model's own seed"

    checked: CheckedModel
    model: ModelSource
    training: TrainingData
    function: str | None

    def compute(self, folder: Path) -> None:
        on_data, numbers = self.checked.on_data, count()
        with TemporaryDirectory(dir=folder) as scratch:

            def fitted(recipe: Recipe) -> Model:
                file = _new_file_in(Path(scratch, str(next(numbers))))
                self.model.save_refit(file, recipe, self.training.spellings)
                return on_data.open_refit(self.model.as_refit("", file))

            recipe = _recipe(self.model, self.training, self.function)
            check = check_reproduction(on_data.open().problem, recipe, fitted)
        write_checks(folder, [check])

    def read(self, folder: Path) -> list[Check]:
        return read_checks(folder)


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
    options: ModelOptions,
    training: pd.DataFrame,
    target: Any,
    categorical: list[str],
    seed: int,
    weights: pd.Series | None = None,
) -> Any:
    """Returns a model of the kind that `options.train` names, fitted on the training data."""
    from woe_lib.models.training import train

    assert options.train is not None
    return train(options.train, options.params, training, target, categorical, seed, weights)


def _new_file_in(folder: Path) -> Path:
    (file := model_file_in(folder, _FILE)).parent.mkdir(parents=True)
    return file


def _recipe(model: ModelSource, training: TrainingData, function: str | None) -> Recipe:
    if function is None and (model.options.missing is not None or model.options.sparse):
        raise InputError(
            "vary.model cannot refit a model that needs `missing` or `sparse`, as it does not "
            f"hold the way that it was fitted. {OTHER_WAYS}"
        )
    return Recipe(training.features, training.target, None, False, training.weights, function)
