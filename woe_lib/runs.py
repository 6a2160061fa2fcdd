"""The result of repeating an explanation."""

from dataclasses import dataclass, field

from woe_lib.arrays import Bools, Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Runs:
    """Attributions from N runs of one explainer, with what was explained.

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
    """

    values: Floats = field(repr=False)
    features: list[str]
    seeds: list[int] = field(repr=False)
    class_labels: list[object] = field(repr=False)
    predictions: Floats = field(repr=False)
    scale: str
    deterministic: Bools = field(repr=False)
    engine: str = "stock"
    samples: int | None = None
    slopes: bool = False
    background_rows: list[list[int]] | None = field(default=None, repr=False)
