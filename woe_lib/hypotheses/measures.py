"""Computes the per-row measures of a block that depend on no hypothesis."""

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.hypotheses.groups import Grouping
from woe_lib.run_array import RunArray
from woe_lib.stats.disagreement import MEASURES, agreement_measures
from woe_lib.stats.selection import to_shares

MOST_PAIRS = 10


def mean_attributions(observed: RunArray, grouping: Grouping) -> tuple[Floats, Floats]:
    """Returns each row's mean absolute shares and mean signed attributions, as (row, feature)."""
    shares, signed = np.empty((2, len(observed), len(grouping.features)))
    for rows, part in observed.by_count():
        grouped = grouping.apply(part.values)
        shares[rows] = to_shares(grouped, "absolute", part.predictions).mean(axis=1)
        signed[rows] = grouped.mean(axis=1)
    return shares, signed


def disagreement_block(
    first: Floats,
    second: Floats | None,
    grouping: Grouping,
    top_k: int,
    *,
    first_predictions: Floats | None = None,
    second_predictions: Floats | None = None,
) -> dict[str, Floats]:
    """Returns each of `MEASURES` per row, between two explainers' values (row, run, column).

    With `second` None, the explainer is compared with itself. Either way single runs are compared,
    each with the next, so that the two figures can stand side by side and no pair shares a seed.
    A value is the mean over up to `MOST_PAIRS` pairs, and NaN where none is defined.
    """
    if second is None:
        if first.shape[1] < 2:
            return {name: np.full(len(first), np.nan) for name in MEASURES}
        second, second_predictions = first, first_predictions
    pairs = np.arange(min(max(first.shape[1], second.shape[1]), MOST_PAIRS))
    measures = agreement_measures(
        _signed_shares(first[:, pairs % first.shape[1]], grouping, first_predictions),
        _signed_shares(second[:, (pairs + 1) % second.shape[1]], grouping, second_predictions),
        top_k,
    )
    return {name: _mean_of_defined(measure) for name, measure in measures.items()}


def _signed_shares(values: Floats, grouping: Grouping, predictions: Floats | None) -> Floats:
    grouped = grouping.apply(values)
    signed: Floats = np.copysign(to_shares(grouped, "absolute", predictions), grouped)
    return signed


def _mean_of_defined(measure: Floats) -> Floats:
    defined = np.isfinite(measure).sum(axis=1)
    mean: Floats = np.nansum(measure, axis=1) / np.where(defined > 0, defined, np.nan)
    return mean
