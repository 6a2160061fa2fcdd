"""Computes LIME's limit for a sum of trees.

Under the kernel the features are independent, so a split sends a sample left with a probability
that depends only on the row's bin of that one feature. The mean margin is linear in the
probability of that bin, and its slope is the feature's coefficient. One pass down each tree and
one pass up give every slope.
"""

from typing import NamedTuple

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.cells import SplitIntervals, cut_cells
from woe_lib.explainers.engines.compiled import compiled
from woe_lib.explainers.engines.limit import Kernel, Probe
from woe_lib.explainers.engines.tree_sums import goes_left, top_down
from woe_lib.models.trees.ensemble import Ensemble, Nodes

# Rows that go down a tree together.
_BLOCK = 32


class Splits(NamedTuple):
    """Holds the nodes tree by tree, with each parent before its children.

    ends: (tree + 1,), where each tree's nodes begin.
    left: the place of the left child, which the right follows. -1 at a leaf.
    table: where the node's lines begin in tables that have one for each slot of its `feature`.
    """

    ends: Ints
    left: Ints
    feature: Ints
    table: Ints
    value: Floats


class TreeLimit:
    """Implements `Limit` for a tree ensemble."""

    def __init__(self, ensemble: Ensemble, kernel: Kernel, probe: Probe) -> None:
        nodes, self._ensemble, self._kernel = ensemble.nodes, ensemble, kernel
        order, left, ends, _ = top_down(nodes)
        feature = probe.owner[nodes.column[order]]
        lines = np.where(left < 0, 0, np.diff(kernel.starts)[feature])
        self._splits = Splits(ends, left, feature, np.cumsum(lines) - lines, nodes.value[order])
        cells = cut_cells(nodes, kernel.features, probe)
        self._passing = _passing(nodes, order, self._splits, cells, int(lines.sum()))
        self._chances = _chances(
            self._splits, self._passing, kernel.starts, kernel.shares, kernel.inside, kernel.outside
        )

    def expectation(self, shares: Floats, margin: int) -> float:
        slots, starts = margin - self._ensemble.first_margin, self._kernel.starts
        total = _expectation(self._splits, slots, self._passing, starts, shares)
        return float(self._ensemble.base[margin] + total)

    def contrasts(self, shares: Floats, first: Floats, second: Floats, margin: int) -> Floats:
        splits, starts, drawn = self._splits, self._kernel.starts, shares.copy()
        contrasts, inner = np.zeros(len(starts) - 1), np.flatnonzero(splits.left >= 0)
        uses = np.zeros((len(contrasts), len(splits.ends) - 1), dtype=bool)
        uses[splits.feature[inner], splits.ends.searchsorted(inner, side="right") - 1] = True
        for j in np.flatnonzero(uses.any(axis=1)):
            # A tree that does not split on the feature adds the same to both.
            slots = np.where(uses[j], margin - self._ensemble.first_margin, -1)
            own = slice(starts[j], starts[j + 1])
            for sign, given in ((1, first), (-1, second)):
                drawn[own] = given[own]
                contrasts[j] += sign * _expectation(splits, slots, self._passing, starts, drawn)
            drawn[own] = shares[own]
        return contrasts

    def effects(self, own: Ints, margin: int) -> tuple[Floats, Floats]:
        slots = margin - self._ensemble.first_margin
        effects, means = _effects(self._splits, slots, self._chances, own)
        return effects, means + self._ensemble.base[margin]


@compiled
def _passing(nodes: Nodes, order: Ints, splits: Splits, cells: SplitIntervals, size: int) -> Floats:
    """Returns (line, side): the chance that a split's feature, given its bin, takes each side."""
    passing = np.zeros((size, 2))
    # For each split and each stretch of its feature, the cells that lead to each child.
    counts = (cells.stretches[1:] - cells.stretches[:-1])[splits.feature] * (splits.left >= 0)
    parent = np.full(len(order), -1)
    for tree in range(len(splits.ends) - 1):
        root, end = splits.ends[tree], splits.ends[tree + 1]
        place = np.cumsum(counts[root:end]) - counts[root:end]
        spans = np.empty((counts[root:end].sum(), 2, 2), np.int64)
        for n in range(root, end):
            if splits.left[n] < 0:
                continue
            parent[splits.left[n]] = parent[splits.left[n] + 1] = n
            node, feature = order[n], splits.feature[n]
            child, earlier = n, parent[n]
            while earlier >= 0 and splits.feature[earlier] != feature:
                child, earlier = earlier, parent[earlier]
            for k in range(counts[n]):
                stretch = cells.stretches[feature] + k
                start, stop = cells.first[stretch], cells.last[stretch] + 1
                if earlier >= 0:
                    at, side = place[earlier - root] + k, child - splits.left[earlier]
                    start, stop = spans[at, side, 0], spans[at, side, 1]
                side, cut = _cut(nodes, node, cells, start, stop)
                at, line = place[n - root] + k, splits.table[n] + cells.line[stretch]
                for to, low, high in ((side, start, cut), (1 - side, cut, stop)):
                    spans[at, to, 0], spans[at, to, 1] = low, high
                    if low < high:
                        passing[line, to] += cells.after[high - 1] - cells.before[low]
    return passing


@compiled
def _cut(nodes: Nodes, node: int, cells: SplitIntervals, start: int, stop: int) -> tuple[int, int]:
    """Returns the side that the first of these cells takes, and the first cell on the other."""
    if start == stop:
        return 0, stop
    offset = cells.offsets[nodes.column[node]]
    left = goes_left(nodes, node, cells.values[offset + start])
    while stop - start > 1:
        middle = (start + stop) // 2
        if goes_left(nodes, node, cells.values[offset + middle]) == left:
            start = middle
        else:
            stop = middle
    return 0 if left else 1, stop


@compiled
def _chances(
    splits: Splits, passing: Floats, starts: Ints, shares: Floats, inside: Floats, outside: Floats
) -> Floats:
    """Returns (line, 3), for a row in the line's bin.

    The three are the weighted chances of going left and right from the split, and the slope of the
    first in the probability of the row's bin.
    """
    chances = np.zeros((len(passing), 3))
    elsewhere = np.zeros(((starts[1:] - starts[:-1]).max(), 2))
    for n in np.flatnonzero(splits.left >= 0):
        first, table = starts[splits.feature[n]], splits.table[n]
        slots = starts[splits.feature[n] + 1] - first
        # Summed from both ends, since a total less one bin could lose all of a small remainder.
        for side in range(2):
            earlier = later = 0.0
            for b in range(slots):
                elsewhere[b, side] = earlier
                earlier += shares[first + b] * passing[table + b, side]
            for b in range(slots - 1, -1, -1):
                elsewhere[b, side] += later
                later += shares[first + b] * passing[table + b, side]
        for b in range(slots):
            line, slot = table + b, first + b
            rest = 1 - shares[slot] if shares[slot] < 1 else np.inf
            out_left, out_right = elsewhere[b, 0] / rest, elsewhere[b, 1] / rest
            left = inside[slot] * passing[line, 0] + outside[slot] * out_left
            right = inside[slot] * passing[line, 1] + outside[slot] * out_right
            both = left + right
            if both > 0:
                slope = (passing[line, 0] * out_right - passing[line, 1] * out_left) / both / both
                chances[line, 0], chances[line, 1] = left / both, right / both
                chances[line, 2] = slope
    return chances


@compiled
def _effects(splits: Splits, slots: Ints, chances: Floats, own: Ints) -> tuple[Floats, Floats]:
    """Returns `Limit.effects` without the base. `slots` gives each tree's column of the values."""
    effects, means = np.zeros(own.shape), np.zeros(len(own))
    largest, block = (splits.ends[1:] - splits.ends[:-1]).max(), min(_BLOCK, len(own))
    # On the way down, the chance of reaching each node. On the way up, the mean below it.
    state = np.empty((largest, block))
    for start in range(0, len(own), _BLOCK):
        lines = np.ascontiguousarray(own[start : start + block].T).astype(np.uint32)
        size, sums = lines.shape[1], np.zeros(lines.shape)
        for tree in range(len(slots)):
            if not 0 <= slots[tree] < splits.value.shape[1]:
                continue
            root, end = splits.ends[tree], splits.ends[tree + 1]
            state[0] = 1.0
            for n in range(root, end):
                if splits.left[n] >= 0:
                    here, left = np.uint64(n - root), np.uint64(splits.left[n] - root)
                    right = left + np.uint64(1)
                    table, feature = np.uint64(splits.table[n]), np.uint64(splits.feature[n])
                    for i in range(size):
                        line, reach = table + lines[feature, i], state[here, i]
                        state[left, i] = reach * chances[line, 0]
                        state[right, i] = reach * chances[line, 1]
            for n in range(end - 1, root - 1, -1):
                here = np.uint64(n - root)
                if splits.left[n] < 0:
                    value = splits.value[n, slots[tree]]
                    for i in range(size):
                        state[here, i] = value
                    continue
                left = np.uint64(splits.left[n] - root)
                right = left + np.uint64(1)
                table, feature = np.uint64(splits.table[n]), np.uint64(splits.feature[n])
                for i in range(size):
                    line, gain = table + lines[feature, i], state[left, i] - state[right, i]
                    sums[feature, i] += state[here, i] * chances[line, 2] * gain
                    state[here, i] = state[right, i] + chances[line, 0] * gain
            for i in range(size):
                means[start + i] += state[0, i]
        for i in range(size):
            for j in range(own.shape[1]):
                effects[start + i, j] = sums[j, i]
    return effects, means


@compiled
def _expectation(
    splits: Splits, slots: Ints, passing: Floats, starts: Ints, shares: Floats
) -> float:
    """Returns the sum over the leaves of value times probability."""
    total, reach = 0.0, np.empty(len(splits.left))
    for tree in range(len(slots)):
        if not 0 <= slots[tree] < splits.value.shape[1]:
            continue
        reach[splits.ends[tree]] = 1.0
        for n in range(splits.ends[tree], splits.ends[tree + 1]):
            if splits.left[n] < 0:
                total += reach[n] * splits.value[n, slots[tree]]
                continue
            first, left, right = starts[splits.feature[n]], 0.0, 0.0
            for b in range(starts[splits.feature[n] + 1] - first):
                left += shares[first + b] * passing[splits.table[n] + b, 0]
                right += shares[first + b] * passing[splits.table[n] + b, 1]
            scale = reach[n] / (left + right) if left + right > 0 else 0.0
            reach[splits.left[n]], reach[splits.left[n] + 1] = scale * left, scale * right
    return total
