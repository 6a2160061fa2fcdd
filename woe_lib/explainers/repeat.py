"""Chooses an explainer's engine by comparing it with the library, and runs that engine."""

from typing import Any

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.explainers import SpotCheck
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.run import Run

STOCK = "stock"
_SPOT_CHECKS = 3


def choose_engine(
    explainer: Explainer[Any], rows: Floats, outputs: Ints, runs: list[Run]
) -> tuple[str, SpotCheck | None]:
    """Returns the engine to use, and its spot check if one was made.

    The fast engine is used only if it matches the library on a few evenly spread (row, run) pairs.
    """
    if explainer.options.engine == STOCK or (engine := explainer.fast_engine) is None:
        return STOCK, None
    spread = np.linspace(0, 1, _SPOT_CHECKS)
    pairs = {(round(at * (len(rows) - 1)), round(at * (len(runs) - 1))) for at in spread}
    gaps = [
        explainer.fast(rows[[i]], outputs[[i]], [runs[j]])[0, 0]
        - explainer.stock(rows[i], int(outputs[i]), runs[j])
        for i, j in sorted(pairs)
    ]
    difference = float(np.nan_to_num(np.abs(gaps).max(), nan=np.inf, posinf=np.inf))
    allowed = tolerance(explainer, rows[[i for i, _ in pairs]])
    spot = SpotCheck(engine, len(pairs), difference, allowed)
    return engine if spot.passed else STOCK, spot


def tolerance(explainer: Explainer[Any], rows: Floats) -> float:
    """Returns the largest difference in one attribution that rounding alone can explain."""
    if (own := explainer.rounding(rows)) is not None:
        return own
    predictor = explainer.problem.predictor
    largest = np.abs(predictor(np.concatenate([rows, explainer.problem.training[:200]]))).max()
    return float((1e-5 if predictor.model.float32 else 1e-9) * largest)


def repeat(
    explainer: Explainer[Any], engine: str, rows: Floats, outputs: Ints, runs: list[Run]
) -> tuple[Floats, Bools]:
    """Returns attributions (row, run, feature), and the rows for which one run stands for all."""
    once = explainer.deterministic(rows)
    values = np.empty((len(rows), len(runs), len(explainer.problem.features)))
    for which, needed in ((once, runs[:1]), (~once, runs)):
        if not which.any():
            continue
        if engine == STOCK:
            for i in np.flatnonzero(which):
                values[i] = [explainer.stock(rows[i], int(outputs[i]), run) for run in needed]
        else:
            values[which] = explainer.fast(rows[which], outputs[which], needed)
    return values, once
