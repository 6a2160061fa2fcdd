"""Defines the one interface that every kind of model is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.checks.check import Check
from woe_lib.checks.models import SavedVersion
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.models.trees.ensemble import Ensemble, Link


class Linear(NamedTuple):
    """Holds a linear model, whose margins are `weights` times a row, plus `base`.

    `weights` is (margin, column). `Ensemble` explains the links.
    """

    weights: Floats
    base: Floats
    link: Link


@dataclass(frozen=True)
class NoSteps:
    """Is the `transform` of an estimator that takes the features as they are, all as numbers.

    `on_matrix` gives the same columns from a (row, feature) matrix, which saves making a frame.
    """

    on_frame: Callable[[pd.DataFrame], Floats]
    on_matrix: Callable[[Floats], Floats]

    def __call__(self, frame: pd.DataFrame) -> Floats:
        return self.on_frame(frame)


@dataclass(frozen=True)
class Columnwise:
    """Splits a model into per-column preprocessing and an estimator on plain numbers.

    Each transformed column depends on one feature alone, so mixing two rows feature by feature
    and transforming commute. The fast SHAP engines transform each row once and mix the results.

    transform: frame -> (row, column), rounded as the estimator rounds its input.
    owner: (column,), the position of the feature that each column comes from.
    predict: (row, column) -> (row, output), equal to the whole model's `predict`.
    ensemble: the estimator's trees over those columns, where they can be read.
    linear: its weights, where it is linear in those columns.
    """

    transform: Callable[[pd.DataFrame], Floats]
    owner: Ints
    predict: Callable[[Floats], Floats]
    ensemble: Ensemble | None
    linear: Linear | None


@dataclass(frozen=True)
class Trees:
    """Holds a tree estimator in its own library's form, for tools that read that form.

    estimator: None where such tools have no reader for it.
    native: (row, column) -> what the library takes as input.
    margins: (row, column) -> (row, margin), the sum of the trees. A boosted binary classifier has
        one margin, that of its second class.
    scale: the margins' scale: "probability", "log_odds", "value", "log_value" or "margin".
    obstacle: what keeps readers of that form from walking the trees themselves, if anything.
    """

    estimator: Any
    native: Callable[[Floats], Any]
    margins: Callable[[Floats], Floats]
    scale: str
    obstacle: str | None = None


class Threshold(NamedTuple):
    """A binary classifier predicts the class of `column` where that output is `least` or more."""

    column: int
    least: float


class Model(ABC):
    """Gives any fitted model one way to predict and to report its structure.

    inputs: what it says about the columns that it was fitted on.
    classes: its labels in output order, or None for regression.
    scale: "probability", "margin" (a classifier with no probabilities) or "value".
    float32: whether it computes in single precision.
    one_vs_all: whether each class has a model of its own, so that probabilities need not sum to 1.
    takes_frames: whether pandas' types reach it, so that it can tell None from NaN, for one.
    takes_offset: whether it is of a kind that is often fitted with an offset that it does not keep.
    found_codes: the columns of numbers that trial showed it to take for categories.
    threshold: where its own `predict` decides otherwise than by the largest output.
    saved_versions: the libraries whose installed version is not the one that saved it.
    description: a few words for the report, such as "Pipeline ending in XGBClassifier".
    """

    inputs: ModelInputs
    classes: tuple[object, ...] | None
    scale: str
    float32: bool = False
    one_vs_all: bool = False
    takes_frames: bool = False
    takes_offset: bool = False
    found_codes: tuple[str, ...] = ()
    threshold: Threshold | None = None
    saved_versions: tuple[SavedVersion, ...] = ()
    description: str

    def prepare(self, training: pd.DataFrame) -> None:
        """Learns from the training features what the model does not record.

        Call it before `predict`. A model with unnamed inputs can fill in `inputs.categorical` only
        now.
        """
        return None

    @abstractmethod
    def predict(self, frame: pd.DataFrame) -> Floats:
        """Returns (row, output) for a frame of features: a column per class, one in regression."""

    def on_trial(self) -> AbstractContextManager[None]:
        """Marks a block whose rows the model may fail on, which then raises InputError."""
        return nullcontext()

    def plain_call(self, frame: pd.DataFrame) -> "Model | None":
        """Returns the model as its owner calls it: whole, with nothing read and nothing converted.

        Returns None if `predict` is that call, or if `frame` is known not to be typed as in
        fitting.
        """
        return None

    def other_calls(self, columns: int) -> "list[Model]":
        """Returns copies that are called in other ways, to try where this one fails."""
        return []

    def call_beside(self, function: str, folder: Path, rows: pd.DataFrame, seed: int) -> Any:
        """Calls the user's `module:name` on the rows, in the Python that the model runs in.

        Returns NotImplemented if that is this Python, where the caller can do it.
        """
        return NotImplemented

    def columnwise(self, training: pd.DataFrame) -> Columnwise | None:
        """Returns the model as a `Columnwise`, or None unless it is known to have that form."""
        return None

    def native_importances(self, training: pd.DataFrame) -> Floats | None:
        """Returns the estimator's own importances summed by feature, or None if unavailable."""
        return None

    def unused_features(self, training: pd.DataFrame) -> list[str] | None:
        """Returns the features that cannot affect the output, or None if the model is opaque."""
        return None

    def traced_features(self, training: pd.DataFrame) -> set[str]:
        """Returns the features known to arrive as they did in fitting, through no opaque code."""
        return set()

    def by_position(self) -> bool:
        """Returns whether the model tells its columns apart only by their order."""
        return self.inputs.names is None and self.inputs.count is not None

    def trial_checks(self, training: pd.DataFrame) -> list[Check]:
        """Returns the checks that only this kind of model needs, which may call it."""
        return []

    def name_inputs(self, names: tuple[str, ...]) -> None:
        """Gives its unnamed columns names from elsewhere, such as a signature."""
        self.inputs = replace(self.inputs, names=names, count=len(names))

    def trees(self) -> Trees | None:
        """Returns the final estimator's trees, if any. They take the columns of `columnwise`."""
        return None

    def linear(self) -> Linear | None:
        """Returns the final estimator's weights, if it is linear, for the `columnwise` columns."""
        return None

    def unseen_levels(self, training: pd.DataFrame) -> dict[str, list[object]] | None:
        """Returns, by feature, the categories it was not fitted on, or None if it records none."""
        return None
