"""Cuts trees into groups of leaves whose TreeSHAP values depend on a few bits of a row.

A group is a subtree. Its *bits* are one for each column on the path above it, set where the row
meets all of that path's conditions on the column, and one for each distinct split inside it, set
where the row goes left. Its *lines* are the columns that those bits come from.
"""

from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.engines.compiled import compiled, in_place
from woe_lib.models.trees.ensemble import Nodes

MOST_BITS = 8
_MOST_CELLS = 12_000_000


class Shape(NamedTuple):
    """Holds each node's parent, its root, and the first node of its tree with the same split."""

    parent: Ints
    root: Ints
    same: Ints
    depth: int


class Layout(NamedTuple):
    """Holds one group, as scratch space. A bit is set where the row takes all of its edges."""

    edge_split: Ints
    edge_left: Bools
    edge_bit: Ints
    line_of_bit: Ints
    column: Ints  # by line
    line_of_column: Ints  # stale for a column that has no line
    members: Ints  # the subtree's nodes


class Groups(NamedTuple):
    """Lists the groups that have a table, and the leaves that are left without one.

    tops: the groups' top nodes.
    starts: where each group's table begins, and where the last one ends.
    untabled: the leaves that need too many bits.
    first_edge, first_line: the same as `starts`, for the groups' layouts, which follow end to end.
    edge_split, edge_left, column: as in `Layout`.
    edge_mask: the edge's bit, as a power of two.
    """

    tops: Ints
    starts: Ints
    untabled: Ints
    first_edge: Ints
    first_line: Ints
    edge_split: Any
    edge_left: Bools
    edge_mask: Any
    column: Any


def shape_of(nodes: Nodes) -> tuple[Shape, Ints]:
    """Returns the trees' shape, and the nodes that a root reaches, parents first."""
    parent, root, same, depth, order = _trace(nodes)
    return Shape(parent, root, same, depth), order


def layout_for(nodes: Nodes, shape: Shape) -> Layout:
    """Returns an empty layout that is large enough for any group of these trees."""
    size = shape.depth + MOST_BITS + 1
    split, bit, line, column = np.zeros((4, size), dtype=np.int64)
    largest = np.diff(nodes.roots, append=len(nodes.left)).max()
    members = np.zeros(largest, dtype=np.int64)
    lines = np.zeros(nodes.column.max() + 1, dtype=np.int64)
    return Layout(split, np.zeros(size, dtype=bool), bit, line, column, lines, members)


def group(nodes: Nodes, shape: Shape, order: Ints, value: Floats) -> Groups:
    """Returns the largest groups whose tables fit in memory, without leaves whose `value` is 0."""
    layout = layout_for(nodes, shape)
    bits, lines, live = _measure(nodes, shape, order, value, layout)
    above = np.where(shape.parent < 0, MOST_BITS + 1, bits[shape.parent])
    for limit in range(MOST_BITS, -1, -1):
        tops = np.flatnonzero(live & (bits <= limit) & (above > limit))
        starts = np.cumsum(np.r_[0, lines[tops] << bits[tops]])
        if starts[-1] <= _MOST_CELLS:
            break
    untabled = np.flatnonzero(live & (bits > limit) & (nodes.left < 0))
    return Groups(tops, starts, untabled, *_end_to_end(nodes, shape, tops, layout))


@in_place
def lay_out(nodes: Nodes, shape: Shape, top: int, into: Layout) -> tuple[int, int, int, int]:
    """Fills `into`, and returns how many edges, bits, lines and members the group has.

    It stops early at a split that would take it past `MOST_BITS`.
    """
    edges, lines, node = 0, 0, top
    while shape.parent[node] >= 0:
        split = shape.parent[node]
        line = _line(into, lines, nodes.column[split])
        into.line_of_bit[line], lines = line, max(lines, line + 1)
        into.edge_split[edges], into.edge_bit[edges] = shape.same[split], line
        into.edge_left[edges] = nodes.left[split] == node
        edges, node = edges + 1, split
    outer, bits, done, members = edges, lines, 0, 1
    into.members[0] = top
    while done < members and bits <= MOST_BITS:
        split = into.members[done]
        done += 1
        if nodes.left[split] < 0:
            continue
        into.members[members], into.members[members + 1] = nodes.left[split], nodes.right[split]
        members += 2
        if _position(into.edge_split, outer, edges, shape.same[split]) < edges:
            continue
        line = _line(into, lines, nodes.column[split])
        lines = max(lines, line + 1)
        into.edge_split[edges], into.edge_bit[edges] = shape.same[split], bits
        into.edge_left[edges], into.line_of_bit[bits] = True, line
        edges, bits = edges + 1, bits + 1
    return edges, bits, lines, members


@in_place
def _line(into: Layout, lines: int, column: int) -> int:
    """Returns the column's line. If it is not among the first `lines`, it becomes the next."""
    line = into.line_of_column[column]
    if line >= lines or into.column[line] != column:
        line, into.line_of_column[column], into.column[lines] = lines, lines, column
    return int(line)


@in_place
def _position(items: Ints, start: int, stop: int, item: int) -> int:
    """Returns where `item` is in `items[start:stop]`, or `stop`."""
    while start < stop and items[start] != item:
        start += 1
    return start


@compiled
def _trace(nodes: Nodes) -> tuple[Ints, Ints, Ints, int, Ints]:
    count = len(nodes.left)
    parent, root, same = np.full(count, -1), np.zeros(count, np.int64), np.arange(count)
    depth, order, done, reached = np.zeros(count, np.int64), np.empty(count, np.int64), 0, 0
    for top in nodes.roots:
        order[reached], previous = top, -1
        reached += 1
        while done < reached:
            node = order[done]
            root[node] = top
            done += 1
            if nodes.left[node] < 0:
                continue
            # Breadth first, the repeated splits of a symmetric tree come one after the other.
            if previous >= 0 and _same_split(nodes, previous, node):
                same[node] = same[previous]
            previous = node
            for child in (nodes.left[node], nodes.right[node]):
                parent[child], depth[child], order[reached] = node, depth[node] + 1, child
                reached += 1
    return parent, root, same, int(depth.max()), order[:reached]


@compiled
def _same_split(nodes: Nodes, a: int, b: int) -> bool:
    count = nodes.category_count[a]
    same = (
        nodes.column[a] == nodes.column[b]
        and nodes.threshold[a] == nodes.threshold[b]
        and nodes.missing_left[a] == nodes.missing_left[b]
        and nodes.zero_is_missing[a] == nodes.zero_is_missing[b]
        and nodes.unknown_left[a] == nodes.unknown_left[b]
        and count == nodes.category_count[b]
    )
    first, second = nodes.category_start[a], nodes.category_start[b]
    for code in range(count if same else 0):
        same &= nodes.category_left[first + code] == nodes.category_left[second + code]
    return bool(same)


@compiled
def _measure(
    nodes: Nodes, shape: Shape, order: Ints, value: Floats, layout: Layout
) -> tuple[Ints, Ints, Any]:
    """Returns, by node, the bits and lines of the group under it, and whether it has any value."""
    bits, lines = np.zeros(len(value), np.int64), np.zeros(len(value), np.int64)
    live = np.zeros(len(value), np.bool_)
    for node in order[::-1]:
        left, right = nodes.left[node], nodes.right[node]
        if left < 0:
            live[node] = value[node] != 0
        else:
            live[node], bits[node] = live[left] or live[right], max(bits[left], bits[right])
        if live[node] and bits[node] <= MOST_BITS:
            _, own, lines[node], _ = lay_out(nodes, shape, node, layout)
            bits[node] = max(bits[node], own)
    return bits, lines, live


@compiled
def _end_to_end(nodes: Nodes, shape: Shape, tops: Ints, layout: Layout) -> tuple[Any, ...]:
    """Returns the fields of `Groups` from `first_edge` on."""
    first_edge, first_line = np.zeros(len(tops) + 1, np.int64), np.zeros(len(tops) + 1, np.int64)
    for g, top in enumerate(tops):
        edges, _, lines, _ = lay_out(nodes, shape, top, layout)
        first_edge[g + 1], first_line[g + 1] = first_edge[g] + edges, first_line[g] + lines
    split, left = np.empty(first_edge[-1], np.uint32), np.empty(first_edge[-1], np.bool_)
    mask, column = np.empty(first_edge[-1], np.uint8), np.empty(first_line[-1], np.uint32)
    for g, top in enumerate(tops):
        edges, _, lines, _ = lay_out(nodes, shape, top, layout)
        for edge in range(edges):
            at = first_edge[g] + edge
            split[at], left[at] = layout.edge_split[edge], layout.edge_left[edge]
            mask[at] = 1 << layout.edge_bit[edge]
        for line in range(lines):
            column[first_line[g] + line] = layout.column[line]
    return first_edge, first_line, split, left, mask, column
