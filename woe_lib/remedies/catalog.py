"""The changes that might mend an explainer: a budget, an exact method, a grouping or a cut.

A `family` is an explainer and its twins that differ only in `vary`. They change together, or the
twins would go on testing an explainer that is no longer used.
"""

from collections.abc import Iterator
from typing import Any

from woe_lib import limits
from woe_lib.hypotheses.regrouping import joined
from woe_lib.remedies.tuning.trial import Key, Option, Result, Trial
from woe_lib.spec.audit import Spec
from woe_lib.spec.edits import Edit, is_exact_form, with_method
from woe_lib.spec.lines import stated

_FEWEST_SAMPLES = 100
_USUAL_REASONS = 4
_MOST_CUTS = 4
# Under any other reference, the cut is part of what the reference says.
_FREE_CUTS = ("mean", "unvaried", "explainer")


def families(spec: Spec) -> list[list[str]]:
    """Those that can be tuned, each with its unvaried member first. References come first."""
    found: dict[str, list[str]] = {}
    for name, options in spec.explainers.items():
        if name not in spec.imported:
            found.setdefault(repr(options.model_copy(update={"vary": None})), []).append(name)
    hypotheses = spec.hypotheses.values()
    return sorted(
        (sorted(own, key=lambda e: bool(spec.explainers[e].vary)) for own in found.values()),
        key=lambda own: not any(each.refers_to(name) for each in hypotheses for name in own),
    )


def budget_of(trial: Trial, family: list[str], keys: list[Key]) -> dict[str, int]:
    """The options that reduce this explainer's noise, and their sizes."""
    planned = trial.measured.series[family[0]].planned
    summaries = [trial.results[key].summary for key in keys]
    samples = {"samples": planned.plan.samples} if planned.plan.samples else {}
    background = getattr(planned.options, "background", None)
    if background and getattr(planned.options, "resample_background", False):
        noisy = any(s.causes["sampling_noise"] > s.causes["background"] for s in summaries)
        return {"background": background} | (samples if noisy else {})
    return {} if any(0 < s.rows == s.deterministic for s in summaries) else samples


def scaled(trial: Trial, family: list[str], keys: list[Key], factor: float) -> Option | None:
    """With `factor` times the budget, if there is one and that would be accepted."""
    sizes = {key: round(size * factor) for key, size in budget_of(trial, family, keys).items()}
    bounds = {
        "samples": (_FEWEST_SAMPLES * (factor < 1), trial.results[keys[0]].setting.most_samples),
        "background": (1, limits.BACKGROUND_ROWS),
    }
    if not sizes or any(
        not bounds[key][0] <= size <= (bounds[key][1] or size) for key, size in sizes.items()
    ):
        return None
    label = ", ".join(f"{key} {size:,}" for key, size in sizes.items())
    edits = (Edit("explainers", e, stated(trial.spec.explainers[e]) | sizes) for e in family)
    return trial.option.then(label, "budget", edits)


def exact_methods(trial: Trial, family: list[str], keys: list[Key]) -> Iterator[Option]:
    options = trial.spec.explainers
    for method in trial.results[keys[0]].setting.exact_methods:
        if method != options[family[0]].method:
            edits = (Edit("explainers", e, with_method(options[e], method)) for e in family)
            own = is_exact_form(method, options[family[0]])
            yield trial.option.then(method, "exact" if own else "method", edits)


def regrouped(base: Trial, trial: Trial, keys: list[Key]) -> Option | None:
    """`trial`, which is `base` or a regrouping of it, with the group that its finding names."""
    hypotheses = trial.measured.hypotheses
    own = hypotheses.grouping.groups()
    for result in _free(trial, keys):
        groups, tied = {}, result.summary.tied_features
        if result.setting.regrouping:
            groups = result.setting.regrouping.groups
        elif tied:
            stated_ones = [*trial.spec.hypotheses.values()]
            groups = joined([(tied[0], tied[1])], hypotheses.grouping, stated_ones)
        if new := {name: columns for name, columns in groups.items() if own.get(name) != columns}:
            had = base.spec.data.groups
            every = {k: v for k, v in (trial.spec.data.groups | new).items() if had.get(k) != v}
            label = "group " + "; ".join(" + ".join(columns) for columns in every.values())
            edits = (Edit("data.groups", k, v, new=k not in had) for k, v in every.items())
            return base.option.then(label, "grouping", edits)
    return None


def cuts(trial: Trial, keys: list[Key]) -> Iterator[Option]:
    """Other numbers of reasons, nearest first, for all hypotheses that share the failing cut."""
    if not (short := _free(trial, keys)):
        return
    cut = (top_k := short[0].hypothesis.top_k, short[0].hypothesis.tau)
    sharing = {
        name: each.options
        for name, each in trial.measured.hypotheses.by_name.items()
        if (each.top_k, each.tau) == cut and each.kind in _FREE_CUTS
    }
    # Under another match, more reasons would only make the claim easier to meet.
    wider = top_k and all(each.match == "exact" for each in sharing.values())
    fewer = [*range(top_k - 1 if top_k else _USUAL_REASONS, 0, -1)]
    for count in [*fewer[:1], *([top_k + 1] if top_k and wider else []), *fewer[1:]][:_MOST_CUTS]:
        edits = (Edit("hypotheses", k, _with_top_k(stated(v), count)) for k, v in sharing.items())
        yield trial.option.then(f"top_k {count}", "cut", edits)


def _with_top_k(entry: dict[str, Any], count: int) -> dict[str, Any]:
    return {"reference": "mean"} | {k: v for k, v in entry.items() if k != "tau"} | {"top_k": count}


def _free(trial: Trial, keys: list[Key]) -> list[Result]:
    return [each for each in trial.short(keys) if each.hypothesis.kind in _FREE_CUTS]
