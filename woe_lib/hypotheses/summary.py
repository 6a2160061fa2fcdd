"""One explainer's result for one hypothesis, over an audit's rows or one segment's."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.arrays import Bools
from woe_lib.hypotheses.causes import CAUSES
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.stats.intervals import audit_interval
from woe_lib.stats.verdicts import VERDICTS, Status, overall_status

SUMMARY_COLUMNS = ["verdict", "cause", "woe", "deterministic", "samples_needed", "tied_features"]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Counts are of rows. `rows` and the agreement leave out those that are not applicable.

    verdicts, causes: a count for every name, zeros included.
    agreement, agreement_low, agreement_high: None where no row applies.
    samples_needed: the budget forecast to mend every row whose cause is sampling noise.
    tied_features: the commonest pair among the near ties, or empty.
    """

    status: Status
    rows: int
    runs: int
    verdicts: dict[str, int]
    causes: dict[str, int]
    plus_infinite: int
    minus_infinite: int
    deterministic: int
    agreement: float | None
    agreement_low: float | None
    agreement_high: float | None
    samples_needed: int | None
    tied_features: tuple[str, ...]


def summarise(evidence: pa.Table, matched: Bools, hypothesis: Hypothesis) -> Summary:
    """Sum up the `SUMMARY_COLUMNS` of `evidence`, and `matched` (row, run) for the same rows."""
    verdicts = _counts(evidence["verdict"], VERDICTS)
    applies = pc.not_equal(evidence["verdict"], "not_applicable").to_numpy().astype(np.bool_)
    deterministic = evidence["deterministic"].to_numpy().astype(np.bool_)[applies]
    woe = evidence["woe"].to_numpy()
    rows = int(applies.sum())

    agreement = low = high = None
    if rows:
        matched = matched[applies]
        agreement = float(matched.mean())
        low, high = audit_interval(matched, deterministic, hypothesis.confidence)
    return Summary(
        status=overall_status(
            rows=rows,
            supported=verdicts["supported"],
            failed=verdicts["contradicted"] + verdicts["degenerate"],
            tolerance=hypothesis.tolerance,
        ),
        rows=rows,
        runs=matched.shape[1],
        verdicts=verdicts,
        causes=_counts(evidence["cause"], CAUSES),
        plus_infinite=int(np.isposinf(woe).sum()),
        minus_infinite=int(np.isneginf(woe).sum()),
        deterministic=int(deterministic.sum()),
        agreement=agreement,
        agreement_low=low,
        agreement_high=high,
        samples_needed=pc.max(evidence["samples_needed"]).as_py(),
        tied_features=_commonest_pair(evidence["tied_features"].drop_null()),
    )


def _counts(column: pa.ChunkedArray, names: tuple[str, ...]) -> dict[str, int]:
    found = {line["values"]: line["counts"] for line in pc.value_counts(column).to_pylist()}
    return {name: found.get(name, 0) for name in names}


def _commonest_pair(pairs: pa.ChunkedArray) -> tuple[str, ...]:
    if not len(pairs):
        return ()
    names = {"first": pc.list_element(pairs, 0), "second": pc.list_element(pairs, 1)}
    counted = pa.table(names).group_by(list(names)).aggregate([([], "count_all")])
    order = [("count_all", "descending"), ("first", "ascending"), ("second", "ascending")]
    commonest = counted.sort_by(order).slice(0, 1).to_pylist()[0]
    return commonest["first"], commonest["second"]
