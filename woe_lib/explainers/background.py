"""Draws the background sample that the SHAP methods share."""

from typing import TypeVar

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.run import Run
from woe_lib.spec.method import BackgroundOptions

OptionsT = TypeVar("OptionsT", bound=BackgroundOptions)


class BackgroundExplainer(Explainer[OptionsT]):
    """Explains rows against a background sample of the training rows."""

    @property
    def fixed_background(self) -> bool:
        """Returns whether every run has the same background."""
        size = self.options.background
        resampled = self.options.resample_background
        return not resampled or size is None or size >= len(self._pool)

    @property
    def fixed_run(self) -> Run:
        """Returns a run with the background that all runs have, unless it is resampled."""
        return Run(0, background=self.problem.seed)

    def background_rows(self, run: Run) -> Ints | None:
        size, pool = self.options.background, self._pool
        if size is None:
            return None
        if size >= len(pool):
            return pool
        drawn = np.random.default_rng(run.background).choice(len(pool), size, replace=False)
        return pool[np.sort(drawn)]

    def background(self, run: Run) -> Floats:
        """Returns the run's encoded background, as (row, feature)."""
        return self.problem.training[self.background_rows(run)]

    @property
    def _pool(self) -> Ints:
        where = self.options.background_where
        return self.problem.backgrounds[where] if where else np.arange(len(self.problem.training))
