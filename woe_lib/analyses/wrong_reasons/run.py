"""Gathers the faults that were found in the letters, in the whole table and in the sample."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.measurements import Measurements
from woe_lib.hypotheses.codes import Vocabulary
from woe_lib.hypotheses.letters import NEED_AN_EXPLAINER, Letters, letter_cells
from woe_lib.hypotheses.table_batch import FAULT_COLUMNS
from woe_lib.spec.hypotheses import ColumnsReference
from woe_lib.stats.selection import to_shares
from woe_lib.store.schemas import lines_of, matrix_of


def run(runner: Runner, audit: RunningAudit) -> list[AnalysisResult]:
    """Returns a line for each row and fault. Letters that differ by their set-up are left out."""
    measured = audit.measured
    set_up = [key for key, census in measured.whole.censuses.items() if census.set_up]
    parts = []
    for faults in (*(batch.faults() for batch in measured.whole.batches), *_sampled(measured)):
        keys = pd.MultiIndex.from_frame(faults[["explainer", "hypothesis"]])
        parts.append(faults[~(keys.isin(set_up) & faults["fault"].isin(NEED_AN_EXPLAINER))])
    if not parts:
        return []
    found = pd.concat(parts).sort_values("should_be_told", key=pd.isna, kind="stable")
    found = found.drop_duplicates(["row_id", "fault", "reason"]).drop(
        columns=["explainer", "hypothesis"]
    )
    return [AnalysisResult([], list(found.to_dict("records")))]


def _sampled(measured: Measurements) -> Iterator[pd.DataFrame]:
    """Yields the faults that a sampled explainer's mean shows, on the rows that it contradicts."""
    data = measured.data
    for (explainer, name), census in measured.whole.censuses.items():
        hypothesis = measured.hypotheses.by_name[name]
        if census.explained or not isinstance(
            stated := hypothesis.options.reference, ColumnsReference
        ):
            continue
        evidence = lines_of(
            measured.files("evidence"),
            ["row_id", "verdict", "ranked"],
            explainer=explainer,
            hypothesis=name,
        ).to_pydict()
        signed = lines_of(measured.files("shares"), ["contributions"], explainer=explainer)
        shares = to_shares(matrix_of(signed["contributions"]), hypothesis.options.sign)
        cells = letter_cells(data.frame("cells"), stated)
        letters = Letters.read(cells, Vocabulary(hypothesis.grouping, data.summary().codes))
        failed = np.array(evidence["verdict"]) == "contradicted"
        lines = [
            (
                evidence["row_id"][row],
                fault,
                reason,
                letters.told(row),
                evidence["ranked"][row],
                explainer,
                name,
            )
            for fault, reason, rows in letters.faults_against(
                shares, ~failed, np.zeros_like(failed)
            )
            for row in rows[failed[rows]]
        ]
        yield pd.DataFrame(lines, columns=FAULT_COLUMNS, dtype=object)
