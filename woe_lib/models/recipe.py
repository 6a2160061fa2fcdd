"""Says what one refit of a model is made from."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Ints


class Recipe(NamedTuple):
    """Holds the rows of a refit, and what is to differ in it.

    seed: None keeps the model's own random states.
    function: the user's code that makes the refit, in place of a clone's `fit`.
    settings: those of the model's learner that are to differ in a clone.
    """

    features: pd.DataFrame
    target: pd.Series | None
    seed: int | None
    bootstrap: bool = False
    weights: pd.Series | None = None
    function: str | Callable[..., Any] | None = None
    settings: dict[str, Any] | None = None

    def take(self, rows: Ints) -> Self:
        """Returns the recipe with only the rows at these positions, in that order."""

        def taken(values: Any) -> Any:
            return None if values is None else values.iloc[rows].reset_index(drop=True)

        return self._replace(
            features=taken(self.features), target=taken(self.target), weights=taken(self.weights)
        )

    def labelled(self) -> Self:
        """Returns the recipe without the rows whose target is missing."""
        return self if self.target is None else self.take(np.flatnonzero(self.target.notna()))


class Learner(NamedTuple):
    """Describes the estimator that learns, inside any Pipelines, calibrators and the like.

    kind: the name of its class, which `module` defines.
    params: those of its settings that are numbers, words or None.
    """

    module: str
    kind: str
    params: dict[str, Any]
