"""Cuts lime's bins into cells, within which no split of an ensemble changes its side.

Splits are on preprocessed columns, and lime draws the features. The cuts are found by bisection
through the preprocessing itself, so they take in its scaling, its steps and its rounding. That
finds every split of a monotone column. It can miss a column, such as a spline, that crosses a
threshold and returns within one step of the first grid.
"""

from typing import NamedTuple

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.engines.bins import Bins
from woe_lib.explainers.engines.limit import Probe
from woe_lib.models.trees.ensemble import Nodes

# A bin is first looked at in this many steps. Each halving then doubles a cut's precision.
_STEPS = 1024
_HALVINGS = 34


class SplitIntervals(NamedTuple):
    """Holds every feature's cells end to end, in stretches along which no split changes back.

    values: for column c, the value in its feature's cell k is at `offsets[c] + k`.
    before, after: (cell,), the probability within its bin of the earlier cells, and with itself.
    first, last, line: (stretch,), its cells and its bin.
    stretches: (feature + 1,), where each feature's stretches begin.
    """

    values: Floats
    offsets: Ints
    before: Floats
    after: Floats
    first: Ints
    last: Ints
    line: Ints
    stretches: Ints


def cut_cells(nodes: Nodes, features: list[Bins], probe: Probe) -> SplitIntervals:
    """Returns the cells into which the ensemble's splits cut each feature's bins."""
    splits = np.flatnonzero(nodes.left >= 0)
    splits = splits[np.argsort(nodes.column[splits], kind="stable")]
    ends = nodes.column[splits].searchsorted(np.arange(1, len(probe.owner)))
    marks = [_Marks(nodes, own) for own in np.split(splits, ends)]
    grids = [
        _Grid(bins, [marks[column] for column in owned])
        for bins, owned in zip(features, probe.owned, strict=True)
    ]
    for _ in range(_HALVINGS + 1):
        asked = {j: grid.values() for j, grid in enumerate(grids) if len(grid.asked)}
        for j, columns in probe(asked).items():
            grids[j].add(columns)
    return _joined([grid.cells() for grid in grids], probe)


class _Marks:
    """Holds the values at which some split on one column changes its side."""

    def __init__(self, nodes: Nodes, splits: Ints) -> None:
        counts = nodes.category_count[splits]
        # Splits on categories, and those that take 0 for a gap, can change side more than once.
        codes = np.arange(counts.max() + 1.0) if counts.any() else np.zeros(0)
        zero = [np.nextafter(0, -1), 0.0] if nodes.zero_is_missing[splits].any() else []
        self.turns = np.unique([*np.nextafter(codes, -np.inf), *zero, np.inf])
        self.all = np.union1d(self.turns, nodes.threshold[splits[counts == 0]])


class _Grid:
    """Points along one feature's bins, which close in on where its columns pass their marks.

    Each point has a bin's line, a score, the columns' values and their ranks among the marks.
    """

    def __init__(self, bins: Bins, marks: list[_Marks]) -> None:
        self._bins, self._marks = bins, marks
        spread, fixed = np.flatnonzero(bins.spread), np.flatnonzero(~bins.spread)
        steps = np.linspace(*bins.scores(spread), _STEPS + 1, axis=1)
        self._asked_lines = np.concatenate([fixed, np.repeat(spread, _STEPS + 1)])
        self.asked = np.concatenate([np.zeros(len(fixed)), steps.ravel()])
        self._lines, self._scores = np.zeros(0, dtype=np.int64), np.zeros(0)
        self._columns = np.zeros((0, len(marks)))
        self._ranks = np.zeros((0, len(marks)), dtype=np.int64)

    def values(self) -> Floats:
        return self._bins.value(self._asked_lines, self.asked)

    def add(self, columns: Floats) -> None:
        """Take the columns at `values`, and ask next for the middle of each change."""
        ranks = np.empty(columns.shape, dtype=np.int64)
        for c, marks in enumerate(self._marks):
            ranks[:, c] = marks.all.searchsorted(columns[:, c])
        self._lines = np.concatenate([self._lines, self._asked_lines])
        self._scores = np.concatenate([self._scores, self.asked])
        self._columns = np.concatenate([self._columns, columns])
        self._ranks = np.concatenate([self._ranks, ranks])
        self._keep(np.lexsort((self._scores, self._lines)))
        opens = self._opens()
        self._keep(opens | np.append(opens[1:], True))
        at = np.flatnonzero(self._opens()[1:] & (np.diff(self._lines) == 0))
        self._asked_lines = self._lines[at]
        self.asked = (self._scores[at] + self._scores[at + 1]) / 2

    def cells(self) -> "_FeatureCells":
        """Returns the feature's cells, from the points found so far."""
        self._keep(self._opens())
        lines, spread = self._lines, self._bins.spread[self._lines]
        before = np.zeros(len(lines))
        before[spread] = self._bins.below(lines[spread], self._scores[spread])
        ends_bin = np.append(np.diff(lines) > 0, True)
        after = np.where(ends_bin, 1.0, np.roll(before, -1))

        ends_stretch = ends_bin.copy()
        for c, marks in enumerate(self._marks):
            ends_stretch[:-1] |= np.diff(marks.turns.searchsorted(self._columns[:, c])) != 0
            steps = np.sign(np.diff(self._ranks[:, c]))
            moving = np.flatnonzero(steps)
            ends_stretch[moving[1:][np.diff(steps[moving]) != 0]] = True
        return _FeatureCells(self._columns, before, after, lines, ends_stretch)

    def _opens(self) -> Bools:
        """Returns whether each point is the first of its cell."""
        changed = (np.diff(self._lines) != 0) | np.diff(self._ranks, axis=0).any(axis=1)
        return np.append(True, changed)

    def _keep(self, which: Ints | Bools) -> None:
        self._lines, self._scores = self._lines[which], self._scores[which]
        self._columns, self._ranks = self._columns[which], self._ranks[which]


class _FeatureCells(NamedTuple):
    columns: Floats
    before: Floats
    after: Floats
    lines: Ints
    ends_stretch: Bools


def _joined(features: list[_FeatureCells], probe: Probe) -> SplitIntervals:
    starts = np.cumsum([0, *(len(each.lines) for each in features)])
    offsets, filled = np.zeros(len(probe.owner), dtype=np.int64), 0
    for each, owned, start in zip(features, probe.owned, starts, strict=False):
        offsets[owned] = filled + len(each.lines) * np.arange(len(owned)) - start
        filled += each.columns.size
    last = np.flatnonzero(np.concatenate([each.ends_stretch for each in features]))
    return SplitIntervals(
        values=np.concatenate([each.columns.T.ravel() for each in features]),
        offsets=offsets,
        before=np.concatenate([each.before for each in features]),
        after=np.concatenate([each.after for each in features]),
        first=np.append(0, last[:-1] + 1),
        last=last,
        line=np.concatenate([each.lines for each in features])[last],
        stretches=last.searchsorted(starts),
    )
