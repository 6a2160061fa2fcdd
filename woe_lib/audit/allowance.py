"""How many rows the deletion test can take, so that it adds under 3% to an audit.

Times are reckoned from shapes and never measured, so that the same audit tests the same rows.
"""

from dataclasses import dataclass
from math import comb
from typing import Self

import numpy as np

from woe_lib.analyses.deletion.effects import rival_count
from woe_lib.arrays import Ints
from woe_lib.explainers.base import Problem

_SHARE = 0.02
# Seconds on one core: of the smallest audit, and of one of an explainer's samples.
_ANY_AUDIT, _SAMPLE = 8, 3e-7
# Past this many samples the engines share most of their work, and each costs far less.
_FIRST_SAMPLES, _LATER_SAMPLE = 1e8, 1e-8
# Of one call for a row's coalitions, and then for each background row: of a node, and of a set.
_CALL, _NODE, _SET, _SET_AND_NODE = 1e-3, 2e-8, 2e-8, 1e-11
# A call costs this much more where it reaches the model itself.
_MODEL_CALL = 3e-3
# Rows whose reasons pull both ways may be tested twice.
_RETESTS = 1.2
# Beyond this many rows, some of the allowance is kept for the greedy search.
_ENOUGH_ROWS, _FOR_GREEDY = 30, 0.2


@dataclass(frozen=True)
class Allowance:
    """nodes: of the model's trees, and 0 for a linear one.
    model_rows: how many rows it may send to a model whose structure is not read.
    """

    seconds: float
    model_rows: float
    background: int
    nodes: int | None

    @classmethod
    def of(
        cls, problem: Problem, background: int, explainers: int, samples: float, cuts: int
    ) -> Self:
        """For one of an explainer's `cuts`. Its runs took `samples` in all, each a model's row."""
        split = problem.predictor.model.columnwise(problem.training_frame)
        nodes = None
        if split and (split.ensemble or split.linear):
            nodes = len(split.ensemble.nodes.left) if split.ensemble else 0
        first = min(samples, _FIRST_SAMPLES)
        sampling = first * _SAMPLE + (samples - first) * _LATER_SAMPLE
        seconds = _SHARE * (_ANY_AUDIT / explainers + sampling) / cuts
        return cls(seconds, _SHARE * samples / cuts, background, nodes)

    def rows(self, groups: int, sizes: Ints, directions: int) -> tuple[int, int]:
        """How many of the rows with sets of these `sizes` are tested, and how many searched too."""
        plain, greedy = np.zeros((2, len(sizes)))
        for size in np.unique(sizes).tolist():
            rivals = rival_count(groups, size)
            plain[sizes == size] = _RETESTS * self._part(rivals + 2)
            if rivals < comb(groups, size):
                greedy[sizes == size] = size * directions * self._part(groups + 1)
        kept = _FOR_GREEDY * greedy.any() * (np.arange(len(sizes)) >= _ENOUGH_ROWS)
        tested = int((plain.cumsum() <= 1 - kept).sum())
        return tested, int((greedy[:tested].cumsum() <= 1 - plain[:tested].sum()).sum())

    def _part(self, sets: int) -> float:
        """The share of the allowance that one call takes."""
        nodes = self.nodes or 0
        each = nodes * _NODE + sets * (_SET + nodes * _SET_AND_NODE)
        seconds = _CALL + self.background * each
        if self.nodes is not None:
            return seconds / self.seconds
        sent = sets * self.background / max(self.model_rows, 1)
        return max((seconds + _MODEL_CALL) / self.seconds, sent)
