"""Presents a model as lime and shap see it: a function from a numeric matrix to outputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError, listed, suggest
from woe_lib.models.model import Model
from woe_lib.models.outputs import require_finite, require_probabilities
from woe_lib.models.saved_versions import blaming_versions


class Cutoff(NamedTuple):
    """The decision is `output`, as a spec names it, where the score for it is `above` this."""

    output: object
    above: float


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
        """Returns what `prediction` means in a condition, for each encoded row.

        Raises InputError for a classifier unless `output` names one class.
        """
        outputs = self(matrix)
        if self.model.classes is not None and output == "predicted":
            raise InputError(
                "a condition names `prediction`, which would be the score of whichever class each "
                "row is given, so that the safest rows could meet it along with the riskiest. Set "
                f"`output` to one of the classes {listed(map(str, self.model.classes))}."
            )
        return outputs[np.arange(len(outputs)), self.explained_outputs(outputs, output)]

    def decisions(self, outputs: Floats, cutoff: Cutoff | None) -> Ints | None:
        """Returns a number for each row's decision, or None for a regression with no cut-off."""
        if cutoff:
            column = self.explained_outputs(outputs[:1], cutoff.output)[0]
            return (outputs[:, column] > cutoff.above).astype(np.int64)
        return None if self.model.classes is None else self.explained_outputs(outputs, "predicted")

    def check_cutoff(self, cutoff: Cutoff) -> None:
        """Raises InputError unless the cut-off divides this model's scores for one class."""
        if self.model.classes is not None and cutoff.output == "predicted":
            raise InputError(
                "cutoff needs one fixed class. Set `output` to the class that is decided above it, "
                f"one of {listed(map(str, self.model.classes))}."
            )
        if self.model.scale == "probability" and not 0 < cutoff.above < 1:
            raise InputError(
                f"cutoff is {cutoff.above:g}, and the model's prediction is a probability. Give it "
                "between 0 and 1, even if production logs points or percentages."
            )

    def explained_outputs(self, outputs: Floats, output: object) -> Ints:
        """Returns, for each row, the column that `output` ("predicted" or a label) picks."""
        classes = self.model.classes
        if output == "predicted" and (saved := self.model.threshold):
            return np.where(outputs[:, saved.column] >= saved.least, saved.column, 1 - saved.column)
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
