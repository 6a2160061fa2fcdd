"""Forecasts the runs at another sampling budget, and finds where their noise comes from."""

import numpy as np

from woe_lib.stats.types import Floats

# Multiples of the present budget. Past 16, the error in the mean itself spoils the forecast.
FACTORS = (0.25, 1, 2, 4, 8, 16)


def rescale_noise(values: Floats, factor: float, fixed_background: Floats | None = None) -> Floats:
    """Returns the attributions (row, run, feature) forecast for `factor` times the samples.

    Samples do not remove a resampled background's noise. The same seeds on a `fixed_background`
    show the part that they do.
    """
    sampled = values if fixed_background is None else fixed_background
    forecast: Floats = sampled - sampled.mean(axis=1, keepdims=True)
    forecast *= 1 / np.sqrt(factor) - 1
    forecast += values
    return forecast


def sampling_share(agreement: Floats, fixed_agreement: Floats) -> Floats:
    """Returns the part of each row's mismatches that remains once the background is held fixed.

    The rest is the background's. NaN for a row with no mismatch to divide.
    """
    missed = np.where(agreement < 1, 1 - agreement, np.nan)
    return np.minimum((1 - fixed_agreement) / missed, 1.0)
