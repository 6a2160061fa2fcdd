"""Sums up one explainer's result for one hypothesis, over an audit's rows or one segment's."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.arrays import Bools
from woe_lib.hypotheses.causes import CAUSES
from woe_lib.hypotheses.census import Census
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.stats.intervals import clopper_pearson, mean_with_interval
from woe_lib.stats.looks import ROW_LOOKS, level_per_look
from woe_lib.stats.verdicts import VERDICTS, Status, Tally

SUMMARY_COLUMNS = [
    "verdict",
    "cause",
    "woe",
    "runs",
    "deterministic",
    "samples_needed",
    "tied_features",
    "reference",
    "mean_size",
    "decision_changed",
    "stopped_early",
]


@dataclass(frozen=True)
class Sample:
    """Describes how the audited rows were drawn from their table.

    whole: they are all of it, so that a share of them has no sampling error.
    sequential: they were added look by look, as under `rows: auto`.
    first_runs: under `runs: auto`, the runs that each had before any could stop.
    """

    whole: bool = False
    sequential: bool = False
    first_runs: int | None = None

    def level(self, hypothesis: Hypothesis) -> float | None:
        """Returns the level of a bound on a share of the table, or None if all of it is known."""
        looks = len(ROW_LOOKS) if self.sequential else 1
        return None if self.whole else level_per_look(hypothesis.confidence, looks)


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Sums up a result. Counts are of rows, and `rows` and the agreement omit inapplicable ones.

    runs: the most that any row had.
    verdicts, causes: a count for every name, zeros included.
    agreement, agreement_low, agreement_high: None where no row applies.
    short_low, short_high: the interval on the share of the table's rows that are not supported.
    empty: the rows, applicable or not, to which no run gave a reason.
    all_zero: those of them that were left out, because all their attributions are zero.
    decision_changed: the mean share of a row's runs in which its predicted class changed.
    samples_needed: the budget forecast to mend every row whose cause is sampling noise.
    tied_features: the commonest pair among the near ties, or empty.
    all_features: the rows that were left out, because their reference holds every feature.
    stopped_early: the rows left undecided, because more runs could not have changed the result.
    census: what was found in the whole table, where more than the sample was checked.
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
    sample: Sample
    short_low: float | None
    short_high: float | None
    empty: int
    all_zero: int
    decision_changed: float | None
    samples_needed: int | None
    tied_features: tuple[str, ...]
    all_features: int = 0
    stopped_early: int = 0
    census: Census | None = None

    @property
    def tally(self) -> Tally:
        """The counts that decide the status."""
        return _tally(self.verdicts)

    @property
    def short(self) -> int:
        """Returns the number of rows that apply and are not supported."""
        return self.rows - self.verdicts["supported"]


def summarise(
    evidence: pa.Table, matched: Bools, hypothesis: Hypothesis, sample: Sample
) -> Summary:
    """Sums up the `SUMMARY_COLUMNS` of `evidence`, and `matched` (row, run) for the same rows."""
    verdicts = _counts(evidence["verdict"], VERDICTS)
    applies = pc.not_equal(evidence["verdict"], "not_applicable").to_numpy().astype(np.bool_)
    deterministic = evidence["deterministic"].to_numpy().astype(np.bool_)[applies]
    woe = evidence["woe"].to_numpy()
    rows = int(applies.sum())

    counts = evidence["runs"].to_numpy()
    runs = int(counts.max(initial=0))
    empty = evidence["mean_size"].to_numpy() == 0
    sizes = pc.list_value_length(evidence["reference"]).to_numpy()
    named, level = (sizes > 0) | (hypothesis.kind != "columns"), sample.level(hypothesis)

    agreement = low = high = short_low = short_high = None
    if rows:
        agreement, low, high = mean_with_interval(
            matched[applies, :runs],
            counts[applies],
            deterministic,
            hypothesis.confidence,
            sample.first_runs,
        )
        short = rows - verdicts["supported"]
        ends = (short / rows,) * 2 if level is None else clopper_pearson(short, rows, level)
        short_low, short_high = map(float, ends)
    return Summary(
        status=_tally(verdicts).status(hypothesis.tolerance, level),
        rows=rows,
        runs=runs,
        verdicts=verdicts,
        causes=_counts(evidence["cause"], CAUSES),
        plus_infinite=int(np.isposinf(woe).sum()),
        minus_infinite=int(np.isneginf(woe).sum()),
        deterministic=int(deterministic.sum()),
        agreement=agreement,
        agreement_low=low,
        agreement_high=high,
        sample=sample,
        short_low=short_low,
        short_high=short_high,
        empty=int(empty.sum()),
        all_zero=int((empty & named & ~applies).sum()),
        decision_changed=pc.mean(evidence["decision_changed"]).as_py(),
        samples_needed=pc.max(evidence["samples_needed"]).as_py(),
        tied_features=_commonest_pair(evidence["tied_features"].drop_null()),
        all_features=int((sizes == len(hypothesis.features)).sum()),
        stopped_early=pc.sum(evidence["stopped_early"]).as_py() or 0,
    )


def with_census(summary: Summary, census: Census, hypothesis: Hypothesis) -> Summary:
    """Returns the summary with the status that its sample and the whole table give together."""
    own, found = summary.status, census.tally.status(hypothesis.options.tolerance or 0, None)
    if census.explained or census.needs_no_rows:
        # The sample then stands only for what its runs varied.
        varied = summary.deterministic < summary.rows
        own = (
            replace(summary.tally, untested=0).status(hypothesis.tolerance, None)
            if varied
            else found
        )
    elif own == "skipped":
        return replace(summary, census=census, status="fail" if found == "fail" else own)
    status = min(own, found, key=("fail", "warn", "pass", "skipped").index)
    return replace(summary, census=census, status=status)


def _tally(verdicts: dict[str, int]) -> Tally:
    failed = verdicts["contradicted"] + verdicts["degenerate"]
    return Tally(verdicts["supported"], failed, verdicts["undecided"], verdicts["not_applicable"])


def main_cause(summary: Summary, hypothesis: Hypothesis) -> tuple[str, int]:
    """Returns the cause that most stands in the way of a pass, and its number of rows.

    It is one of `CAUSES`, "degenerate", or "no_budget" for the rows that have no cause.
    """
    verdicts = summary.verdicts
    undiagnosed = verdicts["contradicted"] + verdicts["undecided"] - sum(summary.causes.values())
    counts = summary.causes | {"degenerate": verdicts["degenerate"], "no_budget": undiagnosed}
    # Where one of these alone is past the tolerance, no remedy for other rows could bring a pass.
    allowed = hypothesis.tolerance * summary.rows
    incurable = [name for name in ("different_answer", "model", "input") if counts[name] > allowed]
    cause = max(incurable or counts, key=counts.__getitem__)
    return cause, counts[cause]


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


def needs_more_rows(summary: Summary, hypothesis: Hypothesis) -> bool:
    """Returns whether a larger sample could turn this result into a pass or a failure."""
    level, tally = summary.sample.level(hypothesis), summary.tally
    if level is None or summary.status in ("pass", "fail"):
        return False
    if summary.census and summary.census.explained:
        return False
    fewest_untested = clopper_pearson(tally.untested, tally.untested + tally.rows, level)[0]
    cannot_pass = fewest_untested > hypothesis.tolerance and not summary.short
    return not (cannot_pass and hypothesis.about_variation)
