"""Walks one row and its background down the trees together.

Where the row and a background row part ways, the mixed row follows one or the other according to
whether the split's feature is in the coalition. Each leaf that can be reached so gives a term:
"with these players in and those out, add this amount".
"""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import compiled, count_bits
from woe_lib.models.trees.ensemble import Nodes


@compiled
def background_directions(nodes: Nodes, background: Floats) -> Ints:
    """Returns (node,) integers whose bit b is set where background row b goes left.

    It takes at most 64 rows.
    """
    directions = np.zeros(len(nodes.left), np.int64)
    for member in range(len(background)):
        left = row_directions(nodes, background[member])
        for node in range(len(directions)):
            directions[node] |= np.int64(left[node]) << member
    return directions


@compiled
def row_directions(nodes: Nodes, row: Floats) -> Any:
    """Returns a (node,) mask that is true where the row goes left."""
    left = np.zeros(len(nodes.left), np.bool_)
    for node in range(len(left)):
        if nodes.left[node] < 0:
            continue
        value = row[nodes.column[node]]
        if np.isnan(value) or (nodes.zero_is_missing[node] and value == 0):
            left[node] = nodes.missing_left[node]
        elif nodes.category_count[node] == 0:
            left[node] = value <= nodes.threshold[node]
        elif 0 <= value < nodes.category_count[node]:
            left[node] = nodes.category_left[nodes.category_start[node] + int(value)]
        else:
            left[node] = nodes.unknown_left[node]
    return left


@compiled
def walk(
    nodes: Nodes,
    slots: Ints,
    row_left: Any,
    directions: Ints,
    members: Any,
    player_of: Ints,
    players: int,
) -> tuple[Ints, Floats]:
    """Returns one margin's terms, summed over the background rows whose bits are in `members`.

    `slots` gives each tree's column of `nodes.value`, and a tree with none there is skipped.
    Returns conditions (term, 2 * word), the bits of the players that must be in followed by those
    that must be out, and amounts (term,). No two terms have the same condition.
    """
    words = (players + 63) // 64
    conditions, amounts, count = np.empty((1024, 2 * words), np.int64), np.empty(1024), 0
    # A line of the stack is a node, the background rows that reach it, and their condition.
    stack = np.empty((64, 2 + 2 * words), np.int64)
    for tree in range(len(slots)):
        if not 0 <= slots[tree] < nodes.value.shape[1]:
            continue
        stack[0].fill(0)
        stack[0, 0], stack[0, 1], top = nodes.roots[tree], members, 0
        while top >= 0:
            node, here = stack[top, 0], stack[top, 1]
            if nodes.left[node] < 0:
                amount = nodes.value[node, slots[tree]]
                if amount != 0:
                    if count == len(amounts):
                        conditions = np.concatenate((conditions, conditions))
                        amounts = np.concatenate((amounts, amounts))
                    for w in range(2 * words):
                        conditions[count, w] = stack[top, 2 + w]
                    amounts[count] = amount * count_bits(here)
                    count += 1
                top -= 1
                continue
            near, far, with_row = nodes.left[node], nodes.right[node], directions[node]
            if not row_left[node]:
                near, far, with_row = far, near, ~with_row
            player = player_of[nodes.column[node]]
            word, bit = 2 + max(player, 0) // 64, 1 << (player & 63)
            along, apart = here & with_row, here & ~with_row
            if apart == 0 or (player >= 0 and stack[top, word] & bit):
                stack[top, 0] = near
                continue
            if top + 3 >= len(stack):
                stack = np.concatenate((stack, stack))
            undecided = player >= 0 and not stack[top, word + words] & bit
            parent = top
            for branch in range(2):
                reaching = along if branch == 0 else apart if undecided else 0
                if reaching:
                    top += 1
                    for w in range(2, 2 + 2 * words):
                        stack[top, w] = stack[parent, w]
                    stack[top, 0], stack[top, 1] = near, reaching
                    stack[top, word] |= bit * branch
            stack[parent, 0], stack[parent, 1] = far, apart
            if undecided:
                stack[parent, word + words] |= bit
    count = _merge(conditions, amounts, count)
    return conditions[:count], amounts[:count]


@compiled
def _merge(conditions: Ints, amounts: Floats, count: int) -> int:
    """Add up equal conditions in place, through a hash table. Returns how many are left."""
    size = 2
    while size < 2 * count:
        size *= 2
    table, kept, width = np.zeros(size, np.int32), 0, conditions.shape[1]
    for term in range(count):
        slot = 0
        for w in range(width):
            slot = (slot ^ conditions[term, w]) * 0x2545F4914F6CDD1D
            slot ^= slot >> 32
        while True:
            slot &= size - 1
            held = table[slot] - 1
            if held < 0:
                for w in range(width):
                    conditions[kept, w] = conditions[term, w]
                amounts[kept] = amounts[term]
                kept += 1
                table[slot] = kept
                break
            equal = True
            for w in range(width):
                equal &= conditions[held, w] == conditions[term, w]
            if equal:
                amounts[held] += amounts[term]
                break
            slot += 1
    return kept
