"""Measures how far two explanations agree, as Krishna et al. do."""

import numpy as np

from woe_lib.stats.selection import count
from woe_lib.stats.types import Floats, Ints

MEASURES = ("feature_agreement", "rank_agreement", "sign_agreement", "rank_correlation")


def agreement_measures(first: Floats, second: Floats, top_k: int) -> dict[str, Floats]:
    """Returns each of `MEASURES` as (...) for signed shares (..., feature), or NaN if undefined.

    The first three are the shares of the top k that are in both, in both at the same rank, and in
    both with the same sign. A zero is never in the top k, so they are out of the longer of the two
    sets. The last is Spearman's correlation of the sizes of all features.
    """
    # Rounding makes ties of shares that differ only by rounding error.
    size, other_size = np.abs(first).round(12), np.abs(second).round(12)
    place, other_place = _places(size), _places(other_size)
    top, other_top = (place < top_k) & (size > 0), (other_place < top_k) & (other_size > 0)
    both = top & other_top
    longer = np.maximum(count(top), count(other_top))
    out_of = np.where(longer > 0, longer, np.nan)
    return {
        "feature_agreement": count(both) / out_of,
        "rank_agreement": count(both & (place == other_place)) / out_of,
        "sign_agreement": count(both & ((first > 0) == (second > 0))) / out_of,
        "rank_correlation": _spearman(size, other_size),
    }


def _places(sizes: Floats) -> Ints:
    return np.argsort(-sizes, axis=-1, kind="stable").argsort(axis=-1)


def _spearman(first: Floats, second: Floats) -> Floats:
    from scipy.stats import rankdata

    one, other = rankdata([first, second], axis=-1) - (first.shape[-1] + 1) / 2
    scale = np.sqrt((one**2).sum(axis=-1) * (other**2).sum(axis=-1))
    correlation: Floats = (one * other).sum(axis=-1) / np.where(scale > 0, scale, np.nan)
    return correlation
