"""Draws the plot elements that several figures share."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.stats import gaussian_kde

from woe_lib.flows.paper.measures import finite

Measure = Callable[[pd.Series], float]


def plus_share(woe: pd.Series) -> float:
    """Returns the share of values that are +inf."""
    return float((woe == np.inf).mean())


def minus_share(woe: pd.Series) -> float:
    """Returns the share of values that are -inf."""
    return float((woe == -np.inf).mean())


def sweep(
    axes: Axes, rows: pd.DataFrame, along: str, column: str, measure: Measure, **look: Any
) -> None:
    """Plots a measure against `along`: its mean over splits as a line, and its range as a band."""
    by_split = rows.groupby([along, "split"])[column].agg(measure).unstack()
    (line,) = axes.plot(by_split.mean(axis=1), marker="o", markersize=3, **look)
    ends = by_split.min(axis=1), by_split.max(axis=1)
    axes.fill_between(by_split.index, *ends, color=line.get_color(), alpha=0.13, linewidth=0)


def density(axes: Axes, values: pd.Series, least: float = -np.inf, **look: Any) -> None:
    """Plots a Gaussian kernel density of the finite values, or only a legend entry if too few."""
    values = finite(values)
    if values.round(9).nunique() < 2:
        axes.plot([], [], **look)
        return
    estimate = gaussian_kde(values)
    reach = 3 * estimate.factor * values.std()
    grid = np.linspace(max(least, values.min() - reach), values.max() + reach, 120)
    axes.plot(grid, estimate(grid), **look)


def shares(axes: Axes, most: float | None = 1.03) -> None:
    """Formats the y axis as percentages up to `most`, or with an automatic top if that is None."""
    axes.set_ylim(-0.03 * (most or axes.get_ylim()[1]), most)
    axes.yaxis.set_major_formatter("{x:.0%}")
