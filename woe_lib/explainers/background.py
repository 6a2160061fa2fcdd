"""The background sample that the SHAP methods share."""

from typing import TypeVar

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.run import Run
from woe_lib.spec.method import BackgroundOptions

OptionsT = TypeVar("OptionsT", bound=BackgroundOptions)


class BackgroundExplainer(Explainer[OptionsT]):
    @property
    def fixed_background(self) -> bool:
        size = self.options.background
        resampled = self.options.resample_background
        return not resampled or size is None or size >= len(self.problem.training)

    @property
    def fixed_run(self) -> Run:
        """A run with the background that all runs have, unless it is resampled."""
        return Run(0, background=self.problem.seed)

    def background_rows(self, run: Run) -> Ints | None:
        size, available = self.options.background, len(self.problem.training)
        if size is None:
            return None
        if size >= available:
            return np.arange(available)
        return np.sort(np.random.default_rng(run.background).choice(available, size, replace=False))

    def background(self, run: Run) -> Floats:
        """(row, feature): the encoded background of the run."""
        return self.problem.training[self.background_rows(run)]
