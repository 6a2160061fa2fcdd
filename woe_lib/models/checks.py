"""Checks a model before anything is explained."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from woe_lib.checks.check import Check
from woe_lib.checks.models import (
    ColumnsByPosition,
    ColumnsConverted,
    ModelCategories,
    OutputIgnored,
)
from woe_lib.checks.scores import ProductionScore
from woe_lib.errors import InputError, listed
from woe_lib.models.declared import sparse_fitting
from woe_lib.models.effects import check_effects
from woe_lib.models.predictor import Predictor
from woe_lib.models.preparation import Converting
from woe_lib.models.scores import check_scores

_ROWS = 2_000
_USUAL_ROWS = 200
_CELLS_PER_CALL = 2_000_000


def check_model(
    predictor: Predictor,
    training: pd.DataFrame,
    rows: pd.DataFrame,
    output: object,
    *,
    scores: Sequence[str | None] | None = None,
    row_ids: Sequence[str] | None = None,
    score_as: str | None = None,
) -> list[Check]:
    """Returns the checks on a model. Raises InputError if `check_round_trip` fails on `rows`.

    `scores` are those that production logged for `rows`, as they were written.
    """
    model = predictor.model
    check_round_trip(predictor, rows)
    effects, logged = check_effects(predictor, training), ProductionScore()
    if scores is not None:
        matrix = predictor.encoding.encode(rows)
        parts = np.array_split(matrix, -(-matrix.size // _CELLS_PER_CALL))
        outputs = np.concatenate([predictor(part) for part in parts])
        ids = [*map(str, range(len(rows)))] if row_ids is None else row_ids
        usual = predictor.on_frame(training.iloc[:: -(-len(training) // _USUAL_ROWS)])
        logged = check_scores(
            predictor, outputs, scores, ids, output, score_as=score_as, usual=usual
        )
    checks: list[Check] = [logged, replace(effects, counts=False) if logged.reproduced else effects]
    if model.by_position():
        checks.append(ColumnsByPosition(predictor.encoding.features))
    checks += sparse_fitting(model, training)
    checks += model.trial_checks(training)
    if isinstance(model, Converting) and model.conversions:
        respelled = [name for name in model.conversions if name not in model.dates]
        checks.append(ColumnsConverted(respelled, model.dates))
    if (unseen := model.unseen_levels(training)) is not None:
        checks.append(
            ModelCategories({name: [*map(str, new)] for name, new in unseen.items()}, len(training))
        )
    if model.classes is None and output != "predicted":
        checks.append(OutputIgnored(str(output)))
    return checks


def check_round_trip(predictor: Predictor, frame: pd.DataFrame) -> None:
    """Raises InputError unless encoding and decoding `frame` leaves its predictions the same.

    A long frame is checked on evenly spaced rows.
    """
    model, encoding = predictor.model, predictor.encoding
    frame = frame[encoding.features].iloc[:: -(-len(frame) // _ROWS)].reset_index(drop=True)
    decoded = encoding.decode(encoding.encode(frame))
    direct = predictor.on_frame(frame)
    tolerance = (1e-5 if model.float32 else 1e-9) * np.abs(direct).max()

    def gap(changed: pd.DataFrame) -> float:
        return float(np.abs(predictor.on_frame(changed) - direct).max())

    if (difference := gap(decoded)) <= tolerance:
        return
    if gap(frame) > tolerance:
        raise InputError(
            "model gives different predictions for the same rows from one call to the next, so "
            "its noise cannot be told from the explainer's. Fix its random seed."
        )
    culprits = [name for name in frame if gap(frame.assign(**{name: decoded[name]})) > tolerance]
    raise InputError(
        f"model predictions change by up to {difference:.3g} when {listed(culprits or frame)} "
        "pass through the numbers that explainers work on. Name columns of codes under "
        "`data.categorical`, or leave them out with `data.drop`."
    )
