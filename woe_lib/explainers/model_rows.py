"""Estimates how many rows an explainer sends the model, which matters for an endpoint."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from woe_lib.arrays import Floats
from woe_lib.explainers.additive_shap import AdditiveShap
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.coalitional import CoalitionalExplainer
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.explainers.run import Run

_SPOT_CHECKS = 3
_TOLERANCE_ROWS = 200
# Past these, the engine no longer finds every mixed row that comes twice.
_MOST_MERGED_PLAYERS = 63
_MOST_MERGED_CELLS = 16_000_000


def model_rows(explainer: Explainer[Any], rows: Floats, runs: Sequence[Run]) -> int:
    """Returns the most model rows needed to choose an engine and explain `rows` in one call.

    Engines share work within a call, so add up the calls of an audit that is cut into tiles.
    A user's own function asks for what it likes, and counts here only for its predictions.
    """
    predictions = (len(rows) + 1) * (len(runs) + 1)
    if isinstance(explainer, AdditiveShap):
        return predictions + explainer.model_rows(rows, list(runs))
    if isinstance(explainer, Lime):
        one_call = explainer.samples
        shared = one_call * len(runs)
    elif isinstance(explainer, CoalitionalExplainer):
        background = len(explainer.background(runs[0]))
        one_call = (explainer.budget(rows.shape[1]) + 2) * background
        shared = _coalition_rows(explainer, rows, runs)
    else:
        return predictions
    if explainer.options.engine == "stock" or explainer.fast_engine is None:
        once = int(explainer.deterministic(rows).sum())
        calls = once + (len(rows) - once) * len(runs)
        return predictions + calls * one_call
    return predictions + shared + _TOLERANCE_ROWS + _SPOT_CHECKS * 2 * (one_call + 2)


def _coalition_rows(explainer: CoalitionalExplainer[Any], rows: Floats, runs: Sequence[Run]) -> int:
    """Returns the model rows for coalitions, shared by runs with one background and input."""
    total = 0
    for (seed, _), count in Counter((run.background, run.nudge) for run in runs).items():
        background = explainer.background(Run(0, background=seed))
        total += len(background)
        for row in rows:
            total += _row_cost(explainer, row, background, count)
    return total


def _row_cost(
    explainer: CoalitionalExplainer[Any], row: Floats, background: Floats, runs: int
) -> int:
    players = explainer.players(row, background)
    count = len(row if players is None else players)
    budget = explainer.budget(count)
    # Such rows, and designs too thin to solve, are left to the library.
    if players is None or budget < min(4 * count, 2**count - 2):
        return runs * (budget + 3) * len(background)
    asked = runs * (budget + 1)
    if count > _MOST_MERGED_PLAYERS or asked * len(row) > _MOST_MERGED_CELLS:
        return asked * len(background)
    # A background row that differs from the row in k features mixes with it in only 2^k ways.
    differing = (row != background)[:, players].sum(axis=1)
    return sum(min(asked, 2**k) for k in differing.tolist())
