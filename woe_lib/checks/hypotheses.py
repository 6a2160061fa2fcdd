"""Words the findings for one explainer and one hypothesis."""

from collections.abc import Iterable
from dataclasses import replace

from woe_lib.checks.census import census_message
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.checks.result import HypothesisResult
from woe_lib.checks.verdict import any_tested
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.summary import Summary
from woe_lib.text import counted, percent, rounded

# The code of a hypothesis's result, by its kind of reference.
CODES = {
    "mean": finding_code(
        "stability",
        question="repeat",
        topic="Stability of the reasons",
        title="The reasons change from run to run",
        claim="the reasons repeat from run to run",
    ),
    "unvaried": finding_code(
        "robustness",
        question="robust",
        topic="Reasons under variation",
        title="The reasons change when something is varied",
        claim="the reasons survive what was varied",
    ),
    "list": finding_code(
        "alignment",
        question="expected",
        topic="Expected reasons",
        title="The reasons are not the expected ones",
        claim="the reasons are the expected ones",
    ),
    "model": finding_code(
        "faithfulness",
        question="expected",
        topic="Match with global importance",
        title="The reasons differ from the model's global importances",
        claim="the reasons follow the model's global importances",
    ),
    "explainer": finding_code(
        "explainer_agreement",
        question="expected",
        topic="Agreement between explainers",
        title="The explainers give different reasons",
        claim="the explainers agree",
    ),
    "columns": finding_code(
        "issued_reasons",
        question="issued",
        topic="Issued reasons",
        title="People were not given the model's real reasons",
        claim="people were given the model's real reasons",
    ),
}
PROHIBITED = finding_code(
    "prohibited_reasons",
    question="permitted",
    topic="Prohibited reasons",
    title="Prohibited reasons were given",
    claim="no prohibited reason is given",
)
NO_REASONS = finding_code(
    "no_reasons", question="permitted", topic="No reasons", title="There were no reasons to check"
)
NOTHING_VARIED = finding_code(
    "nothing_varied",
    question="repeat",
    topic="Variation between runs",
    title="Nothing varied between the runs",
)
NOTHING_TESTED = finding_code(
    "nothing_tested",
    question=None,
    topic="Nothing tested",
    title="No hypothesis that counts was tested",
)

# Where runs differ in more than their seed, that says more than the kind of reference does.
# Each entry has the claim, and the title when the claim is contradicted.
BY_VARIATION = {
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
_FEWER = "Give a `top_k`, or a lower `tau`, that leaves some features out."
_REFIT_INSTEAD = (
    "A nudge cannot move a category or a count with few values. Use `vary: {model: bootstrap}`."
)
_CHECK_OUTPUT = "Check that the model's output varies, and that the explainer reads it."


def hypothesis_findings(
    result: HypothesisResult, next_step: str, how_to_vary: str
) -> list[Finding]:
    """Returns the result's finding, and then a warning if less was tested than it suggests.

    `next_step` is the advice if it falls short, and `how_to_vary` the advice if nothing varied.
    """
    summary, hypothesis = result.summary, result.hypothesis
    census, people = summary.census, summary.tally.failed if summary.sample.whole else None
    if summary.status == "skipped":
        message, next_step = _skipped(result, how_to_vary)
    else:
        message = _message(result) if summary.rows else ""
    if census and summary.status != "skipped" and (found := census_message(census, hypothesis)):
        complete = census.explained and summary.deterministic == summary.rows
        message = found if complete else f"{found} {message}".strip()
        if complete or census.tally.failed:
            people = None if census.set_up else census.tally.failed
    excludes = hypothesis.options.match == "excludes"
    code = PROHIBITED if excludes else CODES[hypothesis.kind]
    names = (result.explainer, result.name)
    checked = max(summary.rows, census.tally.rows if census else 0)
    finding = Finding(
        code, summary.status, message, next_step, *names, hypothesis.gate, checked, people
    )
    if result.options.vary and hypothesis.kind == "mean" and not excludes:
        finding = replace(finding, question="robust")
    if (
        excludes
        and not (result.untested or (census and census.needs_no_rows))
        and (lacking := _no_reasons(summary, hypothesis))
    ):
        return [finding, Finding(NO_REASONS, "warn", *lacking, *names, hypothesis.gate)]
    if result.by_construction and not result.varied_twin:
        message = (
            "This explainer gives the same answer in every run by construction, so repeating it "
            "tested nothing. Its reasons may still change with the inputs, or with a refit."
        )
        return [finding, Finding(NOTHING_VARIED, "warn", message, how_to_vary, *names, gate=False)]
    return [finding]


def nothing_tested(findings: Iterable[Finding]) -> list[Finding]:
    """Returns a warning if no hypothesis that counts toward the verdict was tested."""
    if any_tested(findings):
        return []
    message = "No hypothesis that counts was tested: each is skipped, or has `gate: false`."
    step = "Set `gate: true` on a hypothesis, or follow the next step of one that was skipped."
    return [Finding(NOTHING_TESTED, "warn", message, step)]


def _skipped(result: HypothesisResult, how_to_vary: str) -> tuple[str, str]:
    match result.untested:
        case "itself":
            return (
                "This explainer is the reference, or has its options and a model that predicts as "
                "its model does, so it would only be compared with itself.",
                "Name the other explainers under the hypothesis's `explainers`. `reference: mean` "
                "tests whether this one repeats.",
            )
        case "no_vary":
            return (
                "This explainer has no `vary`, so there is nothing to compare with its unvaried "
                "reasons.",
                how_to_vary,
            )
        case "other_refits":
            return (
                "Fitting the model again does not give this model, so the refits' reasons say "
                "nothing of its own.",
                "Follow the next step of `refit_recipe`.",
            )
        case "same_refits":
            return (
                "The refits all came out the same, so they say nothing of how the reasons would "
                "survive another fit.",
                "If the model's fit has no randomness, use `vary: {model: bootstrap}`. If you "
                "listed files, check that they differ.",
            )
    return _why_untested(result)


def how_to_test(result: HypothesisResult) -> str:
    """Returns what to do about rows on which the hypothesis could not have failed."""
    return _why_untested(result)[1]


def _why_untested(result: HypothesisResult) -> tuple[str, str]:
    summary = result.summary
    most = summary.verdicts["not_applicable"] / 2
    if summary.all_zero >= most:
        return "Every attribution is zero, so there were no reasons to check.", _CHECK_OUTPUT
    if summary.all_features >= most:
        return "Every row's set holds all the features, so no run could differ.", _FEWER
    if result.hypothesis.kind != "columns":
        return "The nudges moved nothing that the model uses, in any row.", _REFIT_INSTEAD
    return (
        "No audited row has an issued reason, so there was nothing to compare.",
        "Check `reference.columns`, or audit rows for which reasons were issued.",
    )


def _no_reasons(summary: Summary, hypothesis: Hypothesis) -> tuple[str, str] | None:
    rows = sum(summary.verdicts.values())
    if summary.all_zero:
        return (
            f"Every attribution is zero in {summary.all_zero:,} of {counted(rows, 'row')}, "
            "where none should be. With no reasons, they show nothing about prohibited ones.",
            _CHECK_OUTPUT,
        )
    if summary.empty == rows and summary.rows:
        return (
            f"No run of any row has a {hypothesis.options.sign} attribution, so none could have "
            "given a prohibited reason.",
            "Check `sign` and `output`, and that the audited rows are those that get reasons.",
        )
    return None


def _message(result: HypothesisResult) -> str:
    summary, hypothesis = result.summary, result.hypothesis
    low, high = summary.agreement_low or 0, summary.agreement_high or 0
    # These may round outward, which spares a lower end of 0.0000000001.
    interval = f"{_figure(low if low > 0.005 else 0)} to {_figure(high if high < 0.995 else 1)}"
    sentences = [
        f"{_head(summary, hypothesis)}.",
        f"Mean agreement is {_figure(summary.agreement)} ({percent(hypothesis.confidence)} "
        f"interval {interval}), and each row needs {hypothesis.min_agreement:g}.",
        _beyond_the_sample(summary),
    ]
    if summary.status == "pass" and result.by_construction:
        sentences.append("This holds by construction: nothing varies between runs.")
    if summary.decision_changed:
        sentences.append(f"The decision changed in {percent(summary.decision_changed)} of runs.")
    if summary.all_zero:
        sentences.append(
            f"Left out, with every attribution zero: {counted(summary.all_zero, 'row')}."
        )
    if summary.all_features:
        sentences.append(
            f"Left out, with every feature in the set: {counted(summary.all_features, 'row')}."
        )
    if (rest := summary.verdicts["not_applicable"] - summary.all_zero - summary.all_features) > 0:
        why = "no issued reason" if hypothesis.kind == "columns" else "nothing moved by the nudges"
        sentences.append(f"Left out, with {why}: {counted(rest, 'row')}.")
    if summary.stopped_early:
        sentences.append(
            f"{counted(summary.stopped_early, 'row')} got no further runs, since those could not "
            "have changed the verdict."
        )
    return " ".join(sentences)


def _head(summary: Summary, hypothesis: Hypothesis) -> str:
    verdicts, rows, tally = summary.verdicts, summary.rows, summary.tally
    allowed = f"the {percent(hypothesis.tolerance)} allowed"
    if summary.status == "fail" and tally.failed:
        kinds = [kind for kind in ("contradicted", "degenerate") if verdicts[kind]]
        return f"{_part(tally.failed, rows)} {' or '.join(kinds)}, over {allowed}"
    if summary.status == "warn" and tally.too_few_tested(hypothesis.tolerance):
        return f"{_part(tally.untested, rows + tally.untested)} not tested, over {allowed}"
    if summary.status == "warn":
        side = "over" if summary.short / rows > hypothesis.tolerance else "not clearly within"
        return (
            f"{_part(summary.short, rows)} not supported, {side} {allowed}, "
            f"with {verdicts['undecided']:,} undecided"
        )
    needed = percent(1 - hypothesis.tolerance)
    return f"{_part(verdicts['supported'], rows)} supported, with {needed} needed"


def _beyond_the_sample(summary: Summary) -> str:
    if summary.sample.whole:
        return "No row was left out by sampling."
    low, high = summary.short_low or 0, summary.short_high or 0
    # A failure's own share leaves the undecided rows out.
    wider = ", undecided ones included" if summary.verdicts["undecided"] else ""
    return f"Among all rows like these, {percent(low)} to {percent(high)} fall short{wider}."


def _part(count: int, rows: int) -> str:
    verb = "is" if count == 1 else "are"
    return f"{count:,} of {counted(rows, 'row')} ({percent(count / rows)}) {verb}"


def _figure(share: float | None) -> str:
    return "unknown" if share is None else rounded(share, 2)
