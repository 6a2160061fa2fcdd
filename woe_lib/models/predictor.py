"""A model as lime and shap see it: a function from a number matrix to outputs."""

from dataclasses import dataclass

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError, suggest
from woe_lib.models.model import Model


@dataclass(frozen=True)
class Predictor:
    model: Model
    encoding: Encoding

    def __call__(self, matrix: Floats) -> Floats:
        """(row, feature) codes -> (row, output)."""
        return finite(self.model.predict(self.encoding.decode(matrix)))

    def labels(self, outputs: Ints) -> list[object]:
        """The class that each output column stands for, or None in regression."""
        classes = self.model.classes
        return [classes[output] if classes else None for output in outputs]

    def explained_outputs(self, outputs: Floats, output: object) -> Ints:
        """For each row of `outputs`, the column that `output` ("predicted" or a label) picks."""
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


def finite(outputs: Floats) -> Floats:
    """`outputs`, or a refusal if any of them is NaN or infinite."""
    bad = int((~np.isfinite(outputs)).any(axis=1).sum())
    if bad:
        raise InputError(
            f"model returned NaN or infinity for {bad:,} of {len(outputs):,} rows. Explainers mix "
            "and perturb rows, so the model must give a number for any combination of the "
            "training data's values. Check how it treats missing values."
        )
    return outputs
