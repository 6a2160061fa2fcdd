"""Compares a model's refits with the model itself, by what they predict."""

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.checks.refits import Refits
from woe_lib.errors import InputError
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.spec.method import Vary

_COMPARED_ROWS = 1000


class RefitComparison:
    """Collects the predictions of refits one at a time, so that no refit need be kept."""

    def __init__(self, predictor: Predictor, rows: Floats, vary: Vary) -> None:
        self._predictor, self._rows = predictor, rows[:: -(-len(rows) // _COMPARED_ROWS)]
        self._how = "files" if vary.files else str(vary.model)
        self._predictions: dict[str, Floats] = {}

    def add(self, name: str, model: Model) -> None:
        """Records what the refit with this name predicts."""
        self._predictions[name] = predictor_like(self._predictor, model, self._rows)(self._rows)

    def check(self) -> Refits:
        """Returns how closely the refits follow the model, and each other."""
        own, theirs = self._predictor(self._rows), np.array([*self._predictions.values()])
        return Refits.of(self._how, own, theirs, self._predictor.model.scale)


def predictor_like(predictor: Predictor, model: Model, rows: Floats) -> Predictor:
    """Returns `model` behind the same encoding. Raises InputError if its classes differ."""
    other = Predictor(model, predictor.encoding)
    other(rows[:1])
    if model.classes != predictor.model.classes:
        raise InputError(
            f"vary.model gives a model with the classes {list(model.classes or ())}, and the "
            f"audited one has {list(predictor.model.classes or ())}. Give refits of that model."
        )
    return other
