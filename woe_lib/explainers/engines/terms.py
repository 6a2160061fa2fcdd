"""Sums, for each coalition, the terms that hold for it. `tree_walk` defines terms.

Most terms ask about the same few features. So the features that hold the most terms are picked,
and all their coalitions are tabulated by subset sums, for as long as a table pays for itself.
"""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.coalitions import Coalitions
from woe_lib.explainers.engines.compiled import compiled, count_bits

# A table's line holds every coalition of this many players, and is added as one vector.
_LINE_PLAYERS = 7
_MANY_TERMS = 5000
_CHUNK = 1024


def sum_terms(conditions: Ints, amounts: Floats, coalitions: Coalitions, start: float) -> Floats:
    """Returns `start` plus the terms that hold for each coalition, as (coalition,)."""
    values, players = np.full(len(coalitions), start), coalitions.players
    if players < 64:
        most = 16 if len(amounts) > _MANY_TERMS else 15  # A larger table falls out of the cache.
        size = min(players, most, len(coalitions).bit_length() + 1)
        rest = _add_by_tables(conditions, amounts, coalitions.halves, players, size, values)
        conditions, amounts = conditions[rest], amounts[rest]
    if len(amounts):
        _add_by_lookup(conditions, amounts, coalitions.packed, values)
    return values


@compiled
def _add_by_tables(
    conditions: Ints, amounts: Floats, halves: Any, players: int, size: int, values: Floats
) -> Ints:
    """Add terms a table at a time, each for all the terms that lie within `size` players.

    Stops when a table no longer pays for itself, and returns the terms that are left.
    """
    # Costs are in nanoseconds, roughly.
    by_lookup = (len(values) + 400) * (8 + players / 8) / 130
    asked = conditions[:, 0] | conditions[:, 1]
    left = np.zeros((len(amounts) + 63) // 64, np.int64)
    uses = np.zeros((players, len(left)), np.int64)
    for term in range(len(amounts)):
        left[term >> 6] |= 1 << (term & 63)
        bits = asked[term]
        while bits:
            uses[_lowest(bits), term >> 6] |= 1 << (term & 63)
            bits &= bits - 1
    table = np.empty(1 << max(size, _LINE_PLAYERS))
    while True:
        within, chosen = _most_within(uses, left, size)
        terms = _members(within)
        cost = 1.1 * len(values) + 1.2 * 2.0 ** count_bits(chosen) + 4 * players * len(left)
        # The last terms cost a lookup of 64 however few they are.
        saved = max(len(terms), 64) if (within == left).all() else len(terms)
        if len(terms) == 0 or saved * by_lookup < cost:
            return _members(left)
        runs = _runs(chosen)
        _tabulate(conditions, amounts, terms, runs, count_bits(chosen), table)
        _add_from_table(table, runs, halves, values)
        left &= ~within


@compiled
def _most_within(uses: Ints, terms: Ints, size: int) -> tuple[Ints, int]:
    """Drop the least used player until `size` are left. Returns the terms and players kept."""
    within, chosen = terms.copy(), (1 << len(uses)) - 1
    words = np.flatnonzero(within)
    while True:
        rarest, fewest = -1, 1 << 62
        for player in range(len(uses)):
            if chosen >> player & 1:
                count = 0
                for word in words:
                    count += count_bits(uses[player, word] & within[word])
                if count == 0:
                    chosen ^= 1 << player
                elif count < fewest:
                    rarest, fewest = player, count
        if count_bits(chosen) <= size:
            return within, chosen
        chosen ^= 1 << rarest
        kept = 0
        for word in words:
            within[word] &= ~uses[rarest, word]
            words[kept] = word
            kept += within[word] != 0
        words = words[:kept]


@compiled
def _runs(chosen: int) -> Ints:
    """Returns (run, 2): each run of adjacent bits in `chosen`, and the shift that packs it down."""
    runs, count, placed = np.empty((33, 2), np.int64), 0, 0
    while chosen:
        run = chosen & ~(chosen + (chosen & -chosen))
        run = run & 0xFFFFFFFF or run  # None spans both halves of a coalition.
        runs[count, 0], runs[count, 1] = run, _lowest(run) - placed
        chosen, count, placed = chosen ^ run, count + 1, placed + count_bits(run)
    return runs[:count]


@compiled
def _tabulate(
    conditions: Ints, amounts: Floats, terms: Ints, runs: Ints, players: int, table: Floats
) -> None:
    """Fills `table` with the sum of `terms` for every coalition of the players in `runs`."""
    width, upper = 1 << _LINE_PLAYERS, max(players - _LINE_PLAYERS, 0)
    lines = table[: width << upper].reshape((1 << upper, width))
    for i in range(width << upper):
        table[i] = 0.0
    filled, holds = np.zeros(len(lines), np.bool_), np.empty(width)
    for term in terms:
        inside = outside = 0
        for run in range(len(runs)):
            inside |= (conditions[term, 0] & runs[run, 0]) >> runs[run, 1]
            outside |= (conditions[term, 1] & runs[run, 0]) >> runs[run, 1]
        asked, wanted = (inside | outside) & (width - 1), inside & (width - 1)
        amount = amounts[term]
        for i in range(width):
            holds[i] = amount if i & asked == wanted else 0.0
        # "j is out" is 1 - "j is in": multiply out into terms that only ask for players in.
        inside, outside = inside >> _LINE_PLAYERS, outside >> _LINE_PLAYERS
        subset = outside
        while True:
            line, sign = np.uint64(inside | subset), 1.0 - 2 * (count_bits(subset) & 1)
            filled[line] = True
            for i in range(width):
                lines[line, i] += sign * holds[i]
            if subset == 0:
                break
            subset = (subset - 1) & outside
    for player in range(upper):
        for without in range(len(lines)):
            if filled[without] and not without >> player & 1:
                filled[without | 1 << player] = True
                low, high = np.uint64(without), np.uint64(without | 1 << player)
                for i in range(width):
                    lines[high, i] += lines[low, i]


@compiled
def _add_from_table(table: Floats, runs: Ints, halves: Any, values: Floats) -> None:
    at = np.empty(_CHUNK, np.uint32)
    for start in range(0, len(values), _CHUNK):
        out = values[start : start + _CHUNK]
        for c in range(len(out)):
            at[c] = 0
        for run in range(len(runs)):
            half = _lowest(runs[run, 0]) >> 5
            numbers, bits = halves[half, start : start + _CHUNK], runs[run, 0] >> 32 * half
            # A turn within 32 bits, which the processor does for eight coalitions at once.
            mask, turn = np.uint32(bits), np.uint32(runs[run, 1] & 31)
            back = np.uint32(32 - turn & 31)
            for c in range(len(out)):
                held = np.uint32(numbers[c] & mask)
                at[c] |= np.uint32(held >> (turn & 31)) | np.uint32(held << (back & 31))
        for c in range(len(out)):
            out[c] += table[at[c]]


@compiled
def _members(words: Ints) -> Ints:
    """Returns the positions of the set bits."""
    total = 0
    for bits in words:
        total += count_bits(bits)
    members, count = np.empty(total, np.int64), 0
    for word in range(len(words)):
        bits = words[word]
        while bits:
            members[count] = 64 * word + _lowest(bits)
            bits, count = bits & (bits - 1), count + 1
    return members


@compiled
def _lowest(bits: int) -> int:
    return count_bits((bits & -bits) - 1)


@compiled
def _add_by_lookup(conditions: Ints, amounts: Floats, packed: Any, values: Floats) -> None:
    """Test 64 terms at a time against the given coalitions only. Suits any number of players.

    For each byte of a coalition, a table gives the terms that it allows. For each byte of the
    terms that all bytes allow, another table gives the sum of their amounts.
    """
    words, width = conditions.shape[1] // 2, packed.shape[1]
    needed = np.empty((2, 64 * words), np.int64)
    allowed, sums = np.empty((width, 256), np.int64), np.empty((8, 256))
    held, meeting = np.empty(len(values), np.int64), np.empty(len(values), np.uint32)
    for start in range(0, len(amounts), 64):
        size = min(64, len(amounts) - start)
        needed.fill(0)
        for term in range(size):
            for w in range(2 * words):
                bits = conditions[start + term, w]
                while bits:
                    player = 64 * (w % words) + _lowest(bits)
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
            held[c] = -1
        for byte in range(width):
            for c in range(len(values)):
                held[c] &= allowed[byte, packed[c, byte]]
        # Terms that no table took ask for much, so most coalitions meet none of them.
        count = np.uint64(0)
        for c in range(len(values)):
            meeting[count] = c
            count += np.uint64(held[c] != 0)
        for c in meeting[:count]:
            total = 0.0
            for byte in range(8):
                total += sums[byte, np.uint8(held[c] >> 8 * byte)]
            values[c] += total
