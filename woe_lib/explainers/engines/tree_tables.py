"""Finds rows' patterns in each group, and adds up their TreeSHAP values.

Rows come as (column, row), and so do their values. See `tree_groups` for groups, bits and lines.
A group's table is (pattern, line), so that one row's values lie together. A pattern has the bits
that the row does not set.
"""

from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.engines.compiled import compiled, in_place
from woe_lib.explainers.engines.tree_groups import MOST_BITS, Groups, Layout, Shape, lay_out
from woe_lib.explainers.engines.tree_leaves import Leaves, Room, add_leaf
from woe_lib.models.trees.ensemble import Nodes


class Sides(NamedTuple):
    """Caches, for one tree at a time, the side that each row takes at each split."""

    left: Any  # (node of the tree, row)
    known: Ints  # by node of the tree: the split that its line of `left` was filled for
    patterns: Any  # by row: its pattern in one group
    places: Any  # by row: where that pattern's values begin in the group's table


def sides_for(layout: Layout, rows: int) -> Sides:
    """Returns an empty cache for one block of rows."""
    nodes = len(layout.members)
    left, known = np.empty((nodes, rows), np.uint8), np.full(nodes, -1)
    return Sides(left, known, np.empty(rows, np.uint8), np.empty(rows, np.uint16))


@compiled
def tabulate(
    nodes: Nodes, shape: Shape, layout: Layout, groups: Groups, leaves: Leaves, room: Room
) -> Floats:
    """Returns every group's table, which holds the values of all its patterns."""
    tables, own_lines = np.empty(groups.starts[-1]), np.arange(MOST_BITS)
    for g, top in enumerate(groups.tops):
        edges, bits, lines, members = lay_out(nodes, shape, top, layout)
        by_line = np.zeros((lines, 1 << bits))
        for leaf in layout.members[:members]:
            if leaves.amount[leaf] != 0:
                _meets(nodes, shape, layout, top, leaf, edges, bits, lines, room.met)
                add_leaf(nodes, shape, layout, leaves, leaf, room, own_lines[:lines], by_line)
        table = tables[groups.starts[g] :]
        for pattern in range(1 << bits):
            for line in range(lines):
                table[pattern * lines + line] = by_line[line, pattern]
    return tables


@in_place
def add_tabled(
    nodes: Nodes,
    shape: Shape,
    groups: Groups,
    tables: Floats,
    sides: Sides,
    rows: Floats,
    values: Floats,
) -> None:
    """Adds to `values` each row's SHAP values from the groups' tables."""
    size, patterns, places = rows.shape[1], sides.patterns, sides.places
    for g in range(len(groups.tops)):
        patterns[:] = 0
        for edge in range(groups.first_edge[g], groups.first_edge[g + 1]):
            split = groups.edge_split[edge]
            at = split - shape.root[split]
            if sides.known[at] != split:
                _directions(nodes, split, rows, sides.left[at])
                sides.known[at] = split
            goes, wanted = sides.left[at], np.uint8(groups.edge_left[edge])
            mask = groups.edge_mask[edge]
            for r in range(size):
                patterns[r] |= np.uint8(0) if goes[r] == wanted else mask
        columns = groups.column[groups.first_line[g] : groups.first_line[g + 1]]
        for r in range(size):
            places[r] = patterns[r] * len(columns)
        for line, column in enumerate(columns):
            table, out = tables[groups.starts[g] + line :], values[column]
            for r in range(size):
                out[r] += table[places[r]]


@compiled
def add_tabled_for_one(groups: Groups, tables: Floats, left: Bools, values: Floats) -> None:
    """Does what `add_tabled` does, for one row that goes `left` at those nodes.

    All the places are found first, so that the reads of the tables do not wait for one another.
    """
    places = np.empty(len(groups.column), np.uint32)
    for g in range(len(groups.tops)):
        pattern, first, last = 0, groups.first_line[g], groups.first_line[g + 1]
        for edge in range(np.uint64(groups.first_edge[g]), np.uint64(groups.first_edge[g + 1])):
            astray = left[groups.edge_split[edge]] != groups.edge_left[edge]
            pattern |= groups.edge_mask[edge] * astray
        own, start = places[first:last], groups.starts[g] + pattern * (last - first)
        for line in range(len(own)):
            own[line] = start + line
    for line in range(len(places)):
        values[groups.column[line]] += tables[places[line]]


@in_place
def add_untabled(
    nodes: Nodes,
    shape: Shape,
    layout: Layout,
    groups: Groups,
    leaves: Leaves,
    room: Room,
    sides: Sides,
    rows: Floats,
    values: Floats,
) -> None:
    """Adds to `values` each row's SHAP values from the leaves that have no table."""
    size = rows.shape[1]
    for leaf in groups.untabled:
        edges, _, lines, _ = lay_out(nodes, shape, leaf, layout)
        room.met[:lines, :size] = 1
        for edge in range(edges):
            split = layout.edge_split[edge]
            at = split - shape.root[split]
            if sides.known[at] != split:
                _directions(nodes, split, rows, sides.left[at])
                sides.known[at] = split
            goes, flip = sides.left[at], np.uint8(not layout.edge_left[edge])
            meets = room.met[layout.edge_bit[edge]]
            for r in range(size):
                meets[r] &= goes[r] ^ flip
        add_leaf(nodes, shape, layout, leaves, leaf, room, layout.column[:lines], values)


@in_place
def _directions(nodes: Nodes, split: int, rows: Floats, left: Any) -> None:
    """Fills `left` with whether each row goes left at the split, by the rules in `Nodes`."""
    column, threshold = rows[nodes.column[split]], nodes.threshold[split]
    count, gaps_left = nodes.category_count[split], nodes.missing_left[split]
    if count:
        start, unknown_left = nodes.category_start[split], nodes.unknown_left[split]
        for r in range(len(column)):
            if 0 <= column[r] < count:
                left[r] = nodes.category_left[start + int(column[r])]
            else:
                left[r] = gaps_left if np.isnan(column[r]) else unknown_left
    elif gaps_left:
        for r in range(len(column)):
            left[r] = not column[r] > threshold
    else:
        for r in range(len(column)):
            left[r] = column[r] <= threshold
    if nodes.zero_is_missing[split]:
        for r in range(len(column)):
            if column[r] == 0:
                left[r] = gaps_left


@in_place
def _meets(
    nodes: Nodes,
    shape: Shape,
    layout: Layout,
    top: int,
    leaf: int,
    edges: int,
    bits: int,
    lines: int,
    met: Any,
) -> None:
    """Fills, by line, the patterns of the group's bits that meet the leaf's conditions."""
    inner, node = 0, top
    while shape.parent[node] >= 0:
        inner, node = inner + 1, shape.parent[node]
    outer = bits - (edges - inner)
    for line in range(lines):
        for pattern in range(1 << bits):
            met[line, pattern] = ~pattern >> line & 1 if line < outer else 1
    node = leaf
    while node != top:
        split, edge = shape.parent[node], inner
        while layout.edge_split[edge] != shape.same[split]:
            edge += 1
        bit, flip = layout.edge_bit[edge], int(nodes.left[split] == node)
        meets = met[layout.line_of_bit[bit]]
        for pattern in range(1 << bits):
            meets[pattern] &= (pattern >> bit & 1) ^ flip
        node = split
