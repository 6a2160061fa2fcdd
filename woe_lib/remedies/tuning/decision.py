"""Presents a finished search as a table of options and a decision in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.advice import next_step
from woe_lib.remedies.budget import (
    LargerBudget,
    budget_of,
    forecast_at,
    most_supported,
    within_reach,
)
from woe_lib.remedies.tuning.search import Search, UnrunBudget
from woe_lib.remedies.tuning.timing import duration
from woe_lib.remedies.tuning.trial import Key, Trial
from woe_lib.spec.edits import Edit


@dataclass(frozen=True)
class OptionLine:
    """One option in the table that `woe tune` prints.

    `supported` has a cell for each result. `same` is how often a run gives today's usual reasons,
    or None if that is not known.
    """

    label: str
    supported: list[str]
    seconds: float
    same: float | None
    outcome: str


@dataclass(frozen=True)
class TuningOutcome:
    """The outcome of tuning one family of explainers.

    `results` has the headings for each line's `supported`. `passes` is true if all the results pass
    once `edits` are made.
    """

    explainers: list[str]
    results: list[str]
    lines: list[OptionLine]
    sentences: list[str]
    edits: tuple[Edit, ...]
    passes: bool


def decision_of(search: Search) -> TuningOutcome:
    """Returns the table, the sentences and the edits that a finished search comes to."""
    keys, chosen = search.keys, search.chosen
    lines = [_line(search, trial) for trial in search.trials.values()]
    if search.forecast:
        lines.insert(1, _forecast(search, search.forecast))
    return TuningOutcome(
        explainers=search.family,
        results=headings_of(keys),
        lines=lines,
        sentences=[*_sentences(search)],
        edits=chosen.option.edits if chosen else (),
        passes=chosen is not None and chosen.passes(keys),
    )


def headings_of(keys: list[Key]) -> list[str]:
    """Returns the heading of each result's column."""
    several = len({explainer for explainer, _ in keys}) > 1
    return [f"{name} ({explainer})" if several else name for explainer, name in keys]


def _line(search: Search, trial: Trial) -> OptionLine:
    label, results = trial.option.label, [trial.results[key] for key in search.keys]
    outcome = "passes" if trial.passes(search.keys) else "falls short"
    if search.most_refits and {each.summary.status for each in trial.short(search.keys)} == {
        "warn"
    }:
        outcome = "too close to call"
    if search.chosen and label == search.chosen.option.label:
        outcome = "chosen" if outcome == "passes" else "mends a part"
    elif label in search.rejected:
        outcome = search.rejected[label]
    elif outcome == "passes" and search.too_slow(trial):
        outcome = "is over the time limit"
    same = trial.same_reasons(search.today, search.keys[0])
    return OptionLine(label, [*map(supported_cell, results)], search.seconds(trial), same, outcome)


def supported_cell(result: HypothesisResult) -> str:
    """Returns a result's cell in a table: the rows supported, of those that were tested."""
    summary = result.summary
    if summary.status == "skipped":
        return "skipped"
    mark = " by construction" if result.by_construction and not result.short else ""
    return f"{summary.verdicts['supported']:,}/{summary.rows:,}{mark}"


def _forecast(search: Search, forecast: UnrunBudget) -> OptionLine:
    base, factor = forecast.base, forecast.factor
    results, cells = [base.results[key] for key in search.keys], []
    for each in results:
        rows, found = each.summary.rows, forecast_at(each, factor)
        count = (
            f"about {round(found.supported * rows):,}"
            if found
            else f"at most {most_supported(each):,}"
        )
        cells.append(f"{count}/{rows:,}")
    outcome = "pass" if all(within_reach(r, factor) for r in results if r.short) else "fall short"
    if search.too_slow(base, factor):
        outcome = "be over the time limit"
    first = results[0]
    # Only there is the forecast agreement that with the row's usual reasons.
    known = first.hypothesis.kind == "mean" and first.hypothesis.options.match == "exact"
    same = found.agreement if known and (found := forecast_at(first, factor)) else None
    seconds = search.seconds(base, factor)
    return OptionLine(
        forecast.option.label, cells, seconds, same, f"not run: forecast to {outcome}"
    )


def _sentences(search: Search) -> Iterator[str]:
    today, chosen, keys = search.today, search.chosen, search.keys
    for label, refusal in search.refused.items():
        if not label.rpartition(", ")[2].startswith("top_k"):
            yield f"{label} is no option: {refusal}"
    if not budget_of(today, search.family, keys):
        yield "There is no budget to tune: this explainer is exact, or has no `samples`."
    if chosen is None:
        within = f" within {duration(search.limit)} a decision" if search.limit else ""
        yield f"Decision: no option passes{within}."
    elif not chosen.passes(keys):
        yield "Decision: no option passes everything."
        if chosen.option.edits:
            yield f"{chosen.option.label} mends a part, confirmed on fresh seeds."
            yield from _caveats(search, chosen)
    elif chosen.option.edits:
        yield f"Decision: {chosen.option.label}, confirmed on fresh seeds."
        yield from _caveats(search, chosen)
    else:
        yield "Decision: keep it as it is, confirmed on fresh seeds."
    final = chosen or today
    for key in keys:
        result = final.results[key]
        if result.short:
            still = "still " if chosen else ""
            yield f"{named(key)} {still}falls short. {_why(result)}"
        elif result.summary.status == "skipped":
            yield f"{named(key)} would then be skipped, as nothing is left for it to compare."
        elif chosen and result.by_construction:
            yield (
                f"{named(key)} holds by construction: nothing varies between runs. That does not "
                "show that the reasons survive a nudge or a refit, which `vary` tests."
            )


def _caveats(search: Search, chosen: Trial) -> Iterator[str]:
    yield from (remedy.caveat for remedy in chosen.option.remedies if remedy.caveat)
    old, new = (each.measured.series[search.family[0]].planned for each in (search.today, chosen))
    if old.plan.scale != new.plan.scale:
        before, after = (each.plan.scale.replace("_", "-") for each in (old, new))
        yield (
            f"{new.options.method} explains this model's {after}, where {old.options.method} "
            f"explained its {before}. That alone can change a row's reasons."
        )


def named(key: Key) -> str:
    """Returns a result's name, for a sentence."""
    return f'"{key[1]}" for "{key[0]}"'


def _why(result: HypothesisResult) -> str:
    said = next_step(result, after_tuning=True)
    if result.obstacle in LargerBudget.obstacles:
        return f"{said} No budget within the limits mends enough rows."
    return said
