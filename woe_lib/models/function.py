"""Wraps a plain predict function as a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import ModelInputs
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, class_labels, predicting
from woe_lib.models.model import Model
from woe_lib.models.outputs import require_probabilities


class FunctionModel(Model):
    """Calls a function that gives one number per row, or probabilities of classes 0, 1, ...

    One number means regression. So `classes`, `scale` and `float32` are known only after the first
    call of `predict`.
    """

    takes_frames = True

    def __init__(
        self, function: Callable[[Any], Any], description: str, *, arrays: bool = False
    ) -> None:
        self.inputs = ModelInputs()
        self.classes = None
        self.scale = "value"
        self.description = description
        self._function = function
        self._arrays = arrays
        self._width: int | None = None

    def predict(self, frame: pd.DataFrame) -> Floats:
        with predicting():
            if self.inputs.names is not None:
                frame = frame[[name for name in self.inputs.names if name in frame]]
            # A copy, since the frame can share memory with samples that are used again.
            returned = self._function(frame.to_numpy(copy=True) if self._arrays else frame.copy())
        outputs = as_outputs(returned, len(frame))
        width = outputs.shape[1]
        if self._width is None:
            self._width = width
            self.float32 = np.asarray(returned).dtype == np.float32
            if width > 1:
                self.classes, self.scale = tuple(range(width)), "probability"
        if width != self._width:
            raise InputError(
                f"model returned {self._width} outputs per row in one call and {width} in another. "
                "It must return a column for every class each time."
            )
        if self.scale == "probability":
            require_probabilities(outputs, columns=getattr(returned, "columns", ()))
        return outputs

    def by_position(self) -> bool:
        return self._arrays and self.inputs.names is None


class MethodModel(FunctionModel):
    """Calls a method other than the estimator's usual one, with the estimator's column names."""

    def __init__(self, method: Any, *, arrays: bool = False) -> None:
        owner = method.__self__
        super().__init__(method, f"function {method.__name__}", arrays=arrays)
        self.inputs = ModelInputs(count=getattr(owner, "n_features_in_", None))
        if (names := getattr(owner, "feature_names_in_", None)) is not None:
            self.name_inputs(tuple(map(str, names)))
        classes = class_labels(getattr(owner, "classes_", ()))
        margins = {"decision_function": len(classes) > 2, "predict_log_proba": len(classes) > 1}
        if margins.get(method.__name__):
            self.classes, self.scale, self._width = classes, "margin", len(classes)
