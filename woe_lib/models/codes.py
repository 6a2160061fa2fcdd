"""Finds by trial the columns of whole numbers that a model takes for categories.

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
# Either side of a whole number, since a tree's threshold can lie just beside it.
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
    """Returns the columns whose own values matter, while fractions all fail or all score alike."""
    encoding, whole = predictor.encoding, {}
    for j, column in enumerate(encoding.columns):
        if column.levels is None:
            values = column.encode(training[column.name])
            values = values[np.isfinite(values)]
            if len(values) and (values == np.rint(values)).all() and np.abs(values).max() < 2**40:
                whole[j] = values
    traced = predictor.model.traced_features(training) if whole else set()
    whole = {j: values for j, values in whole.items() if encoding.features[j] not in traced}
    if not whole:
        return ()

    sample, rng = encoding.encode(spread(training, _ROWS)), np.random.default_rng(0)
    pairs = {j: _pairs(values, len(sample), rng) for j, values in whole.items()}
    between = {j: np.concatenate([own + shift for shift in _FRACTIONS]) for j, own in pairs.items()}
    fractions = _moves(predictor, sample, between)
    # A model may fail only because a fraction left the column's range, as under a square root.
    failed = {
        j: np.minimum(*pairs[j]).clip(max=whole[j].max() - 1) for j in whole if fractions[j] is None
    }
    inside = _moves(predictor, sample, {j: own[None] + 0.3 for j, own in failed.items()})
    flat = [j for j in whole if fractions[j] is False or (j in inside and inside[j] is None)]
    moved = _moves(predictor, sample, {j: pairs[j] for j in flat})
    return tuple(encoding.features[j] for j in flat if moved[j])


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
