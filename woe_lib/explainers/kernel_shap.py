"""KernelSHAP, as `shap.KernelExplainer` computes it."""

import re
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PlainValidator

from woe_lib import limits
from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.base import check_call_size
from woe_lib.explainers.coalitional import (
    CoalitionalExplainer,
    CoalitionalOptions,
    borrowed_generator,
)
from woe_lib.explainers.engines.kernel_design import KernelDesign
from woe_lib.options import Whole

_L1 = Literal[False] | float | str


def _l1_reg(given: object) -> _L1:
    if given in (False, "off"):
        return False
    if isinstance(given, str) and re.fullmatch(r"aic|bic|num_features\([1-9]\d*\)", given):
        return given
    if isinstance(given, int | float) and given is not True and 0 < given < np.inf:
        return float(given)
    raise ValueError(
        f"is {given!r}. It must be `off`, `num_features(10)` with any count, `aic`, `bic` or a "
        "positive penalty."
    )


class KernelShapOptions(CoalitionalOptions):
    method: Literal["kernel_shap"] = "kernel_shap"
    samples: Whole | None = Field(None, ge=2, le=limits.SAMPLES)
    """Coalitions per run. Default: 2M + 2048 for M varying features."""
    l1_reg: Annotated[_L1, PlainValidator(_l1_reg, json_schema_input_type=_L1)] = False
    """shap's feature selection. Its own default is `num_features(10)`."""


class KernelShap(CoalitionalExplainer[KernelShapOptions]):
    def check(self, rows: Floats) -> None:
        width = rows.shape[1]
        check_call_size(self.budget(width) * len(self.background(0)), width)

    @property
    def samples(self) -> int:
        return int(self.options.samples or 2 * self.problem.training.shape[1] + 2048)

    def stock(self, row: Floats, output: int, seed: int) -> Floats:
        from shap import KernelExplainer

        with borrowed_generator():
            np.random.seed(seed)
            library = KernelExplainer(self.one_output(output), self.background(seed))
            samples = self.options.samples or "auto"
            return np.asarray(
                library.shap_values(row, nsamples=samples, l1_reg=self.options.l1_reg)
            )

    def deterministic(self, rows: Floats) -> Bools:
        if not self.fixed_background:
            return np.zeros(len(rows), dtype=bool)
        background = self.background(0)
        counts = [len(self.players(row, background)) for row in rows]
        return np.array([self.budget(count) >= 2**count - 2 for count in counts], dtype=bool)

    def players(self, row: Floats, background: Floats) -> Ints:
        return np.flatnonzero(~np.isclose(row, background, equal_nan=True).all(axis=0))

    def budget(self, players: int) -> int:
        return int(min(self.options.samples or 2 * players + 2048, 2**players - 2))

    def design(self, players: int, seed: int) -> KernelDesign:
        return KernelDesign(players, self.budget(players), seed, self.options.l1_reg)
