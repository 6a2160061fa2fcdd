"""Computes TreeSHAP for one margin of an ensemble. docs/engines.md has the method."""

from functools import cache
from math import comb

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.explainers.engines import tree_tables
from woe_lib.explainers.engines.tree_groups import MOST_BITS, group, layout_for, shape_of
from woe_lib.explainers.engines.tree_walk import background_directions, row_directions, walk
from woe_lib.models.trees.ensemble import Ensemble

# Few enough for a block's columns and values to stay in the processor's cache.
_BLOCK_ROWS = 1024
_TOGETHER = 64


class TreeShapley:
    """Computes interventional TreeSHAP with a `background` (row, column), else path-dependent."""

    def __init__(self, ensemble: Ensemble, margin: int, background: Floats | None) -> None:
        self._nodes = nodes = ensemble.nodes
        self._slots = margin - ensemble.first_margin
        slot = np.repeat(self._slots, np.diff(nodes.roots, append=len(nodes.left)))
        held = np.flatnonzero((slot >= 0) & (slot < nodes.value.shape[1]) & (nodes.left < 0))
        self._value = np.zeros(len(slot))
        self._value[held] = nodes.value[held, slot[held]]
        self._shape, order = shape_of(nodes)
        self._groups = groups = group(nodes, self._shape, order, self._value)
        self._weights = _weights(int(min(self._shape.depth, nodes.column.max() + 1)) + MOST_BITS)
        self._background = background
        theirs = np.zeros((nodes.column.max() + 1, 0)) if background is None else background.T
        self._tables = tree_tables.tabulate(
            nodes,
            self._shape,
            groups,
            self._value,
            self._weights,
            np.array(theirs, dtype=np.float64, order="C"),
            layout_for(nodes, self._shape),
        )
        if background is not None and len(groups.untabled):
            self._rest = nodes._replace(
                left=np.where(groups.beyond, nodes.left, -1),
                value=(self._value * groups.beyond / len(background))[:, None],
            )
            batches = np.split(
                np.array(background, order="C"), range(0, len(background), _TOGETHER)
            )
            self._batches = [
                (np.uint64(2 ** len(b) - 1).view(np.int64), background_directions(self._rest, b))
                for b in batches[1:]
            ]

    def values(self, rows: Floats) -> Floats:
        """Returns the rows' SHAP values, as (row, column)."""
        nodes, shape, groups = self._nodes, self._shape, self._groups
        values, layout = np.empty(rows.shape), layout_for(nodes, shape)
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = np.array(rows[start : start + _BLOCK_ROWS].T, dtype=np.float64, order="C")
            found = np.zeros(block.shape)
            tree_tables.add_tabled(nodes, shape, groups, self._tables, block, layout, found)
            if self._background is None and len(groups.untabled):
                tree_tables.add_by_covers(
                    nodes, shape, groups.untabled, self._value, self._weights, block, layout, found
                )
            values[start : start + _BLOCK_ROWS] = found.T
        if self._background is not None and len(groups.untabled):
            for row, found in zip(rows, values, strict=True):
                self._add_by_walking(np.array(row, dtype=np.float64), found)
        return values

    def _add_by_walking(self, row: Floats, values: Floats) -> None:
        left, slots = row_directions(self._rest, row), np.zeros_like(self._slots)
        for members, directions in self._batches:
            terms = walk(
                self._rest, slots, left, directions, members, np.arange(len(row)), len(row)
            )
            tree_tables.add_terms(*terms, self._weights.gain, values)


@cache
def _weights(most_lines: int) -> tree_tables.Weights:
    sizes, orders = range(most_lines + 1), most_lines // 2 + 2
    gain = np.array([[1 / (a * comb(a + n, a)) if a else 0.0 for n in sizes] for a in sizes])
    points, masses = np.zeros((2, orders, orders))
    for order in range(1, orders):
        where, mass = np.polynomial.legendre.leggauss(order)
        points[order, :order], masses[order, :order] = (where + 1) / 2, mass / 2
    return tree_tables.Weights(gain, points, masses)
