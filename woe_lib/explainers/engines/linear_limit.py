"""Computes LIME's limit for a linear model, which needs only each column's mean in each bin."""

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.bins import Bins
from woe_lib.explainers.engines.limit import Kernel, Probe
from woe_lib.models.model import Linear
from woe_lib.models.outputs import require_finite

_PANELS = 64
_ROUNDS = 45
_MOST_HALVED = 1024
_TOLERANCE = 1e-13
# Boole's rule on a panel's two halves, and on the whole. Both take in the panel's ends, so a step
# anywhere inside parts them.
_AT = np.linspace(0, 1, 9)
_FINE = np.array([7, 32, 12, 32, 14, 32, 12, 32, 7]) / 180
_COARSE = np.array([7, 0, 32, 0, 12, 0, 32, 0, 7]) / 90


class LinearLimit:
    """Implements `Limit` for a linear model."""

    def __init__(self, linear: Linear, kernel: Kernel, probe: Probe) -> None:
        self._base, self._kernel = linear.base, kernel
        # By feature, (margin, bin): what the feature adds to the margin, on average.
        by_feature = [
            linear.weights[:, owned] @ require_finite(means).T
            for owned, means in zip(probe.owned, _bin_means(kernel.features, probe), strict=True)
        ]
        effects, weighted = [], []
        for bins, adds in zip(kernel.features, by_feature, strict=True):
            mean = (adds @ bins.shares)[:, None]
            effect = (adds - mean) / np.where(bins.shares < 1, 1 - bins.shares, np.inf)
            effects.append(np.hstack([effect, np.zeros_like(mean)]))
            weighted.append(np.hstack([adds, mean]))
        # (margin, slot)
        self._effects = np.hstack(effects)
        self._adds = np.hstack(weighted)
        self._weighted = self._adds - kernel.outside * self._effects

    def expectation(self, shares: Floats, margin: int) -> float:
        return float(self._base[margin] + self._adds[margin] @ shares)

    def contrasts(self, shares: Floats, first: Floats, second: Floats, margin: int) -> Floats:
        # The other features add the same to both.
        return np.add.reduceat(self._adds[margin] * (first - second), self._kernel.starts[:-1])

    def effects(self, own: Ints, margin: int) -> tuple[Floats, Floats]:
        slots = own + self._kernel.starts[:-1]
        means = self._base[margin] + self._weighted[margin][slots].sum(axis=1)
        return self._effects[margin][slots], means


def _bin_means(features: list[Bins], probe: Probe) -> list[Floats]:
    """Returns each feature's column means as (bin, column).

    Preprocessing may bend or step, so the integrals are adaptive.
    """
    middles = probe(
        {
            j: bins.value(np.arange(len(bins)), np.zeros(len(bins)))
            for j, bins in enumerate(features)
        }
    )
    integrals = [_Integral(bins, middles[j]) for j, bins in enumerate(features)]
    for rounds_left in reversed(range(_ROUNDS)):
        asked = {j: each.values() for j, each in enumerate(integrals) if len(each.lines)}
        for j, columns in probe(asked).items():
            integrals[j].add(columns, _MOST_HALVED if rounds_left else 0)
    return [each.means() for each in integrals]


class _Integral:
    """Integrates one feature's columns over its spread bins, by halving panels adaptively."""

    def __init__(self, bins: Bins, middles: Floats) -> None:
        self._bins, self._middles = bins, middles
        self._sums, self._masses = np.zeros(middles.shape), np.zeros(len(bins))
        self._sizes = np.abs(middles).max(axis=0)
        spread = np.flatnonzero(bins.spread)
        self.lines = np.repeat(spread, _PANELS)
        low, high = bins.scores(self.lines)
        self._widths = (high - low) / _PANELS
        self._starts = low + self._widths * np.tile(np.arange(_PANELS), len(spread))

    def values(self) -> Floats:
        return self._bins.value(self.lines[:, None], self._scores()).ravel()

    def add(self, columns: Floats, most_halved: int) -> None:
        """Take the columns at `values`. Keep the panels that are good, and halve the worst."""
        columns = require_finite(columns).reshape(len(self.lines), len(_AT), columns.shape[1])
        self._sizes = np.maximum(self._sizes, np.abs(columns).max(axis=(0, 1)))
        density = np.exp(-0.5 * self._scores() ** 2) * self._widths[:, None]
        terms = (columns - self._middles[self.lines, None]) * density[:, :, None]
        errors = np.abs((_FINE - _COARSE) @ terms) / np.where(self._sizes > 0, self._sizes, 1)
        error = errors.max(axis=1, initial=0)
        halved = np.zeros(len(error), dtype=bool)
        halved[np.argsort(-error)[:most_halved]] = True
        halved &= error > _TOLERANCE
        np.add.at(self._sums, self.lines[~halved], _FINE @ terms[~halved])
        np.add.at(self._masses, self.lines[~halved], density[~halved] @ _FINE)
        starts, widths = self._starts[halved], self._widths[halved] / 2
        self.lines, self._widths = np.tile(self.lines[halved], 2), np.tile(widths, 2)
        self._starts = np.concatenate([starts, starts + widths])

    def means(self) -> Floats:
        return self._middles + self._sums / np.where(self._masses > 0, self._masses, 1)[:, None]

    def _scores(self) -> Floats:
        return self._starts[:, None] + self._widths[:, None] * _AT
