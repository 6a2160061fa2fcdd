"""Presents a model as lime and shap see it: a function from a numeric matrix to outputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError, suggest
from woe_lib.models.model import Model
from woe_lib.models.outputs import require_finite, require_probabilities
from woe_lib.models.saved_versions import blaming_versions


@dataclass(frozen=True)
class Predictor:
    """Decodes a numeric matrix, calls the model on it, and validates the outputs."""

    model: Model
    encoding: Encoding

    def __call__(self, matrix: Floats) -> Floats:
        """Returns the (row, output) predictions for an encoded (row, feature) matrix."""
        return self.on_frame(self.encoding.decode(matrix))

    def on_frame(self, frame: pd.DataFrame) -> Floats:
        """Returns (row, output). Raises InputError unless they are finite and fit the scale."""
        model = self.model
        with blaming_versions(model.saved_versions):
            outputs = require_finite(model.predict(frame))
            if model.scale == "probability":
                require_probabilities(outputs, one_vs_all=model.one_vs_all)
        return outputs

    def labels(self, outputs: Ints) -> list[object]:
        """Returns the class that each output column stands for, or None for each in regression."""
        classes = self.model.classes
        return [classes[output] if classes else None for output in outputs]

    def explained(self, matrix: Floats, output: object) -> Floats:
        """Returns each encoded row's value of the output that `output` picks, as (row,)."""
        outputs = self(matrix)
        return outputs[np.arange(len(outputs)), self.explained_outputs(outputs, output)]

    def explained_outputs(self, outputs: Floats, output: object) -> Ints:
        """Returns, for each row, the column that `output` ("predicted" or a label) picks."""
        classes = self.model.classes
        if classes is None or output == "predicted":
            return np.asarray(outputs.argmax(axis=1))
        labels = [str(label) for label in classes]
        for column, label in enumerate(classes):
            if output == label or str(output) == labels[column]:
                return np.full(len(outputs), column)
        raise InputError(
            f'output is "{output}", which is not one of the model\'s classes. '
            + suggest(str(output), [*labels, "predicted"])
        )
