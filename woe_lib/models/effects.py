"""Finds the columns that a model takes but that never change its output."""

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.checks.models import ColumnEffects
from woe_lib.errors import InputError
from woe_lib.models.predictor import Predictor

# Most columns show an effect at once. Only the others go on to more rows.
_STAGES = (16, 128, 2_000)
_MOST_PAIRS = 30_000
_CELLS_PER_CALL = 2_000_000


def check_effects(predictor: Predictor, training: pd.DataFrame) -> ColumnEffects:
    """Returns a check that names the columns which never changed the output in trials.

    A trial scores one training row with two of a column's values. Columns that the model's
    structure shows to be unused, or to arrive intact, are not tried.
    """
    model, encoding = predictor.model, predictor.encoding
    seen = {*(model.unused_features(training) or ()), *model.traced_features(training)}
    values = {
        j: np.sort(column.encode(_distinct(training[column.name])))
        for j, column in enumerate(encoding.columns)
        if column.name not in seen
    }
    idle = [j for j, own in values.items() if len(own) > 1]
    tried, rows = len(idle), 0
    rng = np.random.default_rng(0)
    sample = encoding.encode(training.iloc[rng.integers(len(training), size=max(_STAGES))])
    for stage in _STAGES:
        if not idle or (size := min(stage, max(_STAGES[0], _MOST_PAIRS // len(idle)))) <= rows:
            break
        rows = size
        step = max(1, _CELLS_PER_CALL // (2 * sample[:rows].size))
        try:
            idle = [
                j
                for start in range(0, len(idle), step)
                for j in _idle(predictor, sample[:rows], idle[start : start + step], values, rng)
            ]
        except InputError as refusal:  # An explainer that mixes rows will meet it again.
            return ColumnEffects(tried, [], rows, obstacle=str(refusal))
    names = [encoding.features[j] for j in idle]
    codes = any(j in encoding.categorical or (np.rint(values[j]) == values[j]).all() for j in idle)
    return ColumnEffects(tried, names, rows, counts=codes)


def _distinct(column: pd.Series) -> pd.Series:
    """Returns the values to try. NaN is one only if most rows have it.

    An encoder that recognises none of the levels still reacts to NaN, which would hide the fault.
    """
    return (column if column.isna().mean() > 0.5 else column.dropna()).drop_duplicates()


def _idle(
    predictor: Predictor,
    sample: Floats,
    columns: list[int],
    values: dict[int, Floats],
    rng: np.random.Generator,
) -> list[int]:
    trials = np.tile(sample, (len(columns), 2, 1, 1))
    for trial, j in zip(trials, columns, strict=True):
        count = len(values[j])
        first = rng.integers(count, size=len(sample))
        second = (first + rng.integers(1, count, size=len(sample))) % count
        first[::4], second[::4] = 0, count - 1  # A split far out in a tail lies between these.
        trial[:, :, j] = values[j][[first, second]]
    outputs = predictor(trials.reshape(-1, sample.shape[1])).reshape(len(columns), 2, -1)
    noise = (1e-6 if predictor.model.float32 else 1e-12) * np.abs(outputs).max()
    change = np.abs(outputs[:, 0] - outputs[:, 1]).max(axis=1)
    return [j for j, own in zip(columns, change, strict=True) if own <= noise]
