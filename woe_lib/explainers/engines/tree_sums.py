"""Computes an ensemble's margins for many rows, by a walk that does not branch on the row."""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import compiled
from woe_lib.models.trees.ensemble import Ensemble, Nodes

# Rows that go down a tree together. Their steps do not wait for one another.
_BLOCK = 128
# Steps between looks for the rows that have reached a leaf.
_STRIDE = 4
# A gap that goes right is read as infinity, which must be above every threshold.
_LARGEST = float(np.finfo(np.float64).max)


class TreeSums:
    """Predicts an ensemble's margins from its nodes, without calling its library."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, nodes = ensemble, ensemble.nodes
        self._order, left, self._ends, self._depths = top_down(nodes)
        order, leaf = self._order, left < 0
        # A leaf leads to itself, as nothing is above its threshold.
        self._left = np.where(leaf, np.arange(len(left)), left).astype(np.uint32)
        self._threshold = np.where(leaf, np.inf, np.minimum(nodes.threshold[order], _LARGEST))
        self._value = nodes.value[order]
        # A split reads a copy of its column in which a comparison alone gives the side: one for
        # each way of treating gaps. Splits on categories have no such copy.
        kinds = 4 * nodes.column + 2 * nodes.zero_is_missing + nodes.missing_left
        self._kinds, copy = np.unique(np.where(leaf, 0, kinds[order]), return_inverse=True)
        self._copy = copy.astype(np.uint32)
        # In a symmetric tree, all the splits of a level are one.
        tests = np.stack([self._copy, self._threshold])[:, ~leaf]
        self.symmetric = bool(np.diff(tests).any(axis=0).sum() < self._depths.sum())
        self._plain = not nodes.category_count.any()

    def __call__(self, columns: Floats) -> Floats:
        """Returns the margins (row, margin) for preprocessed rows (row, column)."""
        ensemble, columns = self._ensemble, np.ascontiguousarray(columns)
        margins = np.tile(ensemble.base, (len(columns), 1))
        if self._plain:
            splits = (self._left, self._copy, self._threshold, self._value)
            trees = (self._ends, self._depths, ensemble.first_margin)
            _add_in_step(*splits, *trees, self._kinds, columns, margins)
        else:
            _add_one_by_one(ensemble.nodes, ensemble.first_margin, columns, margins)
        return margins


@compiled
def top_down(nodes: Nodes) -> tuple[Ints, Ints, Ints, Ints]:
    """Orders the nodes level by level within each tree, so that a right child follows its sibling.

    Returns that order, each one's left child in it or -1, where each tree begins, and its depth.
    """
    order, left = np.empty(len(nodes.left), np.int64), np.full(len(nodes.left), -1)
    ends, depths = np.zeros(len(nodes.roots) + 1, np.int64), np.zeros(len(nodes.roots), np.int64)
    level = np.zeros(len(order), np.int64)
    for tree in range(len(nodes.roots)):
        at = ends[tree]
        order[at], size = nodes.roots[tree], at + 1
        while at < size:
            if nodes.left[order[at]] >= 0:
                order[size], order[size + 1] = nodes.left[order[at]], nodes.right[order[at]]
                level[size] = level[size + 1] = level[at] + 1
                left[at], size = size, size + 2
            at += 1
        ends[tree + 1], depths[tree] = size, level[size - 1]
    return order[: ends[-1]], left[: ends[-1]], ends, depths


@compiled
def goes_left(nodes: Nodes, node: int, value: float) -> Any:
    """Returns whether a row with this value goes left at the split `node`."""
    if np.isnan(value) or (nodes.zero_is_missing[node] and value == 0):
        return nodes.missing_left[node]
    if nodes.category_count[node] == 0:
        return value <= nodes.threshold[node]
    if 0 <= value < nodes.category_count[node]:
        return nodes.category_left[nodes.category_start[node] + int(value)]
    return nodes.unknown_left[node]


@compiled
def _add_one_by_one(nodes: Nodes, first_margin: Ints, columns: Floats, margins: Floats) -> None:
    for tree in range(len(nodes.roots)):
        for i in range(len(columns)):
            node = nodes.roots[tree]
            while nodes.left[node] >= 0:
                left = goes_left(nodes, node, columns[i, nodes.column[node]])
                node = nodes.left[node] if left else nodes.right[node]
            for k in range(nodes.value.shape[1]):
                margins[i, first_margin[tree] + k] += nodes.value[node, k]


@compiled
def _add_in_step(
    left: Any,
    copy: Any,
    threshold: Floats,
    value: Floats,
    ends: Ints,
    depths: Ints,
    first_margin: Ints,
    kinds: Ints,
    columns: Floats,
    margins: Floats,
) -> None:
    copies = np.empty((_BLOCK, len(kinds)))
    at, row = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint32)
    reached = np.empty(_BLOCK, np.uint32)
    for start in range(0, len(columns), _BLOCK):
        size = min(_BLOCK, len(columns) - start)
        for i in range(size):
            for k, kind in enumerate(kinds):
                given = columns[start + i, kind >> 2]
                gap = np.isnan(given) or (kind & 2 and given == 0)
                copies[i, k] = (-np.inf if kind & 1 else np.inf) if gap else min(given, _LARGEST)
        for tree in range(len(depths)):
            for i in range(size):
                at[i], row[i], reached[i] = ends[tree], i, ends[tree]
            walking, depth = size, 0
            while walking and depth < depths[tree]:
                steps = min(_STRIDE if depth else 2 * _STRIDE, depths[tree] - depth)
                for _ in range(steps):
                    for i in range(walking):
                        node = at[i]
                        at[i] = left[node] + (copies[row[i], copy[node]] > threshold[node])
                still = np.uint64(0)
                for i in range(walking):
                    node, own = at[i], row[i]
                    reached[own] = at[still] = node
                    row[still] = own
                    still += np.uint64(left[node] != node)
                walking, depth = int(np.int64(still)), depth + steps
            for k in range(value.shape[1]):
                sums = margins[start : start + size, first_margin[tree] + k]
                for i in range(size):
                    sums[i] += value[reached[i], k]
