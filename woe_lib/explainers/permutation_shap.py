"""Computes permutation SHAP, as `shap.PermutationExplainer` does."""

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError
from woe_lib.explainers.base import check_call_size
from woe_lib.explainers.coalitional import CoalitionalExplainer, borrowed_generator
from woe_lib.explainers.run import Run
from woe_lib.spec.explainers import PermutationShapOptions


class PermutationDesign:
    """Holds random orders of the players, who join one by one and then leave in the same order."""

    usable = True

    def __init__(self, players: int, samples: int, seed: int) -> None:
        generator, order = np.random.RandomState(seed), np.arange(players)
        self._ranks = np.empty((samples // (2 * players + 1), players), dtype=np.int64)
        for ranks in self._ranks:
            generator.shuffle(order)
            ranks[order] = np.arange(players)
        entered = self._ranks[:, None, :] < np.arange(players + 1)[:, None]
        self.masks = np.concatenate([entered, ~entered[:, 1:]], axis=1).reshape(-1, players)

    def solve(self, gains: Floats, total: float) -> Floats:
        steps = np.diff(gains.reshape(len(self._ranks), -1))
        entering, leaving = np.split(steps, 2, axis=1)
        by_player = np.take_along_axis(entering - leaving, self._ranks, axis=1)
        return np.asarray(by_player.mean(axis=0) / 2)


class PermutationShap(CoalitionalExplainer[PermutationShapOptions]):
    """Estimates SHAP values from each feature's marginal effect along random permutations."""

    @classmethod
    def check_budget(cls, options: PermutationShapOptions, features: int, background: int) -> None:
        needed = 2 * features + 1
        if options.samples and options.samples < needed:
            raise InputError(
                f"samples is {options.samples}, but one permutation of {features} features takes "
                f"{needed}. Raise it."
            )
        check_call_size(needed * background, features)

    @property
    def samples(self) -> int:
        return int(self.options.samples or max(500, 2 * self.problem.training.shape[1] + 1))

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        from shap import PermutationExplainer
        from shap.maskers import Independent

        background = self.background(run)
        masker = Independent(background, max_samples=len(background))
        with borrowed_generator():
            library = PermutationExplainer(self.one_output(output), masker, seed=run.seed)
            return np.asarray(library(row[None], max_evals=self.samples, silent=True).values[0])

    def players(self, row: Floats, background: Floats) -> Ints | None:
        close = np.isclose(row, background)
        # shap does not ask the model again after swapping a value for a nearly equal one, so
        # there its numbers are not those of any coalition.
        if (close & (row != background)).any():
            return None
        return np.flatnonzero(~close.all(axis=0))

    def budget(self, players: int) -> int:
        return self.samples

    def design(self, players: int, seed: int) -> PermutationDesign:
        return PermutationDesign(players, self.samples, seed)
