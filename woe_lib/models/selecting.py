"""Adapts a model that takes only some of the features, or takes them in another order."""

from dataclasses import replace

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.spellings import Spellings
from woe_lib.errors import InputError, listed
from woe_lib.models.converting import Converting
from woe_lib.models.model import Columnwise, Model
from woe_lib.models.preparation import prepare
from woe_lib.names import Matcher


def prepare_on(model: Model, training: pd.DataFrame, spellings: Spellings | None = None) -> Model:
    """Prepares a model as `prepare` does, when `training` has the audited model's columns.

    Raises InputError if the model takes a column that `training` lacks.
    """
    names, features = model.inputs.names, list(training.columns)
    if names is None or list(names) == features:
        return prepare(model, training, spellings)
    known = Matcher(features)
    if others := [name for name in names if known.find(name) is None]:
        raise InputError(
            f"model takes {listed(others)}, which the audited model does not, and reasons are "
            "compared over one set of features. Make the model with more columns the audited one."
        )
    own = {str(known.find(name)): name for name in names}
    respelled = {own[name]: levels for name, levels in (spellings or {}).items() if name in own}
    return _Selecting(
        prepare(model, training[[*own]].rename(columns=own), respelled), own, features
    )


class _Selecting(Converting):
    """Passes a model only its own columns. `own` maps features to its names, in its order."""

    def __init__(self, model: Model, own: dict[str, str], features: list[str]) -> None:
        self._own, self._features = own, features
        self._theirs = {name: feature for feature, name in own.items()}
        self._positions = np.array([features.index(feature) for feature in own])
        super().__init__(model, ())

    def converted(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame[[*self._own]].rename(columns=self._own)

    def columnwise(self, training: pd.DataFrame) -> Columnwise | None:
        form = super().columnwise(training)
        return form and replace(form, owner=self._positions[form.owner])

    def native_importances(self, training: pd.DataFrame) -> Floats | None:
        if (found := super().native_importances(training)) is None:
            return None
        return np.bincount(self._positions, found, len(self._features)).astype(np.float64)

    def unused_features(self, training: pd.DataFrame) -> list[str] | None:
        idle = {self._theirs[name] for name in super().unused_features(training) or ()}
        return [name for name in self._features if name in idle or name not in self._own]

    def traced_features(self, training: pd.DataFrame) -> set[str]:
        return {self._theirs[name] for name in super().traced_features(training)}

    def _mirror(self) -> None:
        super()._mirror()
        coded = frozenset(self._theirs[name] for name in self.model.inputs.categorical)
        self.inputs = replace(self.inputs, names=tuple(self._features), categorical=coded)
