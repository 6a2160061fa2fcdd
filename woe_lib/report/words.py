"""The wording and number formats that the terminal, the artifacts and the page share."""

import math
import re
from collections.abc import Iterator, Sequence

from woe_lib.checks.finding import Finding
from woe_lib.report.cells import Cell
from woe_lib.report.results import Results
from woe_lib.store.log import Signoff
from woe_lib.text import printable, rounded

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
_TOPICS = {
    "stability": "Stability of the reasons",
    "robustness": "Reasons under variation",
    "nothing_varied": "Variation between runs",
    "reasons_matter": "Effect of the reasons",
    "weak_region": "Groups with weaker reasons",
    "production_score": "Production's scores",
    "columns_by_position": "Order of the columns",
    "column_has_no_effect": "Effect of each column",
    "shap_close_values": "Values that shap takes for equal",
    "sparse_fitting": "Zeros or gaps in fitting",
    "alignment": "Expected reasons",
    "faithfulness": "Match with global importance",
    "explainer_agreement": "Agreement between explainers",
    "unused_feature_selected": "Unused features as reasons",
    "lime_impossible_values": "Values that LIME samples",
    "tree_shap_sum": "Sum of TreeSHAP's values",
    "drift": "Drift in the reasons",
    "out_of_range": "Values out of range",
    "missing_values_jump": "Missing values",
    "user_expectations": "Your expectations",
}
# For each kind of hypothesis: what it claims, and what it means to be contradicted.
_CLAIMS = {
    "stability": ("the reasons repeat from run to run", "The reasons change from run to run"),
    "alignment": ("the reasons are the expected ones", "The reasons are not the expected ones"),
    "faithfulness": (
        "the reasons follow the model's global importances",
        "The reasons differ from the model's global importances",
    ),
    "explainer_agreement": ("the explainers agree", "The explainers give different reasons"),
    "issued_reasons": ("the issued reasons reproduce", "The issued reasons do not reproduce"),
    "prohibited_reasons": ("no prohibited reason is given", "Prohibited reasons were given"),
    # Where more than the seed differs, that says more than the kind does.
    "input": (
        "the reasons survive a small change to the inputs",
        "A small change to the inputs changes the reasons",
    ),
    "model": ("the reasons survive a refit", "Refitting the model changes the reasons"),
    "both": (
        "the reasons survive a refit with slightly changed inputs",
        "A refit with slightly changed inputs changes the reasons",
    ),
    "challenger": ("both models give the same reasons", "The two models give different reasons"),
}
_FAULTS = {
    "drift": "The reasons have shifted since the baseline audit",
    "constant_column": "An input has gone constant",
    "missing_values_jump": "More inputs are missing than in training",
    "out_of_range": "Inputs are outside their training range",
    "unseen_categories": "Inputs hold categories that training did not",
    "user_expectations": "The data breaks one of your expectations",
    "unused_feature_selected": "A feature that the model ignores was given as a reason",
    "lime_impossible_values": "LIME samples impossible values",
    "nothing_tested": "No hypothesis that counts was tested",
    "nothing_varied": "Nothing varied between the runs",
    "no_reasons": "There were no reasons to check",
    "refits": "The refits all came out the same",
    "reasons_matter": "The reasons are not shown to move the output more than others would",
    "weak_region": "The reasons fail more often for one group",
    "production_score": "The model is not shown to give production's scores",
    "columns_by_position": "The columns' order could not be checked",
    "column_has_no_effect": "A column never changes the model's output",
    "model_version": "The model was saved with another version of its library",
}
# Findings put users' names in double quotes, and a backtick in one of those is not markup.
_QUOTED_OR_CODE = re.compile(r'"[^"]*"|`([^`"]+)`')


def headline(results: Results) -> str:
    """The verdict's reason, in a sentence."""
    counted = [finding.status for finding in results.findings if finding.gate]
    failed, warned = counted.count("fail"), counted.count("warn")
    total = count(len(counted) - counted.count("skipped"), "counted check")
    if failed:
        return f"{failed:,} of {total} failed" + (f", and {warned:,} warned." if warned else ".")
    if warned:
        return f"{warned:,} of {total} warned, and none failed."
    if results.audit["verdict"] != "pass":
        return "No hypothesis applied to any row, so nothing was shown."
    untested = f" Not tested: {names(results.untested, 3)}." if results.untested else ""
    return f"{counted.count('pass'):,} of {total} passed.{untested}"


def model(results: Results) -> str:
    audit = results.audit
    if audit["model"] is None:
        return "None: the explanations were imported"
    if audit["score"] is None:
        return str(audit["model"])
    score = f"{audit['score_name']} {figure(audit['score'], 3)}"
    # Only of a model that the audit trained is it known which rows it has not seen.
    trained = results.spec["model"]["train"]
    return f"{audit['model']}, " + (f"held-out {score}" if trained else f"{score} on these rows")


def runs(results: Results) -> str:
    """A row's number of runs, which under `runs: auto` is its own."""
    most: int = max(explainer["runs"] for explainer in results.explainers)
    fewest: int = min(
        *(explainer["runs"] for explainer in results.explainers),
        *(cell.fewest_runs for cell in results.cells if cell.row_count),
        most,
    )
    return f"{fewest:,} to " * (fewest < most) + count(most, "run")


def size(results: Results) -> str:
    return (
        f"{count(results.audit['row_count'], 'row')} x {runs(results)} x "
        f"{count(len(results.explainers), 'explainer')}"
    )


def work(results: Results) -> str:
    computed, cached = (results.audit[f"explanations_{how}"] for how in ("computed", "cached"))
    return f"{size(results)}: {computed:,} computed, {cached:,} cached"


def topic(finding: Finding) -> str:
    return topic_of(finding.code)


def topic_of(code: str) -> str:
    return _TOPICS.get(code, code.replace("_", " ").capitalize())


def fault(finding: Finding, results: Results) -> str:
    """A failure or a warning, in a few plain words."""
    if not (cell := results.cell_of(finding)):
        return _FAULTS.get(finding.code, topic(finding))
    claim, denial = _CLAIMS[cell.source if cell.source and cell.source != "seed" else finding.code]
    # Degenerate rows fail a hypothesis too, but show nothing against it.
    if cell.contradicted <= cell.tolerance * cell.row_count:
        return f"Too few rows show that {claim}"
    return f"{denial}: {names(cell.prohibited, 3)}" if cell.prohibited else denial


def reach(cell: Cell) -> str:
    """For how many rows a result falls short, without the method's terms."""
    short = cell.row_count - cell.supported
    others = {
        "too close to tell": cell.undecided,
        "with reasons that are empty, tied or every feature": cell.degenerate,
    }
    rest = " and ".join(f"{n:,} {how}" for how, n in others.items() if n)
    limit = f"{100 * cell.tolerance:g}% may" if cell.tolerance else "none may"
    return (
        f"{short:,} of {count(cell.row_count, 'row')} ({percent(short / cell.row_count)}) "
        f"fall{'s' * (short == 1)} short, where {limit}."
    ) + (f" That includes {rest}." if rest else "")


def short_interval(cell: Cell) -> str:
    """On the share of all such rows that fall short. Empty for a whole table, and in format 1."""
    if cell.short_low == cell.short_high:
        return ""
    return f"{percent(cell.short_low)} to {percent(cell.short_high)}"


def exception(granted: Signoff) -> str:
    by, note = one_line(granted.signed_by, 60), one_line(granted.note, 300)
    return f"Exception until {granted.until}, by {by}: {note}"


def shared_fault(finding: Finding, results: Results) -> str:
    """The fault as a sentence, with every explainer that has it."""
    said = fault(finding, results)
    explainers = [
        other.explainer
        for other in results.problems
        if other.explainer
        and (other.code, other.hypothesis) == (finding.code, finding.hypothesis)
        and fault(other, results) == said
    ]
    label = "explainer" + "s" * (len(explainers) > 1)
    return f"{said} ({label} {names(explainers, 3)})." if explainers else f"{said}."


def subject(result: Finding | Cell) -> str:
    """The hypothesis and the explainer, where it has them."""
    return " / ".join(name for name in (result.hypothesis, result.explainer) if name)


def status(result: Finding | Cell) -> str:
    counted = result.gate or result.status == "skipped"
    notes = ["not counted"] * (not counted)
    if isinstance(result, Cell) and result.by_construction and result.status == "pass":
        notes.append("by construction")
    return result.status.upper() + (f" ({', '.join(notes)})" if notes else "")


def agreement(cell: Cell) -> str:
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


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def names(features: Sequence[str], most: int = 6) -> str:
    shown = ", ".join(one_line(name, 40) for name in features[:most]) or "no feature"
    return shown + (f" and {len(features) - most:,} more" if len(features) > most else "")


def figure(value: float | None, digits: int = 2) -> str:
    return NOTHING if value is None else rounded(value, digits)


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    whole, _, decimals = figure(share).partition(".")
    # Moving the point in the text keeps a second rounding from turning 0.005 into 0%.
    return f"{int(whole + decimals[:2])}.{decimals[2:]}".rstrip(".") + "%"


def weight(woe: float | None) -> str:
    if woe is None:
        return NOTHING
    return f"{woe:+}" if math.isinf(woe) else f"{woe:z.2f}"


def one_line(text: str, most: int | None = None) -> str:
    """Users' text with no control character or line break, cut in the middle to `most`."""
    text = printable(text).replace("\n", "\\n")
    if most is None or len(text) <= most:
        return text
    tail = most // 3
    return f"{text[: most - tail - 3]}...{text[-tail:]}"


def pieces(text: str, audit_id: str | None = None) -> Iterator[tuple[str, bool]]:
    """A finding's sentence in pieces, each with whether it is `code`.

    With `audit_id`, a query that it suggests goes on showing that audit after there are newer ones.
    """
    at = 0
    for found in _QUOTED_OR_CODE.finditer(text):
        if code := found[1]:
            yield text[at : found.start()], False
            pinned = audit_id and code.startswith("woe sql ")
            yield f"{code} --audit {audit_id}" if pinned else code, True
            at = found.end()
    yield text[at:], False
