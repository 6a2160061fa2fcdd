"""Counts what the runs that did not match chose instead.

`missed` is (row, run), true for those runs. Results are flat arrays, ordered by row and then from
the commonest down.
"""

from typing import NamedTuple

import numpy as np

from woe_lib.stats.matching import needed
from woe_lib.stats.selection import NO_FEATURE, count
from woe_lib.stats.types import Bools, Floats, Ints, Match, Sets


class Rivals(NamedTuple):
    """Lists the rival sets, each with its row and the number of runs that chose it."""

    rows: Ints
    sets: Sets
    runs: Ints


class Swaps(NamedTuple):
    """Lists swaps of features by position.

    One side is `NO_FEATURE` if a set only grew or shrank.
    """

    rows: Ints
    dropped: Ints
    added: Ints
    runs: Ints


def rival_sets(selected: Sets, missed: Bools, most: int) -> Rivals:
    """Returns each row's commonest sets among the runs that missed. With ranks, order matters."""
    rows, sets = np.nonzero(missed)[0], selected[missed]
    # Big-endian, so that sorting the bytes sorts by row.
    row_bytes = rows.astype(">u4").view(np.uint8).reshape(-1, 4)
    set_bytes = np.packbits(~sets, axis=1) if sets.dtype == bool else sets.astype(">u2", order="C")
    keys = np.ascontiguousarray(np.hstack([row_bytes, set_bytes.view(np.uint8)]))
    _, first, runs = np.unique(
        keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_counts=True
    )
    kept = _commonest(rows[first], runs, most)
    return Rivals(rows[first[kept]], sets[first[kept]], runs[kept])


def swaps(
    shares: Floats,
    selected: Sets,
    reference: Sets,
    missed: Bools,
    match: Match,
    most: int,
    at_least: int = 1,
) -> Swaps:
    """Returns each row's commonest pairs of a reference feature left out and its replacement.

    Within a run they are paired outward from the cut: the strongest feature left out with the
    weakest outsider selected, and so on. Under `excludes`, `added` is the prohibited feature.
    Given ranks, a run with the right set in the wrong order counts the first place that differs.
    """
    rows, sets, width = np.nonzero(missed)[0], selected[missed], selected.shape[2]
    wanted = reference[rows]
    if sets.dtype != bool:
        left_out, let_in = _out_of_place(sets, wanted)
    elif match == "excludes":
        left_out, let_in = np.zeros_like(sets), sets & wanted
    else:
        left_out, let_in = wanted & ~sets, sets & ~wanted
    order = np.argsort(-shares[missed], axis=1, kind="stable")
    places = int(max(count(left_out).max(initial=0), count(let_in).max(initial=0)))
    dropped = _line_up(left_out, order, places)
    added = _line_up(let_in, order[:, ::-1], places)

    # Only what broke the match counts: `contains`, for one, allows any number of outsiders.
    at_fault = np.zeros(dropped.shape, dtype=np.bool_)
    if match in ("exact", "covers", "contains", "any"):
        at_fault |= dropped != NO_FEATURE
    if match in ("exact", "covers", "within", "excludes"):
        at_fault |= added != NO_FEATURE
    if match == "any":
        lacking = needed(count(wanted), at_least) - count(sets & wanted)
        at_fault &= np.arange(places) < lacking[:, None]

    shape = (len(selected), width + 1, width + 1)
    triples = (rows[np.nonzero(at_fault)[0]], dropped[at_fault] + 1, added[at_fault] + 1)
    keys, runs = np.unique(np.ravel_multi_index(triples, shape), return_counts=True)
    row, out, into = np.unravel_index(keys, shape)
    kept = _commonest(row, runs, most)
    return Swaps(row[kept], out[kept] - 1, into[kept] - 1, runs[kept])


def _out_of_place(ranks: Ints, wanted: Ints) -> tuple[Bools, Bools]:
    left_out, let_in = (wanted > 0) & (ranks == 0), (ranks > 0) & (wanted == 0)
    same_set = ~(left_out | let_in).any(axis=1, keepdims=True)
    first = np.where(ranks != wanted, wanted, ranks.shape[1] + 1).min(axis=1, keepdims=True)
    return np.where(same_set, wanted == first, left_out), np.where(same_set, ranks == first, let_in)


def _line_up(mask: Bools, order: Ints, places: int) -> Ints:
    """Returns each line's true features in its `order`, padded to (line, places)."""
    ordered = np.take_along_axis(mask, order, axis=1)
    lined = np.full((len(mask), places), NO_FEATURE)
    lined[np.arange(places) < count(mask)[:, None]] = order[ordered]
    return lined


def _commonest(rows: Ints, runs: Ints, most: int) -> Ints:
    """Returns the positions of the `most` largest counts of each row. `rows` is sorted."""
    order = np.lexsort((-runs, rows))
    kept: Ints = order[np.arange(len(rows)) - np.searchsorted(rows, rows) < most]
    return kept
