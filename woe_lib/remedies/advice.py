"""Words the next step for a result: why it falls short, and then the remedies for that."""

from woe_lib.checks.census import census_advice
from woe_lib.checks.finding import Finding
from woe_lib.checks.hypotheses import how_to_test, hypothesis_findings
from woe_lib.checks.result import HypothesisResult
from woe_lib.errors import listed
from woe_lib.hypotheses.summary import main_cause
from woe_lib.remedies.catalog import REMEDIES
from woe_lib.spec.edits import Edit
from woe_lib.spec.lines import stated, unused_name
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.verdicts import runs_needed
from woe_lib.text import counted

_DIFFERENT_ANSWERS = {
    "mean": "Check that `match` suits `reference: mean`.",
    "unvaried": "Check that `match` suits `reference: unvaried`.",
    "list": "Compare `mean_set` with `reference` in the `evidence` view, then review the model or "
    "the list.",
    "model": "A correct local explanation often differs from the global one. Compare `mean_set` "
    "with `reference` in the `evidence` view.",
    "explainer": "The choice of explainer or model decides the reasons on these rows. Choose one, "
    "and record why.",
    "columns": "Check that the issued reasons used this model, explainer, `output` and `sign`.",
}


def findings_with_advice(result: HypothesisResult) -> list[Finding]:
    """Returns the findings on one result."""
    return hypothesis_findings(
        result, next_step(result) if result.short else "", how_to_vary(result)
    )


def next_step(result: HypothesisResult, *, after_tuning: bool = False) -> str:
    """Returns the diagnosis and the remedies. `after_tuning` leaves out those that tune tried."""
    sentences = [_diagnosis(result)]
    if result.hypothesis.options.match == "excludes" and result.summary.verdicts["contradicted"]:
        sentences.insert(
            0, "`woe sql prohibited_reasons` lists the rows, with each feature and its runs."
        )
    sentences += [
        remedy.advice(result)
        for remedy in REMEDIES
        if result.obstacle in remedy.obstacles and not (after_tuning and remedy.tuned)
    ]
    if result.obstacle in ("sampling_noise", "near_tie") and not after_tuning:
        sentences.append("`woe tune` compares the options, and confirms one.")
    return " ".join(filter(None, sentences))


def how_to_vary(result: HypothesisResult) -> str:
    """Returns the lines that add a varied twin of the explainer, and a hypothesis about it."""
    if result.varied_twin:
        return f'Judge these reasons by the results of "{result.varied_twin}", which varies them.'
    if result.options.method == "imported":
        return "Imported runs cannot be varied. Leave them out of the hypothesis's `explainers`."
    if result.possible_vary is None:
        return (
            "Refit the model a few times, and give a copy of this explainer the files, as `model` "
            "under its `vary`."
        )
    suffix = "nudged" if "input" in result.possible_vary else "refit"
    twin = unused_name(result.explainer, suffix, result.taken)
    explainer = stated(result.options) | {"vary": result.possible_vary}
    about = {"reference": "unvaried", "explainers": [twin]}
    name, claim = unused_name(twin, "robust", result.taken), stated(result.hypothesis.options)
    return (
        f"{Edit('explainers', twin, explainer, new=True)} "
        f"{Edit('hypotheses', name, about | claim | about, new=True)}"
    )


def _diagnosis(result: HypothesisResult) -> str:
    """Returns what most stands in the way of a pass, and on how many rows."""
    summary, hypothesis = result.summary, result.hypothesis
    rows = counted(main_cause(summary, hypothesis)[1], "row")
    match result.obstacle:
        case "whole_table":
            assert summary.census is not None
            return census_advice(summary.census, hypothesis)
        case "untested":
            return how_to_test(result)
        case "too_few_rows" if hypothesis.tolerance == 0:
            return "A sample cannot show that nobody is affected."
        case "too_few_rows":
            return (
                f"{counted(summary.rows, 'row')} cannot show that the share is within `tolerance`."
            )
        case "too_few_runs" if runs_needed(hypothesis.min_agreement, hypothesis.confidence) == 1:
            return "One run is only compared with itself."
        case "too_few_runs":
            return (
                f"Even {summary.runs} of {summary.runs} runs cannot show an agreement of "
                f"{hypothesis.min_agreement:g}."
            )
        case "undecided":
            undecided = counted(summary.verdicts["undecided"], "row")
            return f"{summary.runs} runs leave {undecided} undecided, and more may settle it."
        case "different_answer":
            return (
                f"On {rows} the mean explanation itself does not match, so more samples will not "
                f"help. {_DIFFERENT_ANSWERS[hypothesis.kind]}"
            )
        case "input" | "model":
            return _under_variation(result, rows)
        case "background":
            return f"A fixed background would mend {rows}."
        case "sampling_noise" if summary.samples_needed is None:
            return (
                f"Sampling noise holds back {rows} even with nothing else varied. Mend that first, "
                "on this explainer without `vary`. It will not undo what the variation adds."
            )
        case "sampling_noise":
            return f"Sampling noise holds back {rows}."
        case "near_tie":
            return (
                f"On {rows} the cut is too close to call even with {FACTORS[-1]} times the "
                f"samples, most often between {listed(summary.tied_features)}."
            )
        case "degenerate":
            return (
                f"On {rows} the sets are empty, tied at the cut or hold every feature, so a match "
                "proves nothing. Check that the model's output varies there, and that "
                f"`{'top_k' if hypothesis.top_k else 'tau'}` leaves some features out."
            )
    more = ", and add `runs` to settle undecided rows" if result.runs_from == "spec" else ""
    return (
        f"The runs differ on {rows}, and this explainer has no `samples` to raise. See `swaps` in "
        f"the `evidence` view for the features that trade places{more}."
    )


def _under_variation(result: HypothesisResult, rows: str) -> str:
    change = "the model is refitted" if result.cause == "model" else "the inputs are nudged"
    sentences = [f"On {rows} the reasons hold until {change}, which no number of samples can cure."]
    if result.hints.swapped:
        sentences.append(f"Most often {listed(result.hints.swapped)} trade places.")
    if result.cause == "input":
        sentences.append(
            "`margin` and `decision_changed` in the `evidence` view tell a near tie from a step in "
            "the model beside the row."
        )
    return " ".join(sentences)
