"""A plain predict function as a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.inputs import Inputs
from woe_lib.errors import InputError
from woe_lib.models.calls import as_outputs, predicting
from woe_lib.models.model import Model


class FunctionModel(Model):
    """One number per row is regression. Several are the probabilities of classes 0, 1, ...

    So `classes`, `scale` and `float32` are known only after the first call of `predict`.
    """

    def __init__(
        self, function: Callable[[Any], Any], description: str, *, arrays: bool = False
    ) -> None:
        self.inputs = Inputs()
        self.classes = None
        self.scale = "value"
        self.description = description
        self._function = function
        self._arrays = arrays
        self._width: int | None = None

    def predict(self, frame: pd.DataFrame) -> Floats:
        with predicting():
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
        return outputs
