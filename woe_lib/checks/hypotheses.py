"""The finding for one explainer and one hypothesis."""

from woe_lib.checks.finding import Finding
from woe_lib.errors import listed
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.summary import Summary
from woe_lib.stats.forecast import FACTORS
from woe_lib.stats.verdicts import runs_needed
from woe_lib.text import rounded

CODES = {
    "mean": "stability",
    "list": "alignment",
    "model": "faithfulness",
    "explainer": "explainer_agreement",
    "columns": "issued_reasons",
}
PROHIBITED = "prohibited_reasons"
RUN_TUNE = "Run `woe tune` to confirm the smallest budget that passes."

_DIFFERENT_ANSWERS = {
    "mean": "Check that `match` suits `reference: mean`.",
    "list": "Compare `mean_set` with `reference` in the `evidence` view, then review the model or "
    "the list.",
    "model": "A correct local explanation often differs from the global one. Compare `mean_set` "
    "with `reference` in the `evidence` view.",
    "explainer": "The choice of explainer decides the reasons on these rows. Choose one, and "
    "record why.",
    "columns": "Check that the issued reasons used this model, explainer, `output` and `sign`.",
}


def hypothesis_finding(
    summary: Summary, hypothesis: Hypothesis, *, explainer: str, name: str
) -> Finding:
    """Word `summary`, with a next step for what most stands in the way of a pass."""
    if summary.status == "skipped":
        message = "No audited row has an issued reason, so there was nothing to compare."
        next_step = "Check `reference.columns`, or audit rows for which reasons were issued."
    else:
        message = _message(summary, hypothesis)
        next_step = "" if summary.status == "pass" else _next_step(summary, hypothesis)
    return Finding(
        code=PROHIBITED if hypothesis.options.match == "excludes" else CODES[hypothesis.kind],
        status=summary.status,
        message=message,
        next_step=next_step,
        explainer=explainer,
        hypothesis=name,
        gate=hypothesis.gate,
    )


def _message(summary: Summary, hypothesis: Hypothesis) -> str:
    verdicts, rows = summary.verdicts, summary.rows
    allowed = f"{hypothesis.tolerance * 100:g}%"
    supported = verdicts["supported"]
    if summary.status == "fail":
        kinds = [kind for kind in ("contradicted", "degenerate") if verdicts[kind]]
        failed = sum(verdicts[kind] for kind in kinds)
        head = f"{_part(failed, rows)} {' or '.join(kinds)}, over the {allowed} allowed"
    elif summary.status == "warn":
        head = (
            f"{_part(rows - supported, rows)} not supported, over the {allowed} allowed, "
            f"with {verdicts['undecided']:,} undecided"
        )
    else:
        head = (
            f"{_part(supported, rows)} supported, with {(1 - hypothesis.tolerance) * 100:g}% needed"
        )
    low, high = summary.agreement_low or 0, summary.agreement_high or 0
    # These may round outward, which spares a lower end of 0.0000000001.
    interval = f"{_figure(low if low > 0.005 else 0)} to {_figure(high if high < 0.995 else 1)}"
    left_out = verdicts["not_applicable"]
    return (
        f"{head}. Mean agreement is {_figure(summary.agreement)} ({hypothesis.confidence * 100:g}% "
        f"interval {interval}), "
        f"and each row needs {hypothesis.min_agreement:g}."
        + (f" Left out, with no issued reason: {_rows(left_out)}." if left_out else "")
    )


def _next_step(summary: Summary, hypothesis: Hypothesis) -> str:
    verdicts = summary.verdicts
    undiagnosed = verdicts["contradicted"] + verdicts["undecided"] - sum(summary.causes.values())
    counts = summary.causes | {"degenerate": verdicts["degenerate"], "no_budget": undiagnosed}
    cause = max(counts, key=counts.__getitem__)
    if counts["different_answer"] > hypothesis.tolerance * summary.rows:
        # No remedy for the other rows could make it pass.
        cause = "different_answer"
    rows = _rows(counts[cause])
    if hypothesis.options.match == "excludes" and verdicts["contradicted"]:
        look = "`woe sql prohibited_reasons` lists the rows, with each feature and its runs. "
    else:
        look = ""
    return look + _remedy(cause, rows, summary, hypothesis)


def _remedy(cause: str, rows: str, summary: Summary, hypothesis: Hypothesis) -> str:
    cut = "top_k" if hypothesis.top_k else "tau"
    match cause:
        case "different_answer":
            return (
                f"On {rows} the mean explanation itself does not match, so more samples will not "
                f"help. {_DIFFERENT_ANSWERS[hypothesis.kind]}"
            )
        case "too_few_runs":
            needed = runs_needed(hypothesis.min_agreement, hypothesis.confidence)
            return (
                f"Even {summary.runs} of {summary.runs} runs cannot show an agreement of "
                f"{hypothesis.min_agreement:g}. Set `runs` to {needed} or more."
            )
        case "background":
            return (
                f"A fixed background would mend {rows}. Raise `background`, or turn off "
                "`resample_background`."
            )
        case "sampling_noise":
            return (
                f"Sampling noise holds back {rows}, which `samples: {summary.samples_needed}` is "
                f"forecast to mend. {RUN_TUNE}"
            )
        case "near_tie":
            return (
                f"On {rows} the cut is too close to call even with {FACTORS[-1]} times the "
                f"samples, most often between {listed(summary.tied_features)}. Put them in one "
                f"group if they are one reason, or change `{cut}`."
            )
        case "degenerate":
            return (
                f"On {rows} the sets are empty, tied at the cut or hold every feature, so a match "
                "proves nothing. Check that the model's output varies there, and that "
                f"`{cut}` leaves some features out."
            )
    return (
        f"The runs differ on {rows}, and this explainer has no `samples` to raise. See `swaps` in "
        "the `evidence` view for the features that trade places, and add `runs` to settle "
        "undecided rows."
    )


def _part(count: int, rows: int) -> str:
    percent = rounded(100 * count / rows, 1, 100).removesuffix(".0")
    return f"{count:,} of {_rows(rows)} ({percent}%) {'is' if count == 1 else 'are'}"


def _rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"


def _figure(share: float | None) -> str:
    return "unknown" if share is None else rounded(share, 2)
