"""The training rows that the model would approve, which a declined applicant is compared with."""

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.explainers.base import Problem

_MOST_ROWS = 20_000


def approved_rows(problem: Problem, output: object) -> Floats:
    """Returns encoded training rows whose decision is not `output`, or all if there are none."""
    rows, predictor = (
        problem.training[:: -(-len(problem.training) // _MOST_ROWS)],
        problem.predictor,
    )
    if not problem.cutoff and (predictor.model.classes is None or output == "predicted"):
        return rows
    outputs = predictor(rows)
    adverse = 1 if problem.cutoff else predictor.explained_outputs(outputs, output)
    approved = np.asarray(predictor.decisions(outputs, problem.cutoff) != adverse)
    return rows[approved] if approved.any() else rows


def approved_medians(problem: Problem, output: object) -> dict[str, float]:
    """Returns the median of each column of numbers, over the approved training rows."""
    frame = problem.features_of(problem.predictor.encoding.decode(approved_rows(problem, output)))
    medians: pd.Series = frame.select_dtypes(["number", "bool"]).astype(float).median().dropna()
    return {str(name): float(value) for name, value in medians.items()}
