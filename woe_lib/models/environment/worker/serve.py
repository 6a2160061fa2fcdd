"""Answers the requests that are sent to a worker."""

from __future__ import annotations

import socket
import sys
import traceback
import warnings
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import numpy as np

from . import load, recipe, survey, wire
from .describe import METHODS, describe, library_of

_RAW = {"xgboost": {"output_margin": True}, "lightgbm": {"raw_score": True}}


def serve(channel: socket.socket) -> None:
    """Answers requests until the socket closes. An exception is sent back as its types and text."""
    session = ModelSession()
    while True:
        try:
            request, arguments = wire.receive(channel)
        except EOFError:
            return
        try:
            with _one_process(), session.output():
                wire.send(channel, (None, getattr(session, request)(*arguments)))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            kinds = [kind.__name__ for kind in type(error).__mro__]
            wire.send(channel, (kinds, str(error)))


def _output_method(obj: Any) -> str:
    return next((name for name in METHODS if hasattr(obj, name)), "")


def _one_process() -> Any:
    joblib = sys.modules.get("joblib")
    return joblib.parallel_backend("sequential") if joblib else nullcontext()


class ModelSession:
    """Holds one model. A handle is the index of one of its objects in `parts`; the model is 0."""

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self._frames = False

    def give_frames(self, frames: bool) -> None:
        """Sets whether scikit-learn's transformers are to give frames, as they did in fitting."""
        self._frames = frames

    def output(self) -> Any:
        """Returns the context in which transformers give what `give_frames` asked for."""
        sklearn = sys.modules.get("sklearn")
        if self._frames and sklearn and "transform_output" in sklearn.get_config():
            return sklearn.config_context(transform_output="pandas")
        return nullcontext()

    def open(self, form: str, source: str, folders: list[str]) -> dict[str, Any]:
        """Loads the model, and returns its description and the warnings that loading raised."""
        load.import_from(folders)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = load.read(form, source)
        warnings.simplefilter("ignore")
        name, owner = getattr(model, "__name__", None), getattr(model, "__self__", None)
        if name and name == _output_method(owner):
            model, owner = owner, None
        if isinstance(model, type):
            raise TypeError(f"it is the class {name}, not a fitted instance of it")
        self.parts = []
        described = describe(model, self.parts)
        for part in self.parts:
            if library_of(part) in _RAW and hasattr(part, "n_jobs"):
                part.set_params(n_jobs=1)
            if getattr(part, "decision_function_shape", None) == "ovo":
                part.decision_function_shape = "ovr"  # A margin per class, not per pair.
        return {
            "model": described,
            "function": (name or type(model).__name__) if callable(model) else None,
            "owner": describe(owner, []) if hasattr(owner, "predict") else None,
            "type": type(model).__name__,
            "warnings": [str(warning.message) for warning in caught],
        }

    def modules(self) -> dict[str, bool] | None:
        """Returns the modules whose code the model holds, and whether each is installed."""
        found = survey.modules_in(self.parts[0])
        return None if found is None else {name: survey.is_installed(name) for name in found}

    def call(self, method: str, data: Any) -> Any:
        """Returns what the model's `method` gives for `data`."""
        return _array(getattr(self.parts[0], method)(data))

    def scores(self, handle: int, library: str, scale: str, data: Any) -> Any:
        """Returns the output on `scale` of the model or its last step, which is from `library`."""
        obj = self.parts[handle]
        if type(obj).__name__ == "Booster" and library == "xgboost":
            return _xgboost_scores(obj, scale, data)
        if type(obj).__name__ == "CatBoost" and scale == "probability":
            return obj.predict(data, prediction_type="Probability")
        if scale == "margin" and library in _RAW:
            return obj.predict(data, **_RAW[library])
        return _array(getattr(obj, _output_method(obj))(data))

    def transform(self, handles: list[int], data: Any) -> Any:
        """Returns `data` after it has passed through the transformers at `handles`, in order."""
        for handle in handles:
            data = self.parts[handle].transform(data)
        return data

    def importances(self, handle: int) -> Any:
        """Returns an estimator's `feature_importances_`, or None if it has none."""
        return getattr(self.parts[handle], "feature_importances_", None)

    def explain(self, reference: str, folder: str, rows: Any, seed: int) -> Any:
        """Returns what the user's explainer `module:name`, from `folder`, gives for the rows."""
        if folder not in sys.path:
            load.import_from([folder])
        index = rows.index
        return wire.in_order(load.named(reference)(rows, seed), index)

    def check_refittable(self) -> bool:
        """Returns whether fitting holds rows out. Raises NoRecipe if it cannot be fitted again."""
        return recipe.splits_its_rows(recipe.unfitted(self.parts[0], 0))

    def learner(self) -> tuple[str, str, dict[str, Any]]:
        """Describes the estimator inside the model that does the learning."""
        return recipe.described_learner(self.parts[0])

    def refit(
        self,
        data: Any,
        labels: Any,
        weights: Any,
        categorical: list[int],
        seed: int | None,
        path: str,
        settings: dict[str, Any] | None = None,
    ) -> None:
        """Fits a clone of the model with `seed`, and pickles it to `path`."""
        estimator = recipe.unfitted(self.parts[0], seed, settings)
        estimator.fit(data, labels, **recipe.fit_arguments(estimator, categorical, weights))
        load.save(estimator, path)

    def refit_by(self, reference: str, folder: str, path: str, *arguments: Any) -> None:
        """Pickles to `path` what the user's function `module:name`, from `folder`, returns."""
        if folder not in sys.path:
            load.import_from([folder])
        load.save(recipe.by_function(load.named(reference), *arguments), path)


def _xgboost_scores(booster: Any, scale: str, data: Any) -> Any:
    named = booster.feature_names if not hasattr(data, "columns") else None
    matrix = import_module("xgboost").DMatrix(
        data, feature_names=named, enable_categorical=True, nthread=1
    )
    # A file that one of the wrappers saved predicts as they do, with the best round.
    best = booster.attr("best_iteration") if booster.attr("scikit_learn") else None
    rounds = {} if best is None else {"iteration_range": (0, int(best) + 1)}
    margins = booster.predict(matrix, output_margin=True, validate_features=False, **rounds)
    if scale == "margin":
        return margins
    outputs = booster.predict(matrix, validate_features=False, **rounds)
    if outputs.shape == margins.shape:
        return outputs
    odds = np.exp(margins - margins.max(axis=1, keepdims=True))  # multi:softmax gives labels.
    return odds / odds.sum(axis=1, keepdims=True)


def _array(returned: Any) -> Any:
    return returned if isinstance(returned, (list, tuple, dict)) else np.asarray(returned)
