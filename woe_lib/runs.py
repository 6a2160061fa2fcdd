"""Defines `Runs`, the result of repeating an explanation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from woe_lib import limits
from woe_lib.arrays import Ints
from woe_lib.errors import InputError
from woe_lib.run_array import RunArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from shap import Explanation


@dataclass(frozen=True, eq=False, kw_only=True)
class Runs(RunArray):
    """Holds the attributions from N runs of one explainer, and what was explained.

    values: (row, run, feature).
    features: the names along the last axis.
    seeds: one per run.
    class_labels: each row's explained class, as the model labels it. None for regression.
    predictions: (row,), the explained output on `scale`. NaN where it is not known.
    scale: "probability", "log_odds", "margin" or "value", or "unknown" for imported runs.
    deterministic: (row,), true where one computation stands for every run.
    engine: "stock", or the fast engine that ran.
    samples: the sampling budget, or None where the method has none to raise.
    slopes: true where values are slopes, which cannot be summed or read by sign.
    background_rows: (run, n) positions in the training data, or None without a background.
    index: the index of the DataFrame that was explained, or None for an array.
    varies: what differs between runs besides the seed.
    unvaried: the runs with nothing but the seed varied. None without `vary`.
    decision_changed: (row, run), true where the run's predicted class is not the unvaried row's.
        None without `vary`, and for regression.
    rows: the rows that were explained, or None where they are not known.
    nudge: given some of `rows` and a run's number, returns them as that run saw them.
    options: the method's options, or None where they are not known.
    idle_refits: why the refits test nothing, if so: they all predict alike, or unlike the model.
    engineer: with `features_from`, turns `rows`, which are raw, into their `features`.
    made_from: with `features_from`, the features that each raw column goes into.

    `runs[rows]` takes rows by position: a number, a slice, a list of numbers or a mask.
    """

    features: list[str]
    seeds: list[int] = field(repr=False)
    scale: str
    engine: str = "stock"
    slopes: bool = False
    background_rows: list[list[int]] | None = field(default=None, repr=False)
    index: pd.Index | None = field(default=None, repr=False)
    rows: pd.DataFrame | None = field(default=None, repr=False)
    nudge: Callable[[pd.DataFrame, int], pd.DataFrame] | None = field(default=None, repr=False)
    options: object = field(default=None, repr=False)
    idle_refits: Literal["same_refits", "other_refits"] | None = field(default=None, repr=False)
    engineer: Callable[[pd.DataFrame], pd.DataFrame] | None = field(default=None, repr=False)
    made_from: dict[str, list[str]] = field(default_factory=dict, repr=False)

    def __getitem__(self, rows: Any) -> Self:
        return self.take(self._positions(rows))

    def take(self, rows: Ints | slice, runs: int | None = None) -> Self:
        return replace(
            super().take(rows, runs),
            index=None if self.index is None else self.index[rows],
            rows=None if self.rows is None else self.rows.iloc[rows],
        )

    def inputs(self, run: int) -> pd.DataFrame:
        """Returns the rows as run number `run` saw them."""
        _check_whole("run", run, 0, len(self.seeds) - 1)
        if self.rows is None:
            raise InputError("These runs do not hold their rows. Use the result of `explain`.")
        seen = self.rows.copy() if self.nudge is None else self.nudge(self.rows, int(run))
        return seen if self.index is None else seen.set_axis(self.index)

    def to_frame(self) -> pd.DataFrame:
        """Returns a line per row, run and feature: row_id, row_label, run, seed, feature, value.

        `row_id` is the row's position, as in `weigh`. `row_label` is left out without an `index`.
        """
        row, run, feature = np.indices(self.values.shape).reshape(3, -1)
        labels = {} if self.index is None else {"row_label": self.index.to_flat_index()[row]}
        return pd.DataFrame(
            {
                "row_id": pd.RangeIndex(len(self)).astype(str)[row],
                **labels,
                "run": run,
                "seed": np.asarray(self.seeds)[run],
                "feature": pd.Index(self.features)[feature],
                "value": self.values.ravel(),
            }
        )

    def plot(self, row: int = 0, *, most: int = 15, ax: "Axes | None" = None) -> "Axes":
        """Draws each feature's spread over the runs of one row, and returns the Matplotlib axes.

        A dot is one run's attribution, and a bar is their mean. `row` is a position. The `most`
        features with the largest mean size are drawn, the largest on top, in `ax` or a new figure.

        >>> import numpy as np, woe_lib
        >>> x = np.random.default_rng(0).normal(size=(100, 3))
        >>> runs = woe_lib.explain(lambda x: x @ [1, 9, 3], x, np.full((1, 3), 2.0), "lime", runs=5)
        >>> [label.get_text() for label in runs.plot(row=0).get_yticklabels()]
        ['x1', 'x2', 'x0']
        """
        _check_whole("row", row, 0, len(self) - 1)
        _check_whole("most", most, 1, limits.FEATURES)
        order = np.argsort(-np.abs(self.values[row]).mean(axis=0), kind="stable")[:most]
        values, places = self.values[row][:, order], np.arange(len(order))
        if ax is None:
            from matplotlib import pyplot

            _, ax = pyplot.subplots(figsize=(7, 1.4 + 0.32 * len(order)), layout="constrained")
        # Each run has a height of its own within the feature's band, so that equal runs all show.
        heights = places + np.linspace(-0.3, 0.3, len(values) + 2)[1:-1, None]
        ax.axvline(0, color="0.7", linewidth=0.8, zorder=0)
        ax.scatter(values, heights, s=14, alpha=0.6, linewidths=0, label="One run")
        ax.vlines(values.mean(axis=0), places - 0.38, places + 0.38, color="0.15", label="Mean")
        ax.set_yticks(places, [self.features[j] for j in order], parse_math=False)
        ax.set_ylim(len(order) - 0.5, -0.5)
        title = f"Row {row if self.index is None else self.index[row]}"
        if self.class_labels and self.class_labels[row] is not None:
            title += f", class {self.class_labels[row]}"
        if len(order) < len(self.features):
            title += f": the largest {len(order)} of {len(self.features):,} features"
        ax.set_title(title, parse_math=False)
        scale = "" if self.scale == "unknown" else f" ({self.scale.replace('_', ' ')})"
        ax.set_xlabel(f"{'Slope' if self.slopes else 'Attribution'}{scale}")
        ax.legend(loc="best")
        return ax

    def to_shap(self, run: int | None = None) -> "Explanation":
        """Returns run number `run`, or the mean of the runs, in the form that shap's plots take.

        Its `values` and `data` are (row, feature), and `base_values` is (row,). A base value is the
        run's prediction less its attributions, so a waterfall ends at that prediction. For a SHAP
        method it is shap's expected value. Unless `explain` was given one `output`, each row
        explains its own predicted class.

        >>> import numpy as np, woe_lib
        >>> x = np.random.default_rng(0).normal(size=(100, 3))
        >>> runs = woe_lib.explain(lambda x: x @ [1, 9, 3], x, x[:4], "lime", runs=5)
        >>> runs.to_shap().shape  # Ready for shap.plots.beeswarm.
        (4, 3)
        """
        from shap import Explanation

        rows = self.rows
        if run is not None:
            _check_whole("run", run, 0, len(self.seeds) - 1)
            rows = None if rows is None else self.inputs(run)
        values = self.values.mean(axis=1) if run is None else self.values[:, run].copy()
        data = (
            None if rows is None else _as_shap_data(self.engineer(rows) if self.engineer else rows)
        )
        ends = self.predictions
        if (own := self.run_predictions) is not None:
            ends = own.mean(axis=1) if run is None else own[:, run]
        base = np.where(np.isnan(ends), 0.0, ends - values.sum(axis=1))
        return Explanation(values, base, data, feature_names=list(self.features))

    def _positions(self, rows: Any) -> Ints:
        wanted = "Runs takes rows by position: a number, a slice, a list of numbers or a mask."
        if isinstance(rows, tuple) or rows is None:
            raise InputError(f"{wanted} For runs or features, index `values`.")
        try:
            positions: Ints = np.atleast_1d(np.arange(len(self))[rows])
        except (IndexError, TypeError) as error:
            if isinstance(rows, Integral):
                # Iteration ends on an IndexError.
                raise IndexError(f"There is no row {rows} among {len(self):,}.") from None
            raise InputError(f"{wanted} It has {len(self):,} rows: {error}.") from None
        if positions.ndim != 1:
            raise InputError(wanted)
        return positions


def _check_whole(name: str, given: object, least: int, most: int) -> None:
    if (
        isinstance(given, bool)
        or not isinstance(given, Integral)
        or not least <= int(given) <= most
    ):
        raise InputError(f"{name} is {given!r}. It must be a whole number from {least} to {most}.")


def _as_shap_data(rows: pd.DataFrame) -> Any:
    """Returns the rows as an array. shap's plots sort a column, so a gap among text is a word."""
    text = [name for name, dtype in rows.dtypes.items() if dtype.kind not in "fiub"]
    cells = rows.astype(dict.fromkeys(text, "str")).fillna(dict.fromkeys(text, "(missing)"))
    return cells.to_numpy(object if text else np.float64, copy=True, na_value=np.nan)
