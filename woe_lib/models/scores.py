"""Compares a model's predictions with the scores that production logged."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.checks.models import ProductionScore, ScoreMiss
from woe_lib.models.predictor import Predictor

_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?) ?(%?)")
_WORST = 5
# Writers drop trailing zeros, so a column's precision is read from its longer values.
_PRECISION_QUANTILE = 0.9


def check_scores(
    predictor: Predictor,
    outputs: Floats,
    scores: Sequence[str | None],
    row_ids: Sequence[str],
    output: object,
) -> ProductionScore:
    """Compares (row, output) `outputs` with each row's logged score, to the digits logged.

    Where `output` names no class, the log may be of any one class, or of each row's predicted
    class. The reading that fits best is taken for all rows, and is named.
    """
    texts, ids = list(scores), list(row_ids)
    logged, unit = _read(texts)
    known = np.flatnonzero(np.isfinite(logged))
    if not len(known):
        return ProductionScore(len(texts), unlogged=len(texts))
    # Production may have summed in another order, or kept the score in single precision.
    noise = (1e-5 if predictor.model.float32 else 1e-7) * np.abs(outputs).max(axis=1)
    readings = _readings(predictor, outputs)
    gaps = {name: np.abs(own - logged)[known] for name, own in readings.items()}
    missed = {name: gap > (unit / 2 + noise)[known] for name, gap in gaps.items()}
    meant = best = min(readings, key=lambda name: (missed[name].any(), gaps[name].mean()))
    if predictor.model.classes is not None and output != "predicted":
        (label,) = predictor.labels(predictor.explained_outputs(outputs[:1], output))
        meant = _of_class(label)
    wrong = np.flatnonzero(missed[meant])
    worst = known[wrong[np.argsort(-gaps[meant][wrong], kind="stable")[:_WORST]]]
    return ProductionScore(
        rows=len(texts),
        unlogged=len(texts) - len(known),
        reading=meant,
        missed=len(wrong),
        worst=[ScoreMiss(str(ids[i]), str(texts[i]), float(readings[meant][i])) for i in worst],
        fits_instead=best if len(wrong) and not missed[best].any() else None,
    )


def _readings(predictor: Predictor, outputs: Floats) -> dict[str, Floats]:
    """Returns, by name, each output that the logged score may be, the likeliest first."""
    if (classes := predictor.model.classes) is None:
        return {"prediction": outputs[:, 0]}
    by_class = {_of_class(label): outputs[:, j] for j, label in reversed([*enumerate(classes)])}
    return {**by_class, "score for the predicted class": outputs.max(axis=1)}


def _of_class(label: object) -> str:
    return f'score for class "{label}"'


def _read(texts: list[str | None]) -> tuple[Floats, Floats]:
    """Returns each score, NaN unless it is a number, and the unit of its last logged digit."""
    parsed = {text: _parse(text) for text in set(texts)}
    values, last, first = np.array([parsed[text] for text in texts]).T
    if not (known := np.isfinite(values)).any():
        return values, values
    # A log keeps either a number of decimals or a number of digits. Allow the coarser of the two.
    decimals, digits = (
        np.quantile(own[known], _PRECISION_QUANTILE, method="higher")
        for own in (-last, first - last)
    )
    return values, 10.0 ** np.minimum(last, np.maximum(-decimals, first - digits))


def _parse(text: str | None) -> tuple[float, float, float]:
    """Returns the value, and the powers of ten of its last and first digits."""
    if not isinstance(text, str) or not (match := _NUMBER.fullmatch(text.strip())):
        return np.nan, np.nan, np.nan
    number = Decimal(match[1].replace(",", ".")).scaleb(-2 if match[2] else 0)
    return float(number), int(number.as_tuple().exponent), number.adjusted()
