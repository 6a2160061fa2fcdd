"""The background sample that the SHAP methods share."""

from typing import TypeVar

import numpy as np
from pydantic import Field

from woe_lib import limits
from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.base import Explainer, MethodOptions
from woe_lib.options import Whole


class BackgroundOptions(MethodOptions):
    background: Whole | None = Field(50, ge=1, le=limits.BACKGROUND_ROWS)
    """The number of training rows that stand in for absent features."""
    resample_background: bool = False
    """Draw a new background for every run."""


OptionsT = TypeVar("OptionsT", bound=BackgroundOptions)


class BackgroundExplainer(Explainer[OptionsT]):
    @property
    def fixed_background(self) -> bool:
        size = self.options.background
        resampled = self.options.resample_background
        return not resampled or size is None or size >= len(self.problem.training)

    def background_rows(self, seed: int) -> Ints | None:
        size, available = self.options.background, len(self.problem.training)
        if size is None:
            return None
        if size >= available:
            return np.arange(available)
        source = self.problem.seed if self.fixed_background else seed
        return np.sort(np.random.default_rng(source).choice(available, size, replace=False))

    def background(self, seed: int) -> Floats:
        """(row, feature): the encoded background of the run with this seed."""
        return self.problem.training[self.background_rows(seed)]
