"""Computes TreeSHAP for one margin of an ensemble.

A leaf adds its value when the row meets one condition for each column on its path. What it gives
each column depends only on which of those conditions the row meets, the row's *pattern*. So each
tree is cut into subtrees with few patterns, which are tabulated once, and a row then costs one
lookup for each subtree and column, whatever the size of the background. Tables of patterns are
the idea of Woodelf, by Nadel and Wettenstein.

A leaf that is too deep for a table is valued in each call. With a background that is done once
for each distinct pattern among the rows, since few of the possible ones occur.
"""

from functools import cache
from math import comb

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.tree_groups import MOST_BITS, Layout, group, layout_for, shape_of
from woe_lib.explainers.engines.tree_leaves import Leaves, room_for
from woe_lib.explainers.engines.tree_tables import (
    add_tabled,
    add_tabled_for_one,
    add_untabled,
    sides_for,
    tabulate,
)
from woe_lib.explainers.engines.tree_walk import background_directions, row_directions
from woe_lib.models.trees.ensemble import Ensemble, Nodes

# Few enough for a block's columns and values to stay in the processor's cache.
_BLOCK_ROWS = 1024
# Against a background, a deep leaf costs less for each row the more rows share its patterns.
_SHARING_ROWS = 8192
_MOST_SIDES = 32_000_000
_WORD = 64


class TreeShapley:
    """Computes interventional TreeSHAP with a `background` (row, column), else path-dependent."""

    def __init__(self, ensemble: Ensemble, margin: int, background: Floats | None) -> None:
        self._nodes = nodes = ensemble.nodes
        slot = np.repeat(
            margin - ensemble.first_margin, np.diff(nodes.roots, append=len(nodes.left))
        )
        held = np.flatnonzero((slot >= 0) & (slot < nodes.value.shape[1]) & (nodes.left < 0))
        amount = np.zeros(len(slot))
        amount[held] = nodes.value[held, slot[held]] / (
            1 if background is None else len(background)
        )
        self._shape, order = shape_of(nodes)
        self._layout = layout = layout_for(nodes, self._shape)
        self._groups = group(nodes, self._shape, order, amount)
        most_lines = int(min(self._shape.depth, nodes.column.max() + 1)) + MOST_BITS
        self._leaves = Leaves(amount, *_as_bits(nodes, background), *_weights(most_lines))
        room = room_for(self._leaves, 1 << MOST_BITS)
        self._tables = tabulate(nodes, self._shape, layout, self._groups, self._leaves, room)
        self._block = _BLOCK_ROWS
        if background is not None and len(self._groups.untabled):
            self._block = min(max(_MOST_SIDES // len(layout.members), _BLOCK_ROWS), _SHARING_ROWS)

    def values(self, rows: Floats) -> Floats:
        """Returns the rows' SHAP values, as (row, column). No row's depend on the other rows."""
        nodes, shape, groups, leaves = self._nodes, self._shape, self._groups, self._leaves
        values, layout = np.empty(rows.shape), Layout._make(part.copy() for part in self._layout)
        for start in range(0, len(rows), self._block):
            block = np.array(rows[start : start + self._block].T, dtype=np.float64, order="C")
            found, sides = np.zeros(block.shape), sides_for(layout, block.shape[1])
            if block.shape[1] == 1:
                left = row_directions(nodes, block.ravel())
                add_tabled_for_one(groups, self._tables, left, found.ravel())
            else:
                add_tabled(nodes, shape, groups, self._tables, sides, block, found)
            if len(groups.untabled):
                room = room_for(leaves, block.shape[1])
                add_untabled(nodes, shape, layout, groups, leaves, room, sides, block, found)
            values[start : start + self._block] = found.T
        return values


def _as_bits(nodes: Nodes, background: Floats | None) -> tuple[Ints, Ints]:
    """Returns the `members` and `directions` of `Leaves`."""
    rows = np.zeros((0, 0)) if background is None else np.array(background, np.float64, order="C")
    words = [rows[start : start + _WORD] for start in range(0, len(rows), _WORD)]
    directions = np.empty((len(nodes.left), len(words)), np.int64)
    for word, some in enumerate(words):
        directions[:, word] = background_directions(nodes, some)
    return np.array([2 ** len(some) - 1 for some in words], np.uint64).view(np.int64), directions


@cache
def _weights(most_lines: int) -> tuple[Floats, Floats, Floats]:
    """Returns the `gain`, `points` and `masses` of `Leaves`."""
    sizes, orders = range(most_lines + 1), most_lines // 2 + 2
    gain = np.array([[1 / (a * comb(a + n, a)) if a else 0.0 for n in sizes] for a in sizes])
    # A rule with an odd number of points is followed by one that has no mass.
    points, masses = np.full((orders, orders), 0.5), np.zeros((orders, orders))
    for order in range(1, orders):
        where, mass = np.polynomial.legendre.leggauss(order)
        points[order, :order], masses[order, :order] = (where + 1) / 2, mass / 2
    return gain, points, masses
