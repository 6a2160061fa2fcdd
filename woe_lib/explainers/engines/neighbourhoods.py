"""Runs LIME with one neighbourhood per seed.

lime's samples do not depend on the row, except the first, which is the row itself. So one seed's
samples and predictions serve every row, and only the weighted ridge fit is done per row.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.binned_fit import fit_binned
from woe_lib.explainers.engines.bins import Bins, bin_positions, draw
from woe_lib.explainers.engines.ridge import select_and_fit

_KEPT_BYTES = 256 * 2**20


class Neighbourhood(NamedTuple):
    """Holds every sample but the first, as (feature, sample) and (output, sample)."""

    samples: Any  # the bins' lines, or with no discretizer codes and numbers
    outputs: Floats


class Neighbourhoods:
    """Draws from a `LimeTabularExplainer`'s statistics in the order in which lime draws."""

    def __init__(
        self, library: Any, bins: list[Bins] | None, predict: Callable[[Floats], Floats], size: int
    ) -> None:
        self._library, self._bins, self._predict, self._size = library, bins, predict, size
        self._kept: dict[int, Neighbourhood] = {}

    def fit(
        self,
        rows: Floats,
        outputs: Ints,
        predictions: Floats,
        seeds: list[int],
        width: float,
        kept: int,
    ) -> Floats:
        """Returns lime's weights, as (row, run, feature).

        `width` is the kernel width, and `kept` is lime's `num_features`.
        """
        values = np.empty((len(rows), len(seeds), rows.shape[1]))
        if self._bins is None:
            for run, seed in enumerate(seeds):
                near = self._neighbourhood(seed)
                for i, row in enumerate(rows):
                    change = near.outputs[outputs[i]] - predictions[i]
                    values[i, run] = self._fit_slopes(row, near.samples, change, width, kept)
            return values
        bins = self._narrow(bin_positions(self._bins, rows))
        # The squared distance is the number of bins that differ.
        weights = np.sqrt(np.exp(-np.arange(rows.shape[1] + 1) / width**2))
        for run, seed in enumerate(seeds):
            near = self._neighbourhood(seed)
            values[:, run] = fit_binned(*near, bins, outputs, predictions, weights, kept)
        return values

    def _neighbourhood(self, seed: int) -> Neighbourhood:
        if seed in self._kept:
            return self._kept[seed]
        drawn = self._draw(seed)
        if (len(self._kept) + 1) * (drawn.samples.nbytes + drawn.outputs.nbytes) < _KEPT_BYTES:
            self._kept[seed] = drawn
        return drawn

    def _draw(self, seed: int) -> Neighbourhood:
        generator = np.random.RandomState(seed)
        if self._bins is None:
            samples = numbers = self._draw_without_bins(generator)
        else:
            lines, numbers = draw(self._bins, self._size, generator)
            samples = self._narrow(lines)
        outputs = self._predict(np.ascontiguousarray(numbers.T))
        return Neighbourhood(samples, np.ascontiguousarray(outputs.T))

    def _draw_without_bins(self, generator: np.random.RandomState) -> Floats:
        library = self._library
        shape = (self._size, len(library.feature_names))
        samples = generator.normal(0, 1, shape) * library.scaler.scale_ + library.scaler.mean_
        for column in library.categorical_features:
            samples[:, column] = generator.choice(
                library.feature_values[column], self._size, p=library.feature_frequencies[column]
            )
        return np.ascontiguousarray(samples[1:].T)

    def _narrow(self, lines: Ints) -> Any:
        """Returns the bins in the smallest integer type, which is the quickest to compare."""
        return lines.astype(np.min_scalar_type(max(map(len, self._bins or ()))))

    def _fit_slopes(
        self, row: Floats, samples: Floats, change: Floats, width: float, kept: int
    ) -> Floats:
        scaler, coded = self._library.scaler, self._library.categorical_features
        offsets = (samples - row[:, None]) / scaler.scale_[:, None]
        offsets[coded] = -1.0 * (offsets[coded] != 0)
        weights = np.sqrt(np.exp(-np.einsum("js,js->s", offsets, offsets) / width**2))
        own = (row - scaler.mean_) / scaler.scale_
        own[coded] = 1.0
        weighted = offsets * weights
        return select_and_fit(
            weighted @ offsets.T,
            weighted.sum(axis=1),
            weighted @ change,
            float(weights @ change),
            float(weights.sum()),
            own,
            kept,
        )
