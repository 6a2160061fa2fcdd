"""Two ways to sum, for each coalition, the terms that hold for it. See `tree_walk` for terms."""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import compiled
from woe_lib.explainers.engines.tree_walk import count_bits


@compiled
def subset_sum_cost(conditions: Ints, players: int) -> float:
    """The cost of `add_by_subset_sums`, in units of one table lookup."""
    cost = 0.6 * players * 2.0**players
    for term in range(len(conditions)):
        cost += 4 * 2.0 ** count_bits(conditions[term, 1])
    return cost


@compiled
def add_by_subset_sums(
    conditions: Ints, amounts: Floats, coalitions: Ints, players: int, values: Floats
) -> None:
    """Tabulate all 2^players coalitions. Suits many terms on few players."""
    table = np.zeros(1 << players)
    for term in range(len(amounts)):
        # "j is out" is 1 - "j is in": multiply out into terms that only ask for players in.
        inside, outside = conditions[term, 0], conditions[term, 1]
        subset = outside
        while True:
            table[inside | subset] += (1 - 2 * (count_bits(subset) & 1)) * amounts[term]
            if subset == 0:
                break
            subset = (subset - 1) & outside
    for player in range(players):
        half = 1 << player
        if half < 16:
            for i in range(len(table) // 2):
                without = np.uint64((i >> player << (player + 1)) | (i & (half - 1)))
                table[without + np.uint64(half)] += table[without]
            continue
        for start in range(0, len(table), 2 * half):
            low, high = table[start : start + half], table[start + half : start + 2 * half]
            for i in range(half):
                high[i] += low[i]
    for c in range(len(values)):
        values[c] += table[coalitions[c]]


@compiled
def add_by_lookup(conditions: Ints, amounts: Floats, packed: Any, values: Floats) -> None:
    """Test 64 terms at a time against the given coalitions only. Suits any number of players.

    For each byte of a coalition, a table gives the terms that it allows. For each byte of the
    terms that all bytes allow, another table gives the sum of their amounts.
    """
    words, width = conditions.shape[1] // 2, packed.shape[1]
    needed = np.empty((2, 64 * words), np.int64)
    allowed, sums = np.empty((width, 256), np.int64), np.empty((8, 256))
    for start in range(0, len(amounts), 64):
        size = min(64, len(amounts) - start)
        needed.fill(0)
        for term in range(size):
            for w in range(2 * words):
                bits = conditions[start + term, w]
                while bits:
                    player = 64 * (w % words) + count_bits((bits & -bits) - 1)
                    needed[w // words, player] |= 1 << term
                    bits &= bits - 1
        for byte in range(width):
            allowed[byte, 0] = -1
            for bit in range(8):
                for low in range(1 << bit):
                    so_far = allowed[byte, low]
                    allowed[byte, low] = so_far & ~needed[0, 8 * byte + bit]
                    allowed[byte, low | 1 << bit] = so_far & ~needed[1, 8 * byte + bit]
        for byte in range(8):
            sums[byte, 0] = 0.0
            for bit in range(8):
                term = 8 * byte + bit
                amount = amounts[start + term] if term < size else 0.0
                for low in range(1 << bit):
                    sums[byte, low | 1 << bit] = sums[byte, low] + amount
        for c in range(len(values)):
            held = -1
            for byte in range(width):
                held &= allowed[byte, packed[c, byte]]
            total = 0.0
            for byte in range(8):
                total += sums[byte, (held >> 8 * byte) & 255]
            values[c] += total
