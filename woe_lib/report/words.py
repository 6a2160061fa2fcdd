"""Holds the wording and number formats that the terminal, the artifacts and the page share."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date

from woe_lib.checks.catalog import finding_type
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import BY_VARIATION, CODES, PROHIBITED
from woe_lib.checks.scores import ProductionScore
from woe_lib.checks.verdict import is_result
from woe_lib.report.cells import ResultCell
from woe_lib.report.results import Results
from woe_lib.store.log import Signoff
from woe_lib.store.records import VerdictRecord
from woe_lib.store.stored_audit import StoredAudit
from woe_lib.text import counted, percent, printable, rounded

NOTHING = "n/a"

CAUSES = {
    "different_answer": "a different answer on average",
    "too_few_runs": "too few runs",
    "background": "the resampled background",
    "sampling_noise": "sampling noise",
    "near_tie": "a near tie",
    "input": "the nudged inputs",
    "model": "the refits",
}
# Findings put users' names in double quotes, and a backtick in one of those is not markup.
_QUOTED_OR_CODE = re.compile(r'"[^"]*"|`((?:"[^"]*"|[^`"])+)`')


def headline(results: Results) -> str:
    """Returns the reason for the verdict, in a sentence."""
    statuses = [finding.status for finding in results.findings if finding.gate]
    failed, warned = statuses.count("fail"), statuses.count("warn")
    total = counted(len(statuses) - statuses.count("skipped"), "counted check")
    if failed:
        return f"{failed:,} of {total} failed" + (f", and {warned:,} warned." if warned else ".")
    if warned:
        return f"{warned:,} of {total} warned, and none failed."
    if results.record.verdict != "pass":
        return "No hypothesis applied to any row, so nothing was shown."
    untested = f" Not tested: {names(results.untested, 3)}." if results.untested else ""
    return f"{statuses.count('pass'):,} of {total} passed.{untested}"


def model(results: Results) -> str:
    """Returns a description of the audited model, with its score if it has one."""
    audit = results.record
    if audit.model is None:
        return "None: the explanations were imported"
    if audit.score is None:
        return str(audit.model)
    score = f"{audit.score_name} {figure(audit.score, 3)}"
    # Only of a model that the audit trained is it known which rows it has not seen.
    trained = results.spec.model and results.spec.model.train
    if results.spec.data.where and not trained:
        # Among the declined alone, even a good model scores little better than chance.
        return str(audit.model)
    return f"{audit.model}, " + (f"held-out {score}" if trained else f"{score} on these rows")


def runs(results: Results) -> str:
    """Returns the number of runs per row in words, as a range if it varies."""
    most: int = max(explainer.runs for explainer in results.explainers)
    fewest: int = min(
        *(explainer.runs for explainer in results.explainers),
        *(cell.fewest_runs for cell in results.cells if cell.row_count),
        most,
    )
    return (f"{fewest:,} to " if fewest < most else "") + counted(most, "run")


def size(results: Results) -> str:
    """Returns the audit's size, as "50 rows x 20 runs x 2 explainers"."""
    return (
        f"{counted(results.record.row_count, 'row')} x {runs(results)} x "
        f"{counted(len(results.explainers), 'explainer')}"
    )


def work(results: Results) -> str:
    """Returns the audit's size, and how many explanations were computed and cached."""
    computed, cached = results.record.explanations_computed, results.record.explanations_cached
    return f"{size(results)}: {computed:,} computed, {cached:,} cached"


def topic(finding: Finding) -> str:
    """Returns the topic of a finding, in a few words."""
    return topic_of(finding.code)


def topic_of(code: str) -> str:
    """Returns the topic of the findings that have this code."""
    return finding_type(code).topic


def people(count: int) -> str:
    """Returns "1 person", or a count of people."""
    return "1 person" if count == 1 else f"{count:,} people"


def fault(finding: Finding, results: Results) -> str:
    """Returns the title of a failure or a warning, in a few plain words."""
    _, title, claim, *_ = finding_type(finding.code)
    if finding.code == ProductionScore.code and finding.status == "fail":
        return "The scores that production logged do not match this model's"
    if not (cell := results.cell_of(finding)):
        return title
    claim, denial = BY_VARIATION.get(cell.source or "seed", (claim, title))
    # Degenerate rows fail a hypothesis too, but show nothing against it.
    if finding.status == "warn" or not (
        cell.contradicted > cell.tolerance * cell.row_count or from_whole_table(finding, cell)
    ):
        return f"Too few rows show that {claim}"
    if set() < results.letter_faults(finding.code) <= {"wrong_direction", "value_missing"}:
        return "Letters say something untrue about a person's figures"
    return f"{denial}: {names(cell.prohibited, 3)}" if cell.prohibited else denial


def from_whole_table(finding: Finding, cell: ResultCell) -> bool:
    """Returns whether a result rests on letters or rows that its sample's counts do not show."""
    if finding.code == CODES["columns"]:
        return finding.checked is not None
    return finding.code == PROHIBITED and (finding.people or 0) > cell.contradicted


def beyond_the_sample(audit: StoredAudit, result: VerdictRecord) -> str:
    """Returns a sentence on a result that fails for more people than its sample shows, or ""."""
    for finding in audit.findings:
        own = is_result(finding) and (finding.explainer, finding.hypothesis) == result.key
        if own and (affected := finding.people or 0) > result.contradicted + result.degenerate:
            return f"In the whole table, it fails for {affected:,} of {finding.checked or 0:,}."
    return ""


def reach(cell: ResultCell) -> str:
    """Returns a sentence on the rows that decide a result, with the share that its finding has."""
    failed = cell.status == "fail" and cell.contradicted + cell.degenerate
    short = failed or cell.row_count - cell.supported
    others = {
        "too close to tell": 0 if failed else cell.undecided,
        "with reasons that are empty, tied or every feature": cell.degenerate,
    }
    rest = " and ".join(f"{n:,} {how}" for how, n in others.items() if n)
    limit = f"{percent(cell.tolerance)} may" if cell.tolerance else "none may"
    return (
        f"{short:,} of {counted(cell.row_count, 'row')} ({percent(short / cell.row_count)}) "
        f"{'clearly ' if failed else ''}fall{'s' if short == 1 else ''} short, where {limit}."
        + (f" That includes {rest}." if rest else "")
        + (
            f" For {cell.undecided:,} more it is too close to tell."
            if failed and cell.undecided
            else ""
        )
    )


def short_interval(cell: ResultCell) -> str:
    """Returns the confidence interval of the share of rows that fall short.

    It is empty if the whole table was audited, and for audits of format 1.
    """
    if cell.short_low == cell.short_high:
        return ""
    return f"{share(cell.short_low)} to {share(cell.short_high)}"


def exception(granted: Signoff) -> str:
    """Returns a line that says who granted an exception, until when and why."""
    by, note = one_line(granted.signed_by, 60), one_line(granted.note, 300)
    return f"Exception until {granted.until}, by {by}: {note}"


def subject(result: Finding | ResultCell) -> str:
    """Returns "hypothesis / explainer", or as much of that as the result has."""
    return " / ".join(name for name in (result.hypothesis, result.explainer) if name)


def status(result: Finding | ResultCell) -> str:
    """Returns a status in capitals, and notes if it is not counted or passes by construction."""
    notes = [] if result.gate or result.status == "skipped" else ["not counted"]
    if isinstance(result, ResultCell) and result.by_construction and result.status == "pass":
        notes.append("by construction")
    return result.status.upper() + (f" ({', '.join(notes)})" if notes else "")


def agreement(cell: ResultCell) -> str:
    """Returns the mean agreement with its interval, as "0.85 (0.80-0.90)"."""
    if cell.agreement is None:
        return NOTHING
    mean = figure(cell.agreement)
    digits = len(mean.partition(".")[2])
    ends = cell.agreement_low, cell.agreement_high
    low, high = (f"{end:.{digits}f}" for end in ends)
    if low == high:
        # Rounding must not pass a narrow interval off as certainty.
        low, high = (figure(end, digits + 1) for end in ends)
    return f"{mean} ({low}-{high})"


def names(features: Sequence[str], most: int = 6) -> str:
    """Returns the first `most` names, joined by commas, and a count of the rest."""
    shown = ", ".join(one_line(name, 40) for name in features[:most]) or "no feature"
    return shown + (f" and {len(features) - most:,} more" if len(features) > most else "")


def figure(value: float | None, digits: int = 2) -> str:
    """Returns a rounded number, or "n/a" for None."""
    return NOTHING if value is None else rounded(value, digits)


def share(value: float | None) -> str:
    """Returns a share as a percentage, or "n/a" for None."""
    return NOTHING if value is None else percent(value)


def day(when: date) -> str:
    """Returns a day, as "3 Jan 2027"."""
    return f"{when.day} {when:%b %Y}"


def weight(woe: float | None) -> str:
    """Returns a weight of evidence to two decimals, or "+inf", "-inf" or "n/a"."""
    if woe is None:
        return NOTHING
    return f"{woe:+}" if math.isinf(woe) else f"{woe:z.2f}"


def one_line(text: str, most: int | None = None) -> str:
    """Returns text with control characters and line breaks escaped, cut in the middle to `most`."""
    text = printable(text).replace("\n", "\\n")
    if most is None or len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 3]}...{text[-tail:]}"


def pieces(text: str, audit_id: str | None = None) -> Iterator[tuple[str, bool]]:
    """Yields the pieces of a finding's sentence, each with whether it is `code`.

    With `audit_id`, a suggested `woe sql` command is pinned to that audit with `--audit`.
    """
    at = 0
    for found in _QUOTED_OR_CODE.finditer(text):
        if code := found[1]:
            yield text[at : found.start()], False
            pinned = audit_id and code.startswith("woe sql ")
            yield f"{code} --audit {audit_id}" if pinned else code, True
            at = found.end()
    yield text[at:], False
