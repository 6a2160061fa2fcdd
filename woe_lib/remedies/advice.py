"""The next step for a hypothesis that falls short. What is offered to paste would be accepted."""

from woe_lib import limits
from woe_lib.checks.result import Setting
from woe_lib.errors import listed
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.regrouping import CORRELATED, Regrouping
from woe_lib.hypotheses.summary import Summary, main_cause
from woe_lib.spec.edits import Edit, is_exact_form, with_method
from woe_lib.spec.lines import stated, unused_name
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.looks import ROW_LOOKS, RUN_LOOKS, RUNS_FOR_EVERY_RUN
from woe_lib.stats.verdicts import runs_needed
from woe_lib.text import counted, percent, rounded

_RUN_TUNE = "`woe tune` compares the options, and confirms one."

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


def next_step(summary: Summary, hypothesis: Hypothesis, setting: Setting) -> str:
    """The remedy for what most stands in the way of a pass."""
    if summary.short / summary.rows <= hypothesis.tolerance:
        return (
            f"The share that falls short is too near `tolerance` for {ROW_LOOKS[-1]:,} rows to "
            "tell. Set `rows: all`."
        )
    cause, count = main_cause(summary, hypothesis)
    look = ""
    if hypothesis.options.match == "excludes" and summary.verdicts["contradicted"]:
        look = "`woe sql prohibited_reasons` lists the rows, with each feature and its runs. "
    return look + _remedy(cause, counted(count, "row"), summary, hypothesis, setting)


def only_undecided(summary: Summary, hypothesis: Hypothesis, setting: Setting) -> bool:
    """Whether most rows that fall short agree often enough, but have too few runs to show it."""
    return (
        summary.status == "warn"
        and setting.runs_from != "auto"
        and 2 * summary.verdicts["undecided"] > summary.short
        and (summary.agreement or 0) > hypothesis.min_agreement
    )


def how_to_vary(hypothesis: Hypothesis, setting: Setting) -> str:
    """The lines that add a varied twin of the explainer, and a hypothesis about it."""
    if setting.varied_twin:
        return f'Judge these reasons by the results of "{setting.varied_twin}", which varies them.'
    if setting.options.method == "imported":
        return "Imported runs cannot be varied. Leave them out of the hypothesis's `explainers`."
    if setting.possible_vary is None:
        return (
            "Refit the model a few times, and give a copy of this explainer the files, as `model` "
            "under its `vary`."
        )
    suffix = "nudged" if "input" in setting.possible_vary else "refit"
    twin = unused_name(setting.explainer, suffix, setting.taken)
    explainer = stated(setting.options) | {"vary": setting.possible_vary}
    about = {"reference": "unvaried", "explainers": [twin]}
    name, claim = unused_name(twin, "robust", setting.taken), stated(hypothesis.options)
    return (
        f"{Edit('explainers', twin, explainer, new=True)} "
        f"{Edit('hypotheses', name, about | claim | about, new=True)}"
    )


def _remedy(
    cause: str, rows: str, summary: Summary, hypothesis: Hypothesis, setting: Setting
) -> str:
    cut = "top_k" if hypothesis.top_k else "tau"
    match cause:
        case "different_answer":
            return (
                f"On {rows} the mean explanation itself does not match, so more samples will not "
                f"help. {_DIFFERENT_ANSWERS[hypothesis.kind]}"
            )
        case "too_few_runs":
            return _more_runs(summary.runs, hypothesis, setting)
        case "input" | "model" if only_undecided(summary, hypothesis, setting):
            more = "Supply more files." if setting.runs_from == "files" else "Set `runs: auto`."
            undecided = counted(summary.verdicts["undecided"], "row")
            return (
                f"{summary.runs} runs leave {undecided} undecided, and more may settle it. {more}"
            )
        case "input" | "model":
            return _under_variation(cause, rows, hypothesis, setting)
        case "background":
            can_grow = getattr(setting.options, "background", 0) < limits.BACKGROUND_ROWS
            first = "Raise `background`, or turn" if can_grow else "Turn"
            return f"A fixed background would mend {rows}. {first} off `resample_background`."
        case "sampling_noise":
            return f"{_more_samples(rows, summary, setting)}{_exact_method(setting)} {_RUN_TUNE}"
        case "near_tie":
            opening = "If they are one reason, group them"
            grouped = _grouping(setting.regrouping, hypothesis, opening)
            return (
                f"On {rows} the cut is too close to call even with {FACTORS[-1]} times the "
                f"samples, most often between {listed(summary.tied_features)}."
                f"{_exact_method(setting)}{grouped} Another `{cut}` may help. {_RUN_TUNE}"
            )
        case "degenerate":
            return (
                f"On {rows} the sets are empty, tied at the cut or hold every feature, so a match "
                "proves nothing. Check that the model's output varies there, and that "
                f"`{cut}` leaves some features out."
            )
    more = ", and add `runs` to settle undecided rows" * (setting.runs_from == "spec")
    return (
        f"The runs differ on {rows}, and this explainer has no `samples` to raise. See `swaps` in "
        f"the `evidence` view for the features that trade places{more}."
    )


def _more_runs(runs: int, hypothesis: Hypothesis, setting: Setting) -> str:
    needed = runs_needed(hypothesis.min_agreement, hypothesis.confidence)
    problem = f"Even {runs} of {runs} runs cannot show an agreement of {hypothesis.min_agreement:g}"
    if needed == 1:
        problem, needed = "One run is only compared with itself", RUNS_FOR_EVERY_RUN
    if needed > limits.RUNS:
        return f"{problem}, nor can the limit of {limits.RUNS:,}. Lower `min_agreement`."
    if setting.runs_from == "files":
        return f"{problem}. Supply {needed} or more runs, or lower `min_agreement`."
    stops = f", and `runs: auto` stops at {RUN_LOOKS[-1]}" * (setting.runs_from == "auto")
    return f"{problem}{stops}. Set `runs` to {needed} or more."


def _more_samples(rows: str, summary: Summary, setting: Setting) -> str:
    needed = summary.samples_needed
    if needed is None:
        return (
            f"Sampling noise holds back {rows} even with nothing else varied. Mend that first, on "
            "this explainer without `vary`. It will not undo what the variation adds."
        )
    problem, budget = f"Sampling noise holds back {rows}", setting.passing_samples or needed
    if setting.most_samples is not None and budget > setting.most_samples:
        return (
            f"{problem}, and mending that is forecast to take more samples than the limit of "
            f"{setting.most_samples:,}. Give fewer reasons, or group the features that "
            "`woe sql swapped_reasons` lists."
        )
    if setting.passing_samples:
        return f"{problem}. `samples: {budget}` is the least that is forecast to pass."
    return (
        f"{problem}, which `samples: {budget}` is forecast to mend, but no budget up to "
        f"{FACTORS[-1]} times this one is forecast to pass."
    )


def _exact_method(setting: Setting) -> str:
    """Its twins change with it, or they would go on testing an explainer that is not used."""
    options = setting.options
    method = next((each for each in setting.exact_methods if is_exact_form(each, options)), None)
    if method is None:
        return ""
    family = {setting.explainer: options, **setting.twins}
    edits = (Edit("explainers", name, with_method(own, method)) for name, own in family.items())
    scale = " For a boosted or logistic classifier it explains log-odds." * setting.classifier
    return f" `{method}` has no sampling noise. {' '.join(map(str, edits))}{scale}"


def _under_variation(cause: str, rows: str, hypothesis: Hypothesis, setting: Setting) -> str:
    change = "the model is refitted" if cause == "model" else "the inputs are nudged"
    swapped = f" Most often {listed(setting.swapped)} trade places." if setting.swapped else ""
    grouped = _grouping(
        setting.regrouping,
        hypothesis,
        f"Features that trade places are correlated ({CORRELATED:g} or more by rank), so the model "
        "can use either. Group them",
    )
    if grouped:
        other = ""
    elif cause == "model":
        other = " A model that is more regularised, or is a mean of refits, gives steadier reasons."
    else:
        other = (
            " `margin` and `decision_changed` in the `evidence` view tell a near tie from a step "
            "in the model beside the row."
        )
    return (
        f"On {rows} the reasons hold until {change}, which no number of samples can cure."
        f"{swapped}{grouped}{other}"
    )


def _grouping(regrouping: Regrouping | None, hypothesis: Hypothesis, opening: str) -> str:
    if regrouping is None:
        return ""
    had = hypothesis.grouping.groups()
    edits = (Edit("data.groups", k, v, new=k not in had) for k, v in regrouping.groups.items())
    text = f" {opening}. {' '.join(map(str, edits))}"
    before, after = regrouping.before, regrouping.after
    if before is None or after is None:
        return text
    return (
        f"{text} On the stored runs of {counted(regrouping.rows, 'row')}, that takes "
        f"mean agreement from {rounded(before.agreement, 2)} to {rounded(after.agreement, 2)}, "
        f"and the rows supported from {percent(before.supported)} to {percent(after.supported)}."
    )
