"""Holds the model to the logged score on every row of the audited table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.data import WholeTable
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check
from woe_lib.errors import InputError

_MOST_ROWS, _CELLS_PER_CALL, _USUAL_ROWS = 200_000, 2_000_000, 200


@dataclass(frozen=True)
class CheckAllScores(CachedStage[list[Check]]):
    """Compares every row that meets `data.where` or has a score, or evenly spaced ones of many.

    A condition on `prediction` leaves out the very rows that production declined and this model
    would not. The result is empty if the model refuses some row that was not audited.
    """

    name = "scores"
    title = "Checking the scores"

    model: CheckedModel
    table: WholeTable
    output: Any
    score_as: str | None

    def compute(self, folder: Path) -> None:
        from woe_lib.models.scores import check_scores

        some = slice(None, None, -(-len(self.table) // _MOST_ROWS))
        ids, rows, scores = (self.table.frame(name, some) for name in ("ids", "rows", "scores"))
        logged = scores.iloc[:, 0]
        wanted = np.flatnonzero(ids["meets"] | logged.notna())
        problem = self.model.on_data.open().problem
        predictor, training = problem.predictor, problem.training
        parts = np.array_split(wanted, max(1, -(-len(wanted) * rows.shape[1] // _CELLS_PER_CALL)))
        try:
            outputs = np.concatenate([predictor.on_frame(rows.iloc[part]) for part in parts])
        except InputError:
            write_checks(folder, [])
            return
        found = check_scores(
            predictor,
            outputs,
            [None if pd.isna(each) else each for each in logged.iloc[wanted]],
            ids["row_id"].iloc[wanted].tolist(),
            self.output,
            score_as=self.score_as,
            usual=predictor(training[:: -(-len(training) // _USUAL_ROWS)]),
        )
        write_checks(folder, [found])

    def read(self, folder: Path) -> list[Check]:
        return read_checks(folder)
