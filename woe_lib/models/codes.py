"""Finds by trial the columns of numbers that a model takes for categories.

To an encoder that is out of sight, each fraction that LIME draws for such a column is an unknown
code, so the column would seem to have no effect.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.models.trials import spread

_ROWS = 32
_CELLS_PER_CALL = 2_000_000
_ROWS_PER_DECIMAL_CODE = 10
# In steps between codes, and to either side, since a tree's threshold can lie just beside one.
_FRACTIONS = (-0.3, 0.3)


def with_encoding(
    model: Model, training: pd.DataFrame, rows: pd.DataFrame, categorical: Collection[str]
) -> Predictor:
    """Gives a prepared model an encoding that covers both frames, and sets its `found_codes`."""
    coded = {*categorical, *model.inputs.categorical}
    predictor = Predictor(model, Encoding.fit(training, rows, coded))
    model.found_codes = _codes(predictor, training)
    if model.found_codes:
        return replace(
            predictor, encoding=Encoding.fit(training, rows, {*coded, *model.found_codes})
        )
    return predictor


def _codes(predictor: Predictor, training: pd.DataFrame) -> tuple[str, ...]:
    """Returns the columns whose own values matter, while those between all fail or score alike."""
    encoding, known, steps = predictor.encoding, {}, {}
    for j, column in enumerate(encoding.columns):
        if column.levels is None:
            values = column.encode(training[column.name])
            if step := _step(values := values[np.isfinite(values)]):
                known[j], steps[j] = values, step
    traced = predictor.model.traced_features(training) if known else set()
    known = {j: values for j, values in known.items() if encoding.features[j] not in traced}
    if not known:
        return ()
    sample, rng = encoding.encode(spread(training, _ROWS)), np.random.default_rng(0)
    pairs = {j: _pairs(values, len(sample), rng) for j, values in known.items()}
    between = {
        j: np.concatenate([own + shift * steps[j] for shift in _FRACTIONS])
        for j, own in pairs.items()
    }
    fractions = _moves(predictor, sample, between)
    # A model may fail only because a fraction left the column's range, as under a square root.
    failed = {
        j: np.minimum(*pairs[j]).clip(max=known[j].max() - steps[j]) + 0.3 * steps[j]
        for j in known
        if fractions[j] is None
    }
    inside = _moves(predictor, sample, {j: own[None] for j, own in failed.items()})
    flat = [j for j in known if fractions[j] is False or (j in inside and inside[j] is None)]
    moved = _moves(predictor, sample, {j: pairs[j] for j in flat})
    return tuple(encoding.features[j] for j in flat if moved[j])


def _step(values: Floats) -> float:
    """Returns the least distance between the codes that `values` may be, or 0 if they are none."""
    if not len(values) or np.abs(values).max() >= 2**40:
        return 0
    if (values == np.rint(values)).all():
        return 1
    distinct = pd.unique(values)
    repeat = 1 < len(distinct) <= len(values) / _ROWS_PER_DECIMAL_CODE
    return float(np.diff(np.sort(distinct)).min()) if repeat else 0


def _pairs(values: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """Returns (2, row): a value as often as the data has it, and any of the distinct values."""
    return np.stack([rng.choice(values, rows), rng.choice(np.unique(values), rows)])


def _moves(
    predictor: Predictor, sample: Floats, values: dict[int, Floats]
) -> dict[int, bool | None]:
    """Returns whether each column moves the output among its (trial, row) `values`.

    The answer is None for a column on whose values the model fails.
    """
    columns = [*values]
    if not columns:
        return {}
    trials = len(values[columns[0]])
    if len(columns) == 1 or len(columns) * trials * sample.size <= _CELLS_PER_CALL:
        changed = np.tile(sample, (len(columns), trials, 1, 1))
        for own, j in zip(changed, columns, strict=True):
            own[:, :, j] = values[j]
        try:
            with predictor.model.on_trial():
                outputs = predictor(changed.reshape(-1, sample.shape[1]))
        except InputError:
            if len(columns) == 1:
                return {columns[0]: None}
        else:
            spans = np.ptp(outputs.reshape(len(columns), trials, -1), axis=1).max(axis=1)
            noise = (1e-6 if predictor.model.float32 else 1e-12) * np.abs(outputs).max()
            return dict(zip(columns, (spans > noise).tolist(), strict=True))
    halves = columns[: len(columns) // 2], columns[len(columns) // 2 :]
    first, second = (_moves(predictor, sample, {j: values[j] for j in own}) for own in halves)
    return first | second
