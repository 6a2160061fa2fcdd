"""Computes what one leaf adds to each column's TreeSHAP value.

A leaf has a *line* for each column on its path. A row's *pattern* is the lines whose conditions it
meets. The inner loops run over rows or patterns, so that they compile to vector instructions.

Against one background row, the leaf is out of reach if both rows miss the same line. Otherwise,
say that the row alone meets a lines, and the background row alone meets n. Each of the a gains
(a - 1)! n! / (a + n)! of the leaf's value, and each of the n loses a! (n - 1)! / (a + n)!.

With no background, a column outside the coalition passes a share z of the training cover. With o
being 1 where the row meets the line and 0 where not, column i gets the leaf's value times
(o_i - z_i) times the integral from 0 to 1 of the product of z_j (1 - t) + o_j t over the other
columns. That is a polynomial, so Gauss-Legendre quadrature is exact.
"""

from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import count_bits, in_place
from woe_lib.explainers.engines.tree_groups import Layout, Shape
from woe_lib.models.trees.ensemble import Nodes

_KEY_BITS = 32
_SLOTS = 1 << 16


class Leaves(NamedTuple):
    """Holds all that a leaf's values depend on, besides the row's pattern.

    amount: by node, the leaf's value, over the number of background rows if there are any.
    members: by word, a bit for each of up to 64 background rows. Empty without a background.
    directions: (node, word), those bits for the background rows that go left.
    gain: [a, n] is (a - 1)! n! / (a + n)!, a player's share where a must be in and n out.
    points, masses: [q] is the Gauss-Legendre rule with q points, from 0 to 1.
    """

    amount: Floats
    members: Ints
    directions: Ints
    gain: Floats
    points: Floats
    masses: Floats


class Room(NamedTuple):
    """Holds the scratch space for one leaf. `add_leaf` reads `met`, and overwrites it all."""

    met: Any  # (line, row): 1 where the row meets the line's conditions
    share: Floats  # by line: the share of the cover that meets them
    missing: Ints  # (word, line): the background rows that do not
    by_count: Ints  # [n]: the background rows of one word that miss n lines
    keys: Any  # by row: its pattern as bits
    numbers: Any  # by row: the number of its pattern among the distinct ones
    slots: Any  # by hash of a key: the latest number given to such a key, checked before use
    missed: Any  # by pattern: how many lines it misses
    reaching: Ints  # by pattern: the background rows of one word that meet those lines
    weight: Floats  # by row or pattern
    table: Floats  # (line, pattern): the values


def room_for(leaves: Leaves, rows: int) -> Room:
    """Returns scratch space for up to `rows` rows at a time."""
    lines = len(leaves.gain)
    return Room(
        met=np.empty((lines, rows), np.uint8),
        share=np.empty(lines),
        missing=np.empty((len(leaves.members), lines), np.int64),
        by_count=np.empty(lines + 1, np.int64),
        keys=np.empty(rows, np.uint32),
        numbers=np.empty(rows, np.uint16),
        slots=np.empty(_SLOTS, np.uint16),
        missed=np.empty(rows, np.uint32),
        reaching=np.empty(rows, np.int64),
        weight=np.empty(rows),
        table=np.empty((lines, rows)),
    )


@in_place
def add_leaf(
    nodes: Nodes,
    shape: Shape,
    layout: Layout,
    leaves: Leaves,
    leaf: int,
    room: Room,
    targets: Ints,
    values: Floats,
) -> None:
    """Adds the leaf's values for the patterns in `room.met` to `values[targets[line]]`.

    The lines are those of `layout`. Every row meets a line that is not on the leaf's path.
    """
    lines, size, words = len(targets), values.shape[1], len(leaves.members)
    room.share[:lines], room.missing[:, :lines] = 1.0, 0
    node = leaf
    while shape.parent[node] >= 0:
        split = shape.parent[node]
        line, flip = layout.line_of_column[nodes.column[split]], -int(nodes.left[split] == node)
        room.share[line] *= nodes.cover[node] / nodes.cover[split] if nodes.cover[split] > 0 else 0
        for word in range(words):
            room.missing[word, line] |= leaves.directions[split, word] ^ flip
        node = split
    amount = leaves.amount[leaf]
    if not words:
        if size == 1:  # Given a constant, the compiler makes a copy that has no loops over rows.
            _add_by_covers(leaves, amount, room, targets, values, 1)
        else:
            _add_by_covers(leaves, amount, room, targets, values, size)
        return
    _against_background(leaves, amount, room, lines, _distinct(room, lines, size))
    for line in range(lines):
        table, out = room.table[line], values[targets[line]]
        for r in range(size):
            out[r] += table[room.numbers[r]]


@in_place
def _add_by_covers(
    leaves: Leaves, amount: float, room: Room, targets: Ints, values: Floats, size: int
) -> None:
    """Adds the path-dependent values.

    A line's factor is `met` where it is in the coalition and `share` where it is not. The Shapley
    value of a product is the integral of its derivative along the diagonal, here of a polynomial.
    The points are taken two at a time, which halves the passes over the rows.
    """
    order, share, at_t, at_u = (len(targets) + 1) // 2, room.share, room.weight, room.table[0]
    for q in range(0, order, 2):
        t, u = leaves.points[order, q], leaves.points[order, q + 1]
        at_t[:size] = amount * leaves.masses[order, q]
        at_u[:size] = amount * leaves.masses[order, q + 1]
        for line in range(len(targets)):
            meets, out_t, out_u = room.met[line], share[line] * (1 - t), share[line] * (1 - u)
            for r in range(size):
                at_t[r] *= out_t + t if meets[r] else out_t
                at_u[r] *= out_u + u if meets[r] else out_u
        missed_t, missed_u = -1 / (1 - t), -1 / (1 - u)
        for line in range(len(targets)):
            meets, out, z = room.met[line], values[targets[line]], share[line]
            held_t, held_u = (1 - z) / (z * (1 - t) + t), (1 - z) / (z * (1 - u) + u)
            for r in range(size):
                by_t, by_u = (held_t, held_u) if meets[r] else (missed_t, missed_u)
                out[r] += at_t[r] * by_t + at_u[r] * by_u


@in_place
def _distinct(room: Room, lines: int, size: int) -> int:
    """Numbers the rows' patterns, leaves one of each in `room.met`, and returns how many there are.

    A pattern may get a second number, which costs only time: where another has taken its slot, or
    where it is too long for a key.
    """
    keys, numbers, count = room.keys, room.numbers, 0
    if lines > _KEY_BITS or size == 1:
        for r in range(size):
            numbers[r] = r
        return size
    keys[:size] = 0
    for line in range(lines):
        meets, bit = room.met[line], np.uint32(1 << line)
        for r in range(size):
            keys[r] |= bit if meets[r] else np.uint32(0)
    for r in range(size):
        key = keys[r]
        slot = np.uint16(key + (key >> 16) * 40503)
        number = room.slots[slot]
        if number >= count or keys[number] != key:
            number = np.uint16(count)
            room.slots[slot], keys[number], count = number, key, count + 1
        numbers[r] = number
    for line in range(lines):
        meets, bit = room.met[line], np.uint32(1 << line)
        for p in range(count):
            meets[p] = keys[p] & bit != 0
    return count


@in_place
def _against_background(leaves: Leaves, amount: float, room: Room, lines: int, size: int) -> None:
    """Fills `room.table` with the interventional values of the first `size` patterns."""
    missed, reaching, weight, by_count = room.missed, room.reaching, room.weight, room.by_count
    missed[:size] = lines
    for line in range(lines):
        meets, out = room.met[line], room.table[line]
        for p in range(size):
            missed[p] -= meets[p]
            out[p] = 0
    in_leaf = 0
    for word, members in enumerate(leaves.members):
        missing = room.missing[word]
        by_count[0], reaching[:size] = members, members
        for line in range(lines):
            meets, away = room.met[line], missing[line]
            by_count[line + 1] = 0
            for n in range(line + 1, 0, -1):
                by_count[n] = by_count[n] & ~away | by_count[n - 1] & away
            by_count[0] &= ~away
            for p in range(size):
                reaching[p] &= -1 if meets[p] else ~away
        in_leaf += count_bits(by_count[0])
        wanted = 0
        for p in range(size):
            wanted |= reaching[p]
        # A line gains from each background row that misses it, and meets all that the row misses.
        for n in range(1, lines + 1):
            if by_count[n] & wanted == 0:
                continue
            gain = leaves.gain[n]
            for p in range(size):
                weight[p] = gain[missed[p]]
            for line in range(lines):
                theirs, out = by_count[n] & wanted & missing[line], room.table[line]
                for p in range(size if theirs else 0):
                    out[p] += weight[p] * np.int32(count_bits(reaching[p] & theirs))
    # The lines that the row misses lose equally, so much that the values add up.
    weight[:size] = in_leaf
    for line in range(lines):
        out = room.table[line]
        for p in range(size):
            weight[p] += out[p]
    for p in range(size):
        weight[p] /= -np.int32(max(missed[p], 1))
    for line in range(lines):
        meets, out = room.met[line], room.table[line]
        for p in range(size):
            out[p] = amount * (out[p] if meets[p] else weight[p])
