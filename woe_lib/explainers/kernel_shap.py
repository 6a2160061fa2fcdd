"""Computes KernelSHAP, as `shap.KernelExplainer` does."""

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.base import check_call_size
from woe_lib.explainers.coalitional import CoalitionalExplainer, borrowed_generator
from woe_lib.explainers.engines.kernel_design import KernelDesign
from woe_lib.explainers.run import Run
from woe_lib.spec.explainers import KernelShapOptions


class KernelShap(CoalitionalExplainer[KernelShapOptions]):
    """Estimates SHAP values by a weighted regression on sampled coalitions."""

    @classmethod
    def check_budget(cls, options: KernelShapOptions, features: int, background: int) -> None:
        check_call_size(_budget(options, features) * background, features)

    @property
    def samples(self) -> int:
        return int(self.options.samples or 2 * self.problem.training.shape[1] + 2048)

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        from shap import KernelExplainer

        with borrowed_generator():
            np.random.seed(run.seed)
            library = KernelExplainer(self.one_output(output), self.background(run))
            samples = self.options.samples or "auto"
            return np.asarray(
                library.shap_values(row, nsamples=samples, l1_reg=self.options.l1_reg)
            )

    def deterministic(self, rows: Floats) -> Bools:
        if not self.fixed_background:
            return np.zeros(len(rows), dtype=bool)
        background = self.background(self.fixed_run)
        counts = [len(self.players(row, background)) for row in rows]
        return np.array([self.budget(count) >= 2**count - 2 for count in counts], dtype=bool)

    def players(self, row: Floats, background: Floats) -> Ints:
        return np.flatnonzero(~np.isclose(row, background, equal_nan=True).all(axis=0))

    def budget(self, players: int) -> int:
        return _budget(self.options, players)

    def design(self, players: int, seed: int) -> KernelDesign:
        return KernelDesign(players, self.budget(players), seed, self.options.l1_reg)


def _budget(options: KernelShapOptions, players: int) -> int:
    return int(min(options.samples or 2 * players + 2048, 2**players - 2))
