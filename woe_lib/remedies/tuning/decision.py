"""A finished search as a table of options and a decision in words."""

from collections.abc import Iterator
from dataclasses import dataclass

from woe_lib.errors import listed
from woe_lib.hypotheses.summary import main_cause
from woe_lib.remedies.advice import next_step, only_undecided
from woe_lib.remedies.catalog import budget_of
from woe_lib.remedies.tuning.search import HIGHER, Forecast, Search
from woe_lib.remedies.tuning.trial import Key, Result, Trial
from woe_lib.spec.edits import Edit
from woe_lib.text import counted

_COSTS = {
    "method": "That is another method, and not a steadier form of today's.",
    "grouping": "A group is given as one reason, so take it only if its columns are one reason to "
    "those who get it.",
    "cut": "That is another claim than today's, so take it only if you may give that many reasons.",
}


@dataclass(frozen=True)
class Line:
    """One option. `supported` has a cell for each result, and `same` is None where not known."""

    label: str
    supported: list[str]
    seconds: float
    same: float | None
    outcome: str


@dataclass(frozen=True)
class Decision:
    """`results` heads each line's `supported`. `passes` if all do once `edits` are made."""

    explainers: list[str]
    results: list[str]
    lines: list[Line]
    sentences: list[str]
    edits: tuple[Edit, ...]
    passes: bool


def decision_of(search: Search) -> Decision:
    keys, chosen = search.keys, search.chosen
    lines = [_line(search, trial) for trial in search.trials.values()]
    if search.forecast:
        lines.insert(1, _forecast(search, search.forecast))
    several = len({explainer for explainer, _ in keys}) > 1
    return Decision(
        explainers=search.family,
        results=[f"{name} ({explainer})" if several else name for explainer, name in keys],
        lines=lines,
        sentences=[*_sentences(search)],
        edits=chosen.option.edits if chosen else (),
        passes=chosen is not None and chosen.passes(keys),
    )


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size * (1 if unit == "s" else 2):
            return f"{float(f'{seconds / size:.2g}'):g} {unit}"
    return f"{float(f'{seconds * 1000:.2g}'):g} ms"


def _line(search: Search, trial: Trial) -> Line:
    label, results = trial.option.label, [trial.results[key] for key in search.keys]
    outcome = "passes" if trial.passes(search.keys) else "falls short"
    if search.chosen and label == search.chosen.option.label:
        outcome = "chosen"
    elif label in search.rejected:
        outcome = search.rejected[label]
    elif outcome == "passes" and search.too_slow(trial):
        outcome = "is over the time limit"
    same = trial.same_reasons(search.today, search.keys[0])
    return Line(label, [*map(_supported, results)], search.seconds(trial), same, outcome)


def _supported(result: Result) -> str:
    summary = result.summary
    if summary.status == "skipped":
        return "skipped"
    mark = " by construction" * (result.by_construction and not result.short)
    return f"{summary.verdicts['supported']:,}/{summary.rows:,}{mark}"


def _forecast(search: Search, forecast: Forecast) -> Line:
    base, factor = forecast.base, forecast.factor
    results, cells = [base.results[key] for key in search.keys], []
    for each in results:
        rows, found = each.summary.rows, each.forecast_at(factor)
        count = f"about {round(found[1] * rows):,}" if found else f"at most {each.most_supported:,}"
        cells.append(f"{count}/{rows:,}")
    outcome = "pass" if all(r.within_reach(factor) for r in results if r.short) else "fall short"
    if search.too_slow(base, factor):
        outcome = "be over the time limit"
    first = results[0]
    # Only there is the forecast agreement that with the row's usual reasons.
    known = first.hypothesis.kind == "mean" and first.hypothesis.options.match == "exact"
    same = found[0] if known and (found := first.forecast_at(factor)) else None
    seconds = search.seconds(base, factor)
    return Line(forecast.option.label, cells, seconds, same, f"not run: forecast to {outcome}")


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
    elif chosen.option.edits:
        yield f"Decision: {chosen.option.label}, confirmed on fresh seeds."
        yield from _caveats(search, chosen)
    else:
        yield "Decision: keep it as it is, confirmed on fresh seeds."
    final = chosen or today
    for key in keys:
        result = final.results[key]
        if result.short:
            still = "still " * (chosen is not None)
            yield f"{_named(key)} {still}falls short. {_why(result)}"
        elif result.summary.status == "skipped":
            yield f"{_named(key)} would then be skipped, as nothing is left for it to compare."
        elif chosen and result.by_construction:
            yield (
                f"{_named(key)} holds by construction: nothing varies between runs. That does not "
                "show that the reasons survive a nudge or a refit, which `vary` tests."
            )


def _caveats(search: Search, chosen: Trial) -> Iterator[str]:
    yield from (cost for kind, cost in _COSTS.items() if kind in chosen.option.kinds)
    old, new = (each.measured.series[search.family[0]].planned for each in (search.today, chosen))
    if old.plan.scale != new.plan.scale:
        before, after = (each.plan.scale.replace("_", "-") for each in (old, new))
        yield (
            f"{new.options.method} explains this model's {after}, where {old.options.method} "
            f"explained its {before}. That alone can change a row's reasons."
        )


def _named(key: Key) -> str:
    return f'"{key[1]}" for "{key[0]}"'


def _why(result: Result) -> str:
    cause, count = main_cause(result.summary, result.hypothesis)
    rows, setting = counted(count, "row"), result.setting
    if result.summary.short / result.summary.rows > result.hypothesis.tolerance:
        if cause == "near_tie":
            return (
                f"On {rows} the cut is too close to call even with {HIGHER[-1]} times the samples. "
                f"The features most often tied are {listed(result.summary.tied_features)}."
            )
        if cause in ("sampling_noise", "background"):
            return f"Noise holds back {rows}, and no budget within the limits mends enough rows."
        early = only_undecided(result.summary, result.hypothesis, setting)
        if cause in ("input", "model") and not early:
            change = "the model is refitted" if cause == "model" else "the inputs are nudged"
            swapped = f" Most often {listed(setting.swapped)} trade places." * bool(setting.swapped)
            return (
                f"On {rows} the reasons hold until {change}. That is the model's doing, which no "
                f"number of samples can cure.{swapped}"
            )
    return next_step(result.summary, result.hypothesis, setting)
