"""Holds TreeSHAP's inner loops. Rows come as (column, row), and so do their values.

See `tree_groups` for groups, bits and lines. A group's table is (line, pattern of bits).
"""

from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import compiled
from woe_lib.explainers.engines.tree_groups import (
    MOST_BITS,
    Groups,
    Layout,
    Shape,
    cover_share,
    lay_out,
)
from woe_lib.explainers.engines.tree_walk import count_bits
from woe_lib.models.trees.ensemble import Nodes


class Weights(NamedTuple):
    """Holds the precomputed Shapley weights and quadrature rules.

    gain: [a, n] is (a - 1)! n! / (a + n)!, a player's share where a must be in and n out.
    points, masses: [q] is the Gauss-Legendre rule with q points, from 0 to 1.
    """

    gain: Floats
    points: Floats
    masses: Floats


@compiled
def tabulate(
    nodes: Nodes,
    shape: Shape,
    groups: Groups,
    value: Floats,
    weights: Weights,
    background: Floats,
    layout: Layout,
) -> Floats:
    """Returns every group's table. With no background rows, the covers stand in for them."""
    tables, size = np.zeros(groups.starts[-1]), background.shape[1]
    left, known = _room_for_directions(layout, size)
    patterns = np.empty(size, np.uint8)
    met = np.empty((MOST_BITS, 1 << MOST_BITS), np.uint8)
    share, own_lines, product = np.empty(MOST_BITS), np.arange(MOST_BITS), np.empty(met.shape[1])
    for g, top in enumerate(groups.tops):
        edges, bits, lines, members = lay_out(nodes, shape, top, layout)
        table = tables[groups.starts[g] : groups.starts[g] + (lines << bits)]
        by_line = table.reshape((lines, 1 << bits))
        _patterns(nodes, shape, layout, edges, bits, background, left, known, patterns)
        for leaf in layout.members[:members]:
            if nodes.left[leaf] >= 0 or value[leaf] == 0:
                continue
            used = _meets(nodes, shape, layout, top, leaf, edges, bits, lines, met, share)
            if size:
                _add_against(met, used, patterns, value[leaf] / size, weights.gain, by_line)
            else:
                _add_by_covers(
                    met, share, own_lines[:lines], value[leaf], weights, product, by_line
                )
    return tables


@compiled
def add_tabled(
    nodes: Nodes,
    shape: Shape,
    groups: Groups,
    tables: Floats,
    rows: Floats,
    layout: Layout,
    values: Floats,
) -> None:
    """Adds to `values` each row's SHAP values from the groups' tables."""
    size = rows.shape[1]
    left, known = _room_for_directions(layout, size)
    patterns = np.empty(size, np.uint8)
    for g, top in enumerate(groups.tops):
        edges, bits, lines, _ = lay_out(nodes, shape, top, layout)
        _patterns(nodes, shape, layout, edges, bits, rows, left, known, patterns)
        for line in range(lines):
            table, out = tables[groups.starts[g] + (line << bits) :], values[layout.column[line]]
            for r in range(size):
                out[r] += table[patterns[r]]


@compiled
def add_by_covers(
    nodes: Nodes,
    shape: Shape,
    leaves: Ints,
    value: Floats,
    weights: Weights,
    rows: Floats,
    layout: Layout,
    values: Floats,
) -> None:
    """Adds to `values` the path-dependent SHAP values of `leaves`, which have no table."""
    size = rows.shape[1]
    left, known = _room_for_directions(layout, size)
    met, product = np.empty((len(layout.column), size), np.uint8), np.empty(size)
    for leaf in leaves:
        edges, _, lines, _ = lay_out(nodes, shape, leaf, layout)
        met[:lines] = 1
        for edge in range(edges):
            split = layout.edge_split[edge]
            at = split - shape.root[split]
            if known[at] != split:
                _directions(nodes, split, rows, left[at])
                known[at] = split
            line, flip = layout.edge_bit[edge], np.uint8(0 if layout.edge_left[edge] else 1)
            for r in range(size):
                met[line, r] &= left[at, r] ^ flip
        columns = layout.column[:lines]
        _add_by_covers(met, layout.share, columns, value[leaf], weights, product, values)


@compiled
def add_terms(conditions: Ints, amounts: Floats, gain: Floats, values: Floats) -> None:
    """Adds to `values`, by player, the Shapley values of the terms from `tree_walk.walk`."""
    words = conditions.shape[1] // 2
    for term in range(len(amounts)):
        inside = outside = 0
        for w in range(words):
            inside += count_bits(conditions[term, w])
            outside += count_bits(conditions[term, words + w])
        for w in range(2 * words):
            bits, first = conditions[term, w], 64 * (w if w < words else w - words)
            part = gain[inside, outside] if w < words else -gain[outside, inside]
            while bits:
                values[first + count_bits((bits & -bits) - 1)] += part * amounts[term]
                bits &= bits - 1


@compiled
def _room_for_directions(layout: Layout, size: int) -> tuple[Any, Ints]:
    """Returns scratch space for one tree: by node, the rows that go left and the split cached."""
    return np.empty((len(layout.members), size), np.uint8), np.full(len(layout.members), -1)


@compiled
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


@compiled
def _patterns(
    nodes: Nodes,
    shape: Shape,
    layout: Layout,
    edges: int,
    bits: int,
    rows: Floats,
    left: Any,
    known: Ints,
    patterns: Any,
) -> None:
    """Fills `patterns` with each row's bits in the group of `layout`."""
    patterns[:] = (1 << bits) - 1
    for edge in range(edges):
        split = layout.edge_split[edge]
        at = split - shape.root[split]
        if known[at] != split:
            _directions(nodes, split, rows, left[at])
            known[at] = split
        goes, wanted = left[at], np.uint8(layout.edge_left[edge])
        others = np.uint8(255 - (1 << layout.edge_bit[edge]))
        for r in range(len(patterns)):
            patterns[r] &= np.uint8(255) if goes[r] == wanted else others


@compiled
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
    share: Floats,
) -> int:
    """Fills, by line, the patterns that meet the leaf's conditions and the cover share that does.

    Returns a bit for each line that has a condition.
    """
    inner, node = 0, top
    while shape.parent[node] >= 0:
        inner, node = inner + 1, shape.parent[node]
    outer = bits - (edges - inner)
    for line in range(lines):
        share[line] = layout.share[line]
        for pattern in range(1 << bits):
            met[line, pattern] = pattern >> line & 1 if line < outer else 1
    used, node = (1 << outer) - 1, leaf
    while node != top:
        split, edge = shape.parent[node], inner
        while layout.edge_split[edge] != shape.same[split]:
            edge += 1
        bit, flip = layout.edge_bit[edge], int(nodes.left[split] != node)
        line = layout.line_of_bit[bit]
        share[line] *= cover_share(nodes.cover, node, split)
        for pattern in range(1 << bits):
            met[line, pattern] &= (pattern >> bit & 1) ^ flip
        used, node = used | 1 << line, split
    return used


@compiled
def _add_by_covers(
    met: Any,
    share: Floats,
    targets: Ints,
    amount: float,
    weights: Weights,
    product: Floats,
    values: Floats,
) -> None:
    """Adds one leaf's path-dependent values to `values[targets[line]]`.

    A line's factor is `met` where it is in the coalition and `share` where it is not. The Shapley
    value of a product is the integral of its derivative along the diagonal, here of a polynomial.
    """
    size, order = values.shape[1], (len(targets) + 1) // 2
    for q in range(order):
        t = weights.points[order, q]
        product[:size] = amount * weights.masses[order, q]
        for line in range(len(targets)):
            missed = share[line] * (1 - t)
            meets, held = met[line], missed + t
            for r in range(size):
                product[r] *= held if meets[r] else missed
        for line in range(len(targets)):
            held, missed = (1 - share[line]) / (share[line] * (1 - t) + t), -1 / (1 - t)
            meets, out = met[line], values[targets[line]]
            for r in range(size):
                out[r] += product[r] * (held if meets[r] else missed)


@compiled
def _add_against(
    met: Any, used: int, background: Any, amount: float, gain: Floats, table: Floats
) -> None:
    """Adds one leaf's values against the background's patterns to its group's table."""
    lines, size = table.shape
    lines_met = np.zeros(size, np.uint8)
    for line in range(lines):
        for pattern in range(size):
            lines_met[pattern] |= met[line, pattern] << line
    lines_met &= np.uint8(used)
    counts, own = np.zeros(used + 1), np.zeros((used + 1, MOST_BITS))
    for pattern in background:
        counts[lines_met[pattern]] += amount
    for theirs in range(used + 1):
        if counts[theirs] == 0:
            continue
        # The row must meet what the background row misses. Of the rest, it misses any subset.
        needed, missed = used & ~theirs, theirs
        inside = count_bits(needed)
        while True:
            outside = count_bits(missed)
            won = counts[theirs] * gain[inside, outside]
            lost = counts[theirs] * gain[outside, inside]
            for line in range(MOST_BITS):
                own[used ^ missed, line] += won * (needed >> line & 1) - lost * (missed >> line & 1)
            if missed == 0:
                break
            missed = (missed - 1) & theirs
    for line in range(lines):
        for pattern in range(size):
            table[line, pattern] += own[lines_met[pattern], line]
