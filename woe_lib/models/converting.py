"""Wraps a model that needs some columns in another form than the one that we read them in."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.checks.check import Check
from woe_lib.models.model import Columnwise, Linear, Model, Trees

Conversions = Sequence[tuple[str, Callable[[pd.Series], pd.Series]]]


class Converting(Model):
    """Converts columns before each call. `checks` tell what the trials that chose them found."""

    def __init__(
        self, model: Model, conversions: Conversions, checks: Sequence[Check] = ()
    ) -> None:
        self.model, self.conversions, self._checks = model, conversions, checks
        self._mirror()

    def __getattr__(self, name: str) -> Any:
        if name == "model":  # Unpickling asks before there is one.
            raise AttributeError(name)
        return getattr(self.model, name)

    def converted(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Returns `frame` as the wrapped model takes it."""
        return convert(frame, self.conversions)

    def prepare(self, training: pd.DataFrame) -> None:
        self.model.prepare(self.converted(training))
        self._mirror()

    def predict(self, frame: pd.DataFrame) -> Floats:
        return self.model.predict(self.converted(frame))

    def on_trial(self) -> AbstractContextManager[None]:
        return self.model.on_trial()

    def columnwise(self, training: pd.DataFrame) -> Columnwise | None:
        if (form := self.model.columnwise(self.converted(training))) is None:
            return None
        return replace(form, transform=lambda frame: form.transform(self.converted(frame)))

    def native_importances(self, training: pd.DataFrame) -> Floats | None:
        return self.model.native_importances(self.converted(training))

    def unused_features(self, training: pd.DataFrame) -> list[str] | None:
        return self.model.unused_features(self.converted(training))

    def traced_features(self, training: pd.DataFrame) -> set[str]:
        return self.model.traced_features(self.converted(training))

    def unseen_levels(self, training: pd.DataFrame) -> dict[str, list[object]] | None:
        return self.model.unseen_levels(self.converted(training))

    def trial_checks(self, training: pd.DataFrame) -> list[Check]:
        return [*self._checks, *self.model.trial_checks(self.converted(training))]

    def trees(self) -> Trees | None:
        return self.model.trees()

    def linear(self) -> Linear | None:
        return self.model.linear()

    def by_position(self) -> bool:
        return self.model.by_position()

    def _mirror(self) -> None:
        for fact in Model.__annotations__:
            setattr(self, fact, getattr(self.model, fact))


def convert(frame: pd.DataFrame, conversions: Conversions) -> pd.DataFrame:
    """Returns a copy of `frame` with each conversion applied to its column."""
    frame = frame.copy(deep=False)
    for name, conversion in conversions:
        frame[name] = conversion(frame[name])
    return frame


def unwrapped(model: Model, frame: pd.DataFrame) -> tuple[Model, pd.DataFrame]:
    """Returns the model inside any conversions, and `frame` as that model takes it."""
    while isinstance(model, Converting):
        frame, model = model.converted(frame), model.model
    return model, frame
