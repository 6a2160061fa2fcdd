"""Reproduces lime's bins, with one more for missing numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from lime.discretize import BaseDiscretizer, DecileDiscretizer, QuartileDiscretizer
from scipy.special import erf, ndtr, ndtri

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.explainers import Misplaced

_LIBRARY = {"quartile": QuartileDiscretizer, "decile": DecileDiscretizer}
# A normal has less than 1e-16 of its mass further out than this.
_TAIL = 8.5


class GapDiscretizer(BaseDiscretizer):  # type: ignore[misc]
    """Bins each column as lime bins its present values, with a last bin for missing values.

    An infinity counts as the column's largest or smallest number. On finite data it draws
    the same numbers as lime's own discretizer.
    """

    def __init__(
        self, training: Floats, categorical: list[int], name: str, generator: np.random.RandomState
    ) -> None:
        self.random_state = generator
        self.columns: dict[int, Any] = {}
        for column in sorted(set(range(training.shape[1])) - set(categorical)):
            values = training[:, column]
            present = values[np.isfinite(values), None]
            self.columns[column] = _LIBRARY[name](present, [], [""], random_state=generator)
        self.names = {j: [*one.names[0], "missing"] for j, one in self.columns.items()}
        self.means = {j: one.means[0] for j, one in self.columns.items()}
        self.lambdas = {j: self._binner(j) for j in self.columns}

    def gap_bin(self, column: int) -> int:
        """Returns the number of the column's bin for missing values."""
        return len(self.means[column])

    def _binner(self, column: int) -> Any:
        one, gap = self.columns[column], self.gap_bin(column)
        present = one.lambdas[0]
        highest = present(one.maxs[0][-1])

        def binner(values: Floats) -> Ints:
            bins = np.where(values == np.inf, highest, present(values))
            return np.where(np.isnan(values), gap, bins)

        return binner

    def finite(self, training: Floats) -> Floats:
        """Returns `training` with infinities clipped to the finite range, as lime requires."""
        bounded = training.copy()
        for j, one in self.columns.items():
            bounded[:, j] = training[:, j].clip(one.mins[0][0], one.maxs[0][-1])
        return bounded

    def get_undiscretize_values(self, feature: int, values: Ints) -> Floats:
        """Draws a number from each of the bins in `values`, or NaN for the missing bin."""
        numbers = np.full(values.shape, np.nan)
        present = values != self.gap_bin(feature)
        numbers[present] = self.columns[feature].get_undiscretize_values(0, values[present])
        return numbers


@dataclass(frozen=True, eq=False)
class Bins:
    """Describes how lime draws a feature: a bin by its share of the training rows, then a value.

    Arrays have a line per bin that holds a training row. A category is a bin.

    binner: from values to codes.
    codes: the discretizer's number for the bin, or the category's code.
    fixed: the one value that the model is sent, unless the bin is `spread`.
    spread: whether the value is a normal of `mean` and `std`, cut to the bin's `low` and `high`.
    """

    binner: Callable[[Floats], Any]
    codes: Ints
    shares: Floats
    fixed: Floats
    spread: Bools
    mean: Floats
    std: Floats
    low: Floats
    high: Floats

    def __len__(self) -> int:
        return len(self.codes)

    def of(self, values: Floats) -> Ints:
        """Returns each value's bin position, or `len(self)` if its bin has no training row."""
        codes = self.binner(values)
        lines = self.codes.searchsorted(codes)
        return np.where(self.codes.take(lines, mode="clip") == codes, lines, len(self))

    def scores(self, lines: Ints) -> tuple[Floats, Floats]:
        """Returns the ends of spread bins, in standard deviations from their means."""
        mean, std = self.mean[lines], self.std[lines]
        low, high = (self.low[lines] - mean) / std, (self.high[lines] - mean) / std
        return low.clip(-_TAIL, _TAIL), high.clip(-_TAIL, _TAIL)

    def value(self, lines: Ints, scores: Floats) -> Floats:
        """Returns the values that the model is sent for draws at these z-scores."""
        drawn = (scores * self.std[lines] + self.mean[lines]).clip(
            self.low[lines], self.high[lines]
        )
        return np.where(self.spread[lines], drawn, self.fixed[lines])

    def below(self, lines: Ints, scores: Floats) -> Floats:
        """Returns the probability of a lower z-score within each of these spread bins."""
        low, high, at = (erf(z / np.sqrt(2)) for z in (*self.scores(lines), scores))
        return np.asarray((at - low) / (high - low))


def draw(features: list[Bins], size: int, generator: np.random.RandomState) -> tuple[Ints, Floats]:
    """Returns the bins and the values of lime's samples after the first, as (feature, sample).

    It takes the same numbers from `generator` as lime does, and in the same order.
    """
    lines = np.empty((len(features), size - 1), dtype=np.int64)
    for j, bins in enumerate(features):
        ends = bins.shares.cumsum()
        lines[j] = (ends / ends[-1]).searchsorted(generator.random_sample(size)[1:], side="right")
    values = np.empty(lines.shape)
    for j, bins in enumerate(features):
        values[j] = bins.fixed[lines[j]]
        spread = bins.spread[lines[j]]
        drawn, (low, high) = lines[j][spread], ndtr(bins.scores(np.arange(len(bins))))
        scores = ndtri(low[drawn] + generator.random_sample(len(drawn)) * (high - low)[drawn])
        values[j][spread] = scores * bins.std[drawn] + bins.mean[drawn]
    return lines, values


def bin_positions(features: list[Bins], rows: Floats) -> Ints:
    """Returns each value's position among its feature's bins, as (row, feature)."""
    return np.stack([bins.of(rows[:, j]) for j, bins in enumerate(features)], axis=1)


def feature_bins(discretizer: GapDiscretizer, training: Floats) -> list[Bins]:
    """Returns the bins of every feature of the training data."""
    return [_bins(discretizer, j, values) for j, values in enumerate(training.T)]


def _bins(discretizer: GapDiscretizer, column: int, values: Floats) -> Bins:
    one = discretizer.columns.get(column)
    binner = discretizer.lambdas.get(column, np.asarray)
    codes, counts = np.unique(binner(values).astype(np.int64), return_counts=True)
    shares = counts / len(values)
    if one is None:
        level, ones = codes.astype(np.float64), np.ones(len(codes))
        return Bins(binner, codes, shares, level, ones == 0, level, ones, level, level)
    mean, std, low, high = (
        np.array([*by_bin[0], np.nan])[codes]
        for by_bin in (one.means, one.stds, one.mins, one.maxs)
    )
    # For a bin of zero width lime hands the model the value's z-score, about 0, not the value.
    fixed = (low - mean) / std
    spread = fixed < (high - mean) / std
    return Bins(binner, codes, shares, fixed, spread, mean, std, low, high)


def misplaced_values(features: list[Bins]) -> dict[int, Misplaced]:
    """Returns the columns in which lime replaces a training value by another."""
    return {
        column: Misplaced(float(bins.low[at]), float(bins.fixed[at]), float(bins.shares[at]))
        for column, bins in enumerate(features)
        for at in np.flatnonzero((bins.low == bins.high) & ~np.isclose(bins.fixed, bins.low))
    }
