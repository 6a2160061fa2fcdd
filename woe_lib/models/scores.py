"""Compares a model's predictions with the scores that production logged."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from scipy.optimize import linprog
from scipy.special import logit

from woe_lib.arrays import Floats
from woe_lib.checks.scores import ProductionScore, ScoreMiss
from woe_lib.data.conditions import of_prediction
from woe_lib.models.predictor import Predictor

_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?) ?(%?)")
_WORST = 5
_MOST_FITTED = 5000
_HUGE = 1e100
# Through fewer distinct scores than this, a line may pass by chance.
_FEWEST_FOR_A_LINE = 6
# Writers drop trailing zeros, so a column's precision is read from its longer values.
_PRECISION_QUANTILE = 0.9


def check_scores(
    predictor: Predictor,
    outputs: Floats,
    scores: Sequence[str | None],
    row_ids: Sequence[str],
    output: object,
    *,
    score_as: str | None = None,
    usual: Floats | None = None,
) -> ProductionScore:
    """Compares (row, output) `outputs` with each row's logged score, to the digits logged.

    Where `output` names no class, the log may be of any one class, or of each row's predicted
    class. The reading that fits best is taken for all rows, and is named. `usual` has the outputs
    of some training rows, whose spread shows whether those digits can tell models apart.
    """
    texts, ids = list(scores), list(row_ids)
    logged, unit = _read(texts)
    known = np.flatnonzero(np.isfinite(logged))
    if not len(known):
        return ProductionScore(len(texts), unlogged=len(texts))

    def as_logged(predictions: Floats) -> Floats:
        return of_prediction(score_as, "data.score_as", predictions) if score_as else predictions

    # Production may have summed in another order, or kept the score in single precision.
    noise = (1e-5 if predictor.model.float32 else 1e-7) * np.abs(outputs).max(axis=1)[known]
    logged, unit = logged[known], unit[known]
    readings = {name: own[known] for name, own in _readings(predictor, outputs).items()}
    computed, gaps, missed = {}, {}, {}
    for name, own in readings.items():
        ends = as_logged(np.concatenate([own, own - noise, own + noise])).reshape(3, -1)
        # Past the edge of the expression's domain, rounding alone could give any score.
        slack = np.nan_to_num(np.abs(ends[1:] - ends[0]).max(axis=0), nan=np.inf)
        computed[name], gaps[name] = ends[0], np.nan_to_num(np.abs(ends[0] - logged), nan=_HUGE)
        missed[name] = (gaps[name] > unit / 2 + slack) | np.isnan(ends).all(axis=0)
    meant = best = min(readings, key=lambda name: (missed[name].any(), gaps[name].mean()))
    fixed = predictor.model.classes is not None and output != "predicted"
    if fixed:
        (label,) = predictor.labels(predictor.explained_outputs(outputs[:1], output))
        meant = _of_class(label)
    wrong = np.flatnonzero(missed[meant])
    worst = wrong[np.argsort(-gaps[meant][wrong], kind="stable")[:_WORST]]
    spread = as_logged(_readings(predictor, outputs if usual is None else usual)[meant])
    step = float(np.median(unit))
    flags = predictor.model.classes is not None and step >= 1 and np.isin(logged, (0, 1)).all()
    coarse = flags or (not len(wrong) and step > np.nan_to_num(np.nanstd(spread)) / 2 > 0)
    line = None
    if len(wrong) and missed[best].any():
        line = _line_through(
            readings[meant if fixed else next(iter(readings))], logged, unit, noise
        )
    return ProductionScore(
        rows=len(texts),
        unlogged=len(texts) - len(known),
        reading=meant,
        missed=len(wrong),
        worst=[
            ScoreMiss(str(ids[known[i]]), str(texts[known[i]]), float(computed[meant][i]))
            for i in worst
        ],
        fits_instead=best if len(wrong) and not missed[best].any() else None,
        coarse_step=step if coarse else None,
        fits_as=line,
    )


def _line_through(predictions: Floats, logged: Floats, unit: Floats, noise: Floats) -> str | None:
    """Returns the log as an expression of `prediction`, if it is a line in that or its log-odds."""
    if len(np.unique(logged)) < _FEWEST_FOR_A_LINE:
        return None
    forms = {"prediction": (predictions, noise)}
    if ((predictions > 0) & (predictions < 1)).all():
        odds = (logit(predictions), noise / (predictions * (1 - predictions)))
        forms["ln(prediction / (1 - prediction))"] = odds
    for form, (x, error) in forms.items():
        rough = np.linalg.lstsq(np.c_[np.ones(len(x)), x], logged)[0]
        allowed = unit / 2 + abs(rough[1]) * error
        if np.abs((rough[0] + rough[1] * x - logged) / allowed).max() > 3:
            continue
        # Least squares can miss a line that rounds to every score. The least largest miss cannot.
        terms, left = (
            np.c_[np.ones(len(x)), x] / allowed[:, None],
            (logged - rough[0] - rough[1] * x) / allowed,
        )
        # The rows that lie furthest from the rough line are those that bind.
        some = np.argsort(-np.abs(left))[:_MOST_FITTED]
        terms, left = terms[some], left[some]
        sides = np.c_[np.r_[terms, -terms], -np.ones(2 * len(some))]
        solved = linprog([0, 0, 1], sides, np.r_[left, -left], bounds=(None, None))
        for digits in range(2, 16) if solved.success else ():
            start, slope = (float(f"{each:.{digits}g}") for each in rough + solved.x[:2])
            if (np.abs(start + slope * x - logged) <= allowed).all():
                term = f"{abs(slope):.15g} * {form}"
                if abs(start) < allowed.min() / 100:
                    return term if slope > 0 else f"-{term}"
                return f"{start:.15g} {'+' if slope > 0 else '-'} {term}"
    return None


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
    # Whole numbers are often saved as 612.0, which adds no digit.
    if (values[known] % 1 == 0).all():
        last = np.maximum(last, 0)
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
