"""What the runs would look like with another sampling budget, and where their noise is from."""

import numpy as np

from woe_lib.evidence.types import Floats

# Multiples of the present budget. Past 16, the error in the mean itself spoils the forecast.
FACTORS = (0.25, 1, 2, 4, 8, 16)


def rescale_noise(values: Floats, factor: float) -> Floats:
    """The attributions (row, run, feature) forecast for `factor` times the samples."""
    if factor == 1:
        return values
    mean = values.mean(axis=1, keepdims=True)
    forecast: Floats = values - mean
    forecast /= np.sqrt(factor)
    forecast += mean
    return forecast


def sampling_share(agreement: Floats, fixed_agreement: Floats) -> Floats:
    """The part of each row's mismatches that remains once the background is held fixed.

    The rest is the background's. NaN for a row with no mismatch to divide.
    """
    missed = np.where(agreement < 1, 1 - agreement, np.nan)
    return np.minimum((1 - fixed_agreement) / missed, 1.0)
