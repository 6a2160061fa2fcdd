"""Summarises a column of WoE values, without ever averaging an infinity."""

import numpy as np
import pandas as pd

PAPER_ROWS = 50
SIGNIFICANCE = 0.05


def finite(woe: pd.Series) -> pd.Series:
    """Returns the values that are finite."""
    return woe[np.isfinite(woe)]


def finite_mean(woe: pd.Series) -> float:
    """Returns the mean of the finite values, or NaN if there are none."""
    return float(finite(woe).mean())


def median(woe: pd.Series) -> float:
    """Returns the lower median, which may be infinite."""
    return float(woe.quantile(0.5, interpolation="lower"))


def plus_infinite(woe: pd.Series) -> int:
    """Returns how many values are +inf."""
    return int((woe == np.inf).sum())


def minus_infinite(woe: pd.Series) -> int:
    """Returns how many values are -inf."""
    return int((woe == -np.inf).sum())


def fits(count: int, rows: int, paper: int) -> bool:
    """Returns whether `count` of our rows and `paper` of its 50 could come from one population."""
    from scipy.stats import fisher_exact

    table = [[count, rows - count], [paper, PAPER_ROWS - paper]]
    return bool(fisher_exact(table).pvalue >= SIGNIFICANCE)


def compare_finite(first: pd.Series, second: pd.Series) -> tuple[float, float]:
    """Returns the Kolmogorov-Smirnov distance and p-value between two sets of finite values.

    Both are NaN if either set has fewer than two.
    """
    from scipy.stats import ks_2samp

    first, second = finite(first), finite(second)
    if min(len(first), len(second)) < 2:
        return np.nan, np.nan
    result = ks_2samp(first, second)
    return float(result.statistic), float(result.pvalue)
