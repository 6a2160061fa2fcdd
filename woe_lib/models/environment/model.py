"""Defines the models whose every prediction is made by a worker process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, predicting, several_targets
from woe_lib.models.environment.evaluate import ensemble_outputs, linear_outputs
from woe_lib.models.environment.likeness import library, original
from woe_lib.models.environment.process import Worker, WorkerStoppedError
from woe_lib.models.estimator import as_floats, both_classes
from woe_lib.models.function import FunctionModel, MethodModel
from woe_lib.models.libraries import is_booster, library_of
from woe_lib.models.libraries.mlflow.files import PyfuncModel
from woe_lib.models.model import Columnwise, Linear, Model, Trees
from woe_lib.models.pipeline import PipelineModel
from woe_lib.models.wrappers import unwrap
from woe_lib.time_limit import model_timeout

_WHOLE = 0
_PROBE_ROWS = 250

T = TypeVar("T")


class InEnvironment(Model):
    """A model that runs in a Python of its own, through `worker`."""

    worker: Worker

    def call_beside(self, function: str, folder: Path, rows: pd.DataFrame, seed: int) -> Any:
        return self.worker.call("explain", function, str(folder.absolute()), rows, seed)


class RemoteFunction(InEnvironment, FunctionModel):
    """Calls a predict function in `worker`, which enforces the time-out itself."""

    def __init__(self, worker: Worker, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.worker = worker

    def predict(self, frame: pd.DataFrame) -> Floats:
        with model_timeout(None):
            return super().predict(frame)


class RemoteMethod(RemoteFunction, MethodModel):
    """Calls an estimator's method, other than its usual one, in a worker."""


class RemotePyfunc(RemoteFunction, PyfuncModel):
    """Calls an MLflow pyfunc model in a worker."""


class RemotePipeline(PipelineModel, InEnvironment):
    """Calls an estimator or a Pipeline in a worker.

    Its structure is read from a likeness, and used only if it reproduces the worker's predictions.

    has_extra_missing_values: whether `model.missing` or `model.sparse` declares any.
    """

    has_extra_missing_values = False
    _is_whole = True

    def __init__(self, likeness: Any, worker: Worker) -> None:
        super().__init__(likeness)
        self.worker = worker
        steps, final = unwrap(likeness)
        self._step_handles = [original(step)["handle"] for step in steps]
        self._last = original(final)
        self._booster_here = is_booster(library_of(final))
        self.float32 |= library(self._last) == "xgboost"
        if is_booster(name := library(self._last)) and not self._booster_here:
            self.description += f" (unread: that takes a recent {name} beside woe-audit too)"

    def prepare(self, training: pd.DataFrame) -> None:
        with model_timeout(None):
            self.worker.call("give_frames", self._gives_frames)
            super().prepare(training)
        self._probe = training.iloc[:: -(-len(training) // _PROBE_ROWS)].reset_index(drop=True)
        vars(self).pop("_checked", None)

    def predict(self, frame: pd.DataFrame) -> Floats:
        if self.has_extra_missing_values:
            return self._scores(self._last["handle"], self._numbers(frame))
        if spelled := self.final.categorical and getattr(self.final, "spelled", None):
            return self._scores(self._last["handle"], spelled(self._numbers(frame)))
        data = self.fitting_input(frame)
        if self._is_whole:
            return self._scores(_WHOLE, data)
        with _calling():
            data = self.worker.call("transform", self._step_handles, data)
        return self._scores(self._last["handle"], data)

    def through(self, steps: list[Any], frame: pd.DataFrame) -> Any:
        handles = [original(step)["handle"] for step in steps]
        with _calling():
            return self.worker.call("transform", handles, self._restored(frame))

    def ending_in(self, rest: Any, *, arrays: bool) -> PipelineModel:
        if unwrap(rest)[1] is not unwrap(self.fitted)[1]:
            raise InputError(
                "model.features_from names a step inside a calibrator, which cannot be reached in "
                "`model.environment`. Put the calibrator last in the Pipeline, or remove one key."
            )
        model = RemotePipeline(rest, self.worker)
        model._is_whole, model.has_extra_missing_values = False, self.has_extra_missing_values
        return self._alike(model)

    def plain_call(self, frame: pd.DataFrame) -> Model | None:
        return None

    def columnwise(self, training: pd.DataFrame) -> Columnwise | None:
        return self._checked

    def linear(self) -> Linear | None:
        return self._checked.linear if self._checked else None

    def trees(self) -> Trees | None:
        """Returns the trees of our real copy of a booster, unless `columnwise` has them."""
        readable = self._booster_here and self._checked and not self._checked.ensemble
        return self.final.trees() if readable else None

    def native_importances(self, training: pd.DataFrame) -> Floats | None:
        if self._booster_here:
            return super().native_importances(training)
        if (owner := self._owner()) is None:
            return None
        with _calling():
            found = self.worker.call("importances", self._last["handle"])
        if found is None or len(found) != len(owner):
            return None
        return np.bincount(owner, as_floats(found), training.shape[1]).astype(np.float64)

    def unused_features(self, training: pd.DataFrame) -> list[str] | None:
        if self._owner() is not None and self._checked is None:
            return None
        return _attempt(partial(super().unused_features, training))

    @cached_property
    def _checked(self) -> Columnwise | None:
        if (owner := self._owner()) is None or (
            mixed := _attempt(partial(self._mixed, owner))
        ) is None:
            return None
        frame, matrix = mixed
        expected = self.predict(frame)
        allowed = (1e-5 if self.float32 else 1e-9) * np.abs(expected).max()

        def agrees(predict: Callable[[Floats], Floats]) -> bool:
            found = _attempt(partial(predict, matrix))
            if found is None or found.shape != expected.shape:
                return False
            return bool(np.abs(found - expected).max() <= allowed)

        ensemble = _attempt(self.final.ensemble)
        if ensemble and agrees(predict := partial(ensemble_outputs, ensemble)):
            return Columnwise(self._numbers, owner, predict, ensemble, None)
        for linear in _attempt(self.final.linear_guesses) or ():
            if agrees(predict := partial(linear_outputs, linear)):
                return Columnwise(self._numbers, owner, predict, None, linear)
        if agrees(self._on_numbers):
            return Columnwise(self._numbers, owner, self._on_numbers, None, None)
        return None

    def _mixed(self, owner: Ints) -> tuple[pd.DataFrame, Floats] | None:
        """Returns training rows and mixtures of them, both as a frame and transformed.

        Returns None if the column mapping `owner` is wrong.
        """
        first, rng = self._ordered(self._probe), np.random.default_rng(0)
        lines = np.arange(len(first))[:, None]
        source = np.where(rng.random(first.shape) < 0.5, lines, rng.permutation(lines))
        source = np.vstack([np.broadcast_to(lines, first.shape), source])
        columns = [first.iloc[rows, j].reset_index(drop=True) for j, rows in enumerate(source.T)]
        frame = pd.concat(columns, axis=1)
        matrix = self._numbers(frame)
        if matrix.shape[1] != len(owner):
            return None
        foretold = np.take_along_axis(matrix, source[:, owner], axis=0)
        return (frame, matrix) if np.allclose(matrix, foretold, 1e-12, 0, equal_nan=True) else None

    def _transformed(self, frame: pd.DataFrame) -> Any:
        data = self._restored(frame)
        return self.worker.call("transform", self._step_handles, data) if self._steps else data

    def _numbers(self, frame: pd.DataFrame) -> Floats:
        with _calling():
            return self.final.numbers(self._transformed(frame))

    def _on_numbers(self, matrix: Floats) -> Floats:
        if self._booster_here:  # Only our copy knows what our codes for categories stand for.
            return super()._on_numbers(matrix)
        names = self.final.names
        data = pd.DataFrame(matrix, columns=names, copy=False) if names else matrix
        return self._scores(self._last["handle"], data)

    def _scores(self, handle: int, data: Any) -> Floats:
        with _calling():
            returned = self.worker.call("scores", handle, library(self._last), self.scale, data)
        outputs = as_outputs(returned, len(data))
        if self.classes is None or len(self.classes) > 1:
            outputs = both_classes(outputs, self.scale)
        if self.classes is None and self.scale == "probability":
            self.classes = tuple(range(outputs.shape[1]))
        if outputs.shape[1] != (len(self.classes) if self.classes else 1):
            raise several_targets()
        return outputs


@contextmanager
def _calling() -> Iterator[None]:
    """Wraps a call with no time-out: the worker has its own, which quotes the model's output."""
    with model_timeout(None), predicting():
        yield


def _attempt(read: Callable[[], T]) -> T | None:
    """Returns `read()`, or None if the likeness lacks what is read or the model refuses it."""
    try:
        return read()
    except WorkerStoppedError:
        raise
    except (InputError, AttributeError, LookupError, TypeError, ValueError):
        return None
