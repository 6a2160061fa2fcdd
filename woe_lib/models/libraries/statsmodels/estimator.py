"""Wraps the results of a statsmodels fit."""

import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype
from statsmodels.discrete.discrete_model import BinaryModel, Logit, MultinomialModel
from statsmodels.genmod.families import Binomial
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.regression.linear_model import RegressionModel

from woe_lib.arrays import Floats
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, class_labels, several_targets
from woe_lib.models.estimator import Estimator, as_floats, both_classes
from woe_lib.models.levels import Levels
from woe_lib.models.model import Linear


class Statsmodels(Estimator):
    """Predicts with results fitted from a formula, or from a table with or without a constant."""

    def __init__(self, obj: Any) -> None:
        super().__init__()
        if not hasattr(obj, "params"):
            raise InputError("model is a statsmodels model. Save the results that `fit` returns.")
        self._obj, model = obj, obj.model
        if any(getattr(model, name, None) is not None for name in ("offset", "exposure")):
            raise InputError(
                "model was fitted with an offset or exposure, whose column it does not record. "
                "Pass it to `predict` in a function, and name that under `model.python`."
            )
        self._formula = getattr(model, "formula", None)
        self._constant: int | None = None
        if self._formula is None:
            self._read_table(model)
        else:
            self._read_formula(getattr(model.data, "frame", None))
        self.classes = _classes(model)
        self.scale = "value" if self.classes is None else "probability"

    def predict(self, data: Any) -> Floats:
        if self._formula is None:
            return super().predict(data)
        frame = pd.DataFrame(data).copy()
        for j, levels in self.levels.items():
            frame.isetitem(j, levels.restore(frame.iloc[:, j]))
        return self._call(frame)

    def on_numbers(self, matrix: Floats) -> Floats:
        if self._formula is not None:
            frame = pd.DataFrame(matrix, columns=self.names)
            for j, levels in self.levels.items():
                frame.isetitem(j, frame.iloc[:, j].map(dict(enumerate(levels.values))))
            return self._call(frame)
        if self._constant is not None:
            matrix = np.insert(matrix, self._constant, 1.0, axis=1)
        return self._call(matrix)

    def linear(self) -> Linear | None:
        model = self._obj.model
        if self._formula is not None or not isinstance(model, RegressionModel | Logit):
            return None
        weights, base = as_floats(self._obj.params), np.zeros(1)
        if self._constant is not None:
            weights, base = np.delete(weights, self._constant), weights[[self._constant]]
        return Linear(weights[None], base, "logistic" if self.classes else "identity")

    def _call(self, data: Any) -> Floats:
        outputs = both_classes(as_outputs(self._obj.predict(data), len(data)), self.scale)
        if outputs.shape[1] != len(self.classes or (None,)):
            raise several_targets()
        return outputs

    def _read_table(self, model: Any) -> None:
        """Sets the inputs from the fitted table, whose column of ones is only the intercept."""
        # Some models list further parameters, such as a dispersion, after their columns.
        extra = getattr(model, "k_extra", 0)
        names = [str(name) for name in model.exog_names]
        count = len(names) - extra if model.exog is None else model.exog.shape[1]
        names, at = names[:count], getattr(model.data, "const_idx", None)
        if at is not None and (model.exog is None or (model.exog[:, at] == 1).all()):
            self._constant = int(at)
            del names[self._constant]
        self.count = len(names)
        # It calls an array's columns x1, x2 and so on. Without the data, that is the only sign.
        fitted_on = model.data.orig_exog
        numbered = fitted_on is None and names == [f"x{j + 1}" for j in range(len(names))]
        self.names = None if numbered or isinstance(fitted_on, np.ndarray) else tuple(names)

    def _read_formula(self, frame: Any) -> None:
        """Sets the inputs to the fitted table's columns that the formula's right side names."""
        self.numeric = isinstance(frame, pd.DataFrame)
        if not self.numeric:
            return
        terms = str(self._formula).partition("~")[2]
        quoted = r"""Q\(\s*["'](.+?)["']\s*\)|`(.+?)`|([^\W\d]\w*)"""
        named = {"".join(found) for found in re.findall(quoted, terms)}
        coded = {"".join(found) for found in re.findall(rf"\bC\(\s*(?:{quoted})", terms)}
        self.names = tuple(name for name in frame.columns if name in named)
        self.count = len(self.names)
        for j, name in enumerate(self.names):
            if name in coded or is_bool_dtype(frame[name]) or not is_numeric_dtype(frame[name]):
                self.levels[j] = Levels.of(frame[name])
        self.categorical = frozenset(self.levels)


wrap = Statsmodels


def _classes(model: Any) -> tuple[object, ...] | None:
    if isinstance(model, OrderedModel):
        return class_labels(model.labels)
    if isinstance(model, MultinomialModel):
        written = class_labels(model._ynames_map.values())  # It keeps numbers as text.
        return tuple(
            int(own) if re.fullmatch(r"-?\d+", str(own)) else own for own in map(str, written)
        )
    binary = isinstance(model, BinaryModel) or isinstance(getattr(model, "family", None), Binomial)
    return (0, 1) if binary else None
