"""Applies any method to engineered features, for rows that are given raw."""

from typing import Any

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check, RowCheck
from woe_lib.explainers.base import Explainer, Problem
from woe_lib.explainers.repeat import tolerance
from woe_lib.explainers.run import Run
from woe_lib.spec.method import MethodOptions


class Engineered(Explainer[MethodOptions]):
    """Runs `inner`, an explainer of `problem.explained`.

    `problem` stays the whole model's, so nudges, refits and decisions start from the raw columns.
    """

    def __init__(self, problem: Problem, inner: Explainer[Any]) -> None:
        super().__init__(problem, inner.options)
        self._inner, self._made = inner, problem.explained_rows

    def validate(self, rows: Floats) -> None:
        self._inner.validate(self._made(rows))

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        self.validate(row[None])
        return self._inner.stock(self._made(row[None])[0], output, run)

    @property
    def fast_engine(self) -> str | None:
        return self._inner.fast_engine

    @property
    def fast_block_rows(self) -> int:
        return self._inner.fast_block_rows

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        self.validate(rows)  # Ordinary raw values can make a gap or an infinity.
        return self._inner.fast(self._made(rows), outputs, runs)

    def rounding(self, rows: Floats) -> float:
        return tolerance(self._inner, self._made(rows))

    def deterministic(self, rows: Floats) -> Bools:
        return self._inner.deterministic(self._made(rows))

    @property
    def samples(self) -> int | None:
        return self._inner.samples

    @property
    def slopes(self) -> bool:
        return self._inner.slopes

    @property
    def scale(self) -> str:
        return self._inner.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        assert self.problem.engineering is not None
        self.problem.engineering.check(rows)
        return self._inner.predictions(self._made(rows), outputs)

    def background_rows(self, run: Run) -> Ints | None:
        return self._inner.background_rows(run)

    def checks(self) -> list[Check]:
        return self._inner.checks()

    def row_checks(self, rows: Floats, outputs: Ints) -> list[RowCheck]:
        return self._inner.row_checks(self._made(rows), outputs)
