"""LIME's per-row fit, from weighted sums instead of samples.

Inputs and outputs are measured from the explained row. That row is lime's first sample, with
weight 1, and at the origin it adds to no sum but the total weight.
"""

from typing import Any

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.compiled import compiled

# Features are packed five to a pattern. Two patterns index a table that stays in the L1 cache.
_BITS = 5
_PATTERNS = 1 << _BITS


@compiled
def fit_binned(
    samples: Any,
    sample_outputs: Floats,
    rows: Any,
    outputs: Ints,
    predictions: Floats,
    weight_by_count: Floats,
    kept: int,
) -> Floats:
    """(row, feature): lime's weights. `samples` (feature, sample) and `rows` hold bins.

    The design is 0/1, so its Gram matrix is a sum of weights over patterns of differing bins.
    One pass per pair of patterns replaces 25 passes per pair of features.
    """
    features, size = samples.shape
    packs = 2 * ((features + 2 * _BITS - 1) // (2 * _BITS))
    patterns = np.empty((packs, size), np.uint8)
    counts = np.empty(size, np.uint16)
    weights, weighted = np.empty(size), np.empty(size)
    table, index = np.empty((_PATTERNS, _PATTERNS)), np.empty(size, np.uint16)
    gram, moments = np.empty((packs * _BITS, packs * _BITS)), np.empty(packs * _BITS)
    sums, own = np.empty(features), np.ones(features)
    fitted = np.empty(rows.shape)
    for i in range(len(rows)):
        _mark_differences(samples, rows[i], patterns, counts)
        observed, predicted = sample_outputs[outputs[i]], predictions[i]
        for s in range(size):
            weights[s] = weight_by_count[counts[s]]
            weighted[s] = weights[s] * (observed[s] - predicted)
        total = total_change = 0.0
        for a in range(packs):
            for b in range(a + 1, packs):
                for s in range(size):
                    index[s] = patterns[a, s] * _PATTERNS + patterns[b, s]
                _tally(index, weights, table)
                _between(table, gram, a * _BITS, b * _BITS)
                if a % 2 == 0 and b == a + 1:
                    total = _within(table, gram, a * _BITS)
                    _tally(index, weighted, table)
                    total_change = _by_feature(table, moments, a * _BITS)
        # lime's columns are 1 for the same bin: measured from the row, a difference is -1.
        for j in range(features):
            sums[j], moments[j] = -gram[j, j], -moments[j]
        weights_of_row = select_and_fit(gram, sums, moments, total_change, total, own, kept)
        for j in range(features):
            fitted[i, j] = weights_of_row[j]
    return fitted


@compiled
def _mark_differences(samples: Any, row: Any, patterns: Any, counts: Any) -> None:
    patterns.fill(0)
    counts.fill(0)
    for j in range(len(row)):
        pattern, column = patterns[j // _BITS], samples[j]
        own, bit = row[j], np.uint8(1 << (j % _BITS))
        for s in range(len(counts)):
            differs = column[s] != own
            pattern[s] |= bit if differs else np.uint8(0)
            counts[s] += differs


@compiled
def _tally(index: Any, amounts: Floats, table: Floats) -> None:
    cells = table.reshape(-1)
    cells.fill(0.0)
    for s in range(len(index)):
        cells[index[s]] += amounts[s]


@compiled
def _between(table: Floats, gram: Floats, first: int, second: int) -> None:
    """Fill the Gram entries that pair a feature of one pattern with a feature of the other."""
    having = np.zeros((_BITS, _PATTERNS))
    for j in range(_BITS):
        for p in range(_PATTERNS):
            if p >> j & 1:
                for q in range(_PATTERNS):
                    having[j, q] += table[p, q]
        for k in range(_BITS):
            gram[first + j, second + k] = gram[second + k, first + j] = _sum(having[j], 1 << k)


@compiled
def _within(table: Floats, gram: Floats, first: int) -> float:
    """Fill the Gram entries inside each of two neighbouring patterns. Returns the total."""
    margins = _margins(table)
    for side in range(2):
        start = first + side * _BITS
        for j in range(_BITS):
            for k in range(j + 1):
                both = _sum(margins[side], 1 << j | 1 << k)
                gram[start + j, start + k] = gram[start + k, start + j] = both
    return _sum(margins[0], np.int64(0))


@compiled
def _by_feature(table: Floats, totals: Floats, first: int) -> float:
    """Fill each feature's total in two neighbouring patterns. Returns the total of all."""
    margins = _margins(table)
    for j in range(2 * _BITS):
        totals[first + j] = _sum(margins[j // _BITS], 1 << (j % _BITS))
    return _sum(margins[0], np.int64(0))


@compiled
def _margins(table: Floats) -> Floats:
    margins = np.zeros((2, _PATTERNS))
    for p in range(_PATTERNS):
        for q in range(_PATTERNS):
            margins[0, p] += table[p, q]
            margins[1, q] += table[p, q]
    return margins


@compiled
def _sum(by_pattern: Floats, bits: Any) -> float:
    """The sum over the patterns that have all of `bits`."""
    total, pattern = 0.0, bits
    while pattern < _PATTERNS:
        total += by_pattern[pattern]
        pattern = (pattern + 1) | bits
    return total


@compiled
def select_and_fit(
    gram: Floats,
    sums: Floats,
    moments: Floats,
    total_change: float,
    total_weight: float,
    own: Floats,
    kept: int,
) -> Floats:
    """(feature,): lime's "auto" selection of `kept` features, then its ridge fit with alpha 1.

    With weights w, inputs x and outputs y, the arguments are the sums of w x x', w x, w x y, w y
    and w over the samples. `own` is the explained row as lime scales it.
    """
    features = len(sums)
    covariance, target = np.empty((features, features)), np.empty(features)
    for j in range(features):
        mean = sums[j] / (total_weight + 1.0)
        target[j] = moments[j] - mean * total_change
        for k in range(features):
            covariance[j, k] = gram[j, k] - mean * sums[k]
    chosen = np.ones(features, np.bool_)
    if kept < features and kept <= 6:
        chosen = _forward_selection(covariance, target, kept)
    elif kept < features:
        trial = _ridge(covariance, target, chosen, 0.01)
        for j in range(features):
            size, ahead = abs(trial[j] * own[j]), 0
            for k in range(features):
                other = abs(trial[k] * own[k])
                ahead += other > size or (other == size and k < j)
            chosen[j] = ahead < kept
    return _ridge(covariance, target, chosen, 1.0)


@compiled
def _forward_selection(covariance: Floats, target: Floats, kept: int) -> Any:
    """Add, one at a time, the feature that most reduces the least-squares error."""
    features = len(target)
    left, unexplained = covariance.copy(), target.copy()
    chosen = np.zeros(features, np.bool_)
    for _ in range(kept):
        best, best_gain = 0, -1.0
        for j in range(features):
            independent = left[j, j] > 1e-12 * covariance[j, j]
            gain = unexplained[j] ** 2 / left[j, j] if independent else 0.0
            # As in lime, the first of equal features wins. Rounding must not break the tie.
            if not chosen[j] and gain > best_gain * (1 + 1e-12):
                best, best_gain = j, gain
        chosen[best] = True
        if best_gain > 0:
            pivot, reached = left[best].copy(), unexplained[best]
            for j in range(features):
                unexplained[j] -= pivot[j] / pivot[best] * reached
                for k in range(features):
                    left[j, k] -= pivot[j] / pivot[best] * pivot[k]
    return chosen


@compiled
def _ridge(covariance: Floats, target: Floats, chosen: Any, alpha: float) -> Floats:
    """Solve (covariance + alpha I) b = target on the chosen features. The others get 0."""
    at, size = np.empty(len(target), np.int64), 0
    for j in range(len(target)):
        at[size] = j
        size += chosen[j]
    # Cholesky, with the target as one more line so that forward substitution comes with it.
    lower = np.empty((size + 1, size))
    for j in range(size + 1):
        for k in range(min(j + 1, size)):
            rest = covariance[at[j], at[k]] if j < size else target[at[k]]
            for m in range(k):
                rest -= lower[j, m] * lower[k, m]
            lower[j, k] = np.sqrt(rest + alpha) if j == k else rest / lower[k, k]
    solution = np.zeros(len(target))
    for j in range(size - 1, -1, -1):
        rest = lower[size, j]
        for k in range(j + 1, size):
            rest -= lower[k, j] * solution[at[k]]
        solution[at[j]] = rest / lower[j, j]
    return solution
