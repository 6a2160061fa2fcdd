"""Presents the search for a steadier model as a table, and a proposal in words."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from woe_lib.checks.result import HypothesisResult
from woe_lib.errors import InputError
from woe_lib.remedies.advice import next_step
from woe_lib.remedies.challenger.held_out import FOLDS, Comparison, Rows, Standing
from woe_lib.remedies.challenger.search import Candidate, ModelSearch
from woe_lib.remedies.challenger.spec import (
    hypotheses_kept,
    is_refitted,
    levels_in,
    save_challenger,
)
from woe_lib.remedies.tuning.decision import headings_of, named, supported_cell
from woe_lib.remedies.tuning.trial import Key, Trial
from woe_lib.remedies.tuning.trial_runner import BRIEF_REFITS, TrialRunner
from woe_lib.spec.audit import Spec
from woe_lib.spec.file import SpecFile
from woe_lib.spec.model import RECORDED
from woe_lib.text import percent

_BY_HAND = "shallower trees, stronger penalties or fewer features"
_OWN_SPEC = "Audit that under another `name`, and compare the two on held-out rows."


@dataclass(frozen=True)
class ModelLine:
    """One model in the table that `woe tune` prints. `supported` has a cell for each result."""

    label: str
    supported: list[str]
    standing: Standing
    outcome: str


@dataclass(frozen=True)
class Proposal:
    """The outcome of the search for a steadier model. It has no `lines` if none could be tried.

    results: the headings for each line's `supported`.
    spec: the name of the challenger's spec, if one was saved beside today's.
    edited: whether the models were tried with tune's edits to the spec.
    """

    sentences: list[str]
    metric: str = ""
    results: list[str] = field(default_factory=list)
    lines: list[ModelLine] = field(default_factory=list)
    spec: str | None = None
    edited: bool = False


def wanting_a_model(trial: Trial) -> dict[Key, HypothesisResult]:
    """Returns the results that the audited model's refits hold back, or leave untested."""
    return {
        key: result
        for key, result in trial.results.items()
        if not result.options.model
        and (result.untested == "other_refits" or (result.short and result.obstacle == "model"))
    }


def propose(runner: TrialRunner, today: Trial, source: SpecFile) -> Proposal | None:
    """Searches for a steadier model, and saves any that it finds. None means none is needed."""
    if not (wanting := wanting_a_model(today)):
        return None
    obstacles = {key: _obstacle(result, today.spec) for key, result in wanting.items()}
    untried = [
        f"No steadier model was tried for {named(k)}: {v}" for k, v in obstacles.items() if v
    ]
    if not (keys := [key for key, obstacle in obstacles.items() if not obstacle]):
        return Proposal(untried)
    search = ModelSearch(runner, today, keys)
    try:
        search.decide()
    except InputError as refusal:
        return Proposal([*untried, f"No steadier model could be scored: {refusal}"])
    untried += [f"{label} is no option: {why}" for label, why in search.refused.items()]
    if (comparison := search.comparison) is None:
        none = f"There are no steadier settings of {search.kind} to try. Fit a model with"
        return Proposal([*untried, f"{none} {_BY_HAND}. {_OWN_SPEC}"])
    sentences, saved = [*_method(comparison, today.spec), *untried], None
    if chosen := search.chosen:
        sentences += _proposed(search, chosen, comparison)
        saved, sentence = _saved(chosen, source.path)
        sentences.append(sentence)
    else:
        sentences += _nothing_passes(search)
    cells = [supported_cell(today.results[key]) for key in keys]
    lines = [ModelLine("today", cells, comparison.standings[0], "falls short")]
    lines += [_line(search, each) for each in search.candidates]
    return Proposal(
        sentences, comparison.metric, headings_of(keys), lines, saved, today.spec != source.spec
    )


def _obstacle(result: HypothesisResult, spec: Spec) -> str | None:
    """Returns why the model cannot be fitted with other settings, and what to do instead."""
    vary = result.options.vary
    assert vary and spec.model
    if result.untested == "other_refits":
        return (
            "fitting the model again does not give this model, so its refits test nothing, and "
            "other settings would be those of another recipe. The audit's `refit_recipe` finding "
            "says how to mend that. Then tune again."
        )
    if vary.function:
        return (
            f"its refits come from your function {vary.function}, whose settings only you can "
            f"change. Copy it with {_BY_HAND}, and save a model from the copy. {_OWN_SPEC}"
        )
    if not is_refitted(result.options):
        return f"its refits are your own files. Fit the model and them with {_BY_HAND}. {_OWN_SPEC}"
    if result.name not in hypotheses_kept(spec):
        return (
            "it compares refits with what production issued, or with another model. Add a "
            "hypothesis with `reference: unvaried`, and tune again."
        )
    if spec.model.environment == RECORDED:
        return (
            "a new model's file would record no environment. Give the MLflow model's "
            "requirements.txt as `model.environment`, and tune again."
        )
    return None


def _line(search: ModelSearch, candidate: Candidate) -> ModelLine:
    label, results = candidate.step.label, [candidate.trial.results[key] for key in search.keys]
    statuses = {each.summary.status for each in results}
    if candidate is search.chosen:
        outcome = "proposed"
    elif candidate.trial.passes(search.keys):
        outcome = search.rejected.get(label, "passes")
    elif statuses == {"skipped"}:
        outcome = "was not tested"
    else:
        outcome = "falls short" if "fail" in statuses else "too close to call"
    return ModelLine(label, [*map(supported_cell, results)], candidate.standing, outcome)


def _method(comparison: Comparison, spec: Spec) -> Iterator[str]:
    def rows(kind: Rows, number: int) -> str:
        return {
            "audit": f"{number:,} rows of `data.audit` that are not in the training data",
            "holdout": f"the {number:,} rows that were held out of training",
            "folds": f"{number:,} training rows, by {FOLDS}-fold cross-validation of each recipe",
        }[kind]

    scored = rows(comparison.scored_on, comparison.scored)
    weighted = ", weighted by `data.weight`" if spec.data.weight else ""
    yield f"The {comparison.metric} is that of {scored}{weighted}."
    if comparison.standings[0].changed is not None:
        at = "the model's own `predict`, as the spec has no `cutoff`"
        at = at if spec.cutoff is None else f"`cutoff: {spec.cutoff}`"
        decided = rows(comparison.decided_on, comparison.decided)
        yield f"Decisions are by {at}, on {'the same rows' if decided == scored else decided}."


def _proposed(search: ModelSearch, chosen: Candidate, comparison: Comparison) -> Iterator[str]:
    spec, old, new = search.today.spec, comparison.standings[0], chosen.standing
    settings = ", ".join(f"{name}={value!r}" for name, value in chosen.step.settings.items())
    gain = new.score - old.score
    yield (
        f"Proposal: {search.kind} with {settings}, confirmed on fresh refits. Its "
        f"{comparison.metric} is {abs(gain):.3f} {'lower' if gain < 0 else 'higher'} than today's."
    )
    moved = dict(new.moved)
    if spec.cutoff is not None:
        assert not (old.over is None or new.over is None or new.changed_if_moved is None)
        yield (
            f"Its scale is its own: {percent(new.over)} of the rows are over "
            f"{spec.cutoff}, where {percent(old.over)} are today. Its spec has `cutoff: "
            f"{moved[spec.cutoff]}`, which keeps about today's share, and changes "
            f"{percent(new.changed_if_moved)} of the decisions."
        )
    for level in (each for each in levels_in(spec) if each != spec.cutoff and each in moved):
        yield (
            f"Its spec's conditions have {moved[level]} for a `prediction` of {level}, which keeps "
            "about today's share of the rows."
        )
    assert search.whole is not None
    for result in search.whole.short(search.whole.results):
        yield f"{named((result.explainer, result.name))} falls short with it too."


def _saved(chosen: Candidate, beside: Path) -> tuple[str | None, str]:
    """Saves the challenger, and returns the name of its spec and what to say."""
    owner = "This is for the model's owner to decide, and today's verdict stands."
    try:
        names = save_challenger(chosen.contents, chosen.file, beside)
    except OSError as error:
        return None, (
            f"{owner} It could not be saved in {beside.parent} ({error.strerror}). Make that "
            "folder writable, and tune again."
        )
    return names[0], f"{owner} It is saved as a challenger, in {' and '.join(names[::-1])}."


def _nothing_passes(search: ModelSearch) -> Iterator[str]:
    yield "No steadier model passes."
    if not (tried := [each for each in search.candidates if each.trial.short(search.keys)]):
        return
    best = max(tried, key=lambda each: each.trial.supported(search.keys))
    result = best.trial.short(search.keys)[0]
    if result.obstacle != "model":
        yield f"The nearest is {best.step.label}. {next_step(result, after_tuning=True)}"
        return
    if result.summary.status == "warn" and search.today.spec.runs == "auto":
        yield f"A model is left too close to call after {BRIEF_REFITS} refits."
    yield (
        "Fit one on fewer features or more rows, or with monotone constraints, or group the "
        "features that trade places."
    )
