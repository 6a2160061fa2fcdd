"""Summaries of a column of WoE values. None of them averages an infinity."""

import numpy as np
import pandas as pd

PAPER_ROWS = 50
SIGNIFICANCE = 0.05


def finite(woe: pd.Series) -> pd.Series:
    return woe[np.isfinite(woe)]


def finite_mean(woe: pd.Series) -> float:
    """NaN when no value is finite."""
    return float(finite(woe).mean())


def median(woe: pd.Series) -> float:
    """The lower median, which may be infinite."""
    return float(woe.quantile(0.5, interpolation="lower"))


def plus_infinite(woe: pd.Series) -> int:
    return int((woe == np.inf).sum())


def minus_infinite(woe: pd.Series) -> int:
    return int((woe == -np.inf).sum())


def fits(count: int, rows: int, paper: int) -> bool:
    """Whether `count` of our rows and `paper` of its 50 could be samples of one population."""
    from scipy.stats import fisher_exact

    table = [[count, rows - count], [paper, PAPER_ROWS - paper]]
    return bool(fisher_exact(table).pvalue >= SIGNIFICANCE)


def compare_finite(first: pd.Series, second: pd.Series) -> tuple[float, float]:
    """The Kolmogorov-Smirnov distance and p-value. NaN unless both have two finite values."""
    from scipy.stats import ks_2samp

    first, second = finite(first), finite(second)
    if min(len(first), len(second)) < 2:
        return np.nan, np.nan
    result = ks_2samp(first, second)
    return float(result.statistic), float(result.pvalue)
