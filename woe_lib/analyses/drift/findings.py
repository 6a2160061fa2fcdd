"""Words the finding on whether one explainer's reasons have moved since the baseline audit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from woe_lib.arrays import Bools
from woe_lib.checks.finding import Finding, finding_code
from woe_lib.errors import listed
from woe_lib.stats.drift import ENOUGH_ROWS, LEAST_DISTANCE, SIGNIFICANCE, Causes, Drift
from woe_lib.text import counted, percent

CODE = finding_code(
    "drift",
    question="steady",
    settles=True,
    topic="Drift in the reasons",
    title="The reasons have shifted since the baseline audit",
)
MOST_NAMED = 5

_THRESHOLD = f"p under {SIGNIFICANCE:g} and distance {LEAST_DISTANCE:g} or more"
_CHECKS = {
    "model": "confirm that the new model is meant to rely on other inputs",
    "data": "check the feed of each feature named, and whether the population has changed",
    "settings": "audit with the baseline's settings, to see whether they explain it",
}


@dataclass(frozen=True, kw_only=True)
class DriftContext:
    """Holds what is known of two audits besides their shares.

    changed: which of "model", "data" and "settings" differ from the baseline's.
    retuned: the keys among those settings that move an explainer's shares by themselves.
    same_inputs: the files and the model are the baseline's.
    alarming: the features that had already drifted from this baseline in an audit since.
    agreement_change: mean agreement now, less the baseline's.
    sets_changed: among the ids in both audits, the share whose mean set has changed.
    """

    explainer: str
    baseline_id: str
    features: Sequence[str]
    changed: Sequence[str] = ()
    retuned: Sequence[str] = ()
    same_inputs: bool = False
    alarming: Sequence[str] = ()
    agreement_change: float | None = None
    sets_changed: float | None = None


def drift_finding(
    drift: Drift, context: DriftContext, causes: Causes | str | None = None
) -> Finding:
    """Returns the finding for a `Drift`. `causes` may be the reason why they are unknown."""
    since, details = f"since audit {context.baseline_id}", _details(drift, context, causes)
    if not drift.drifted.any():
        rows = min(drift.rows, drift.baseline_rows)
        if not drift.could_alarm:
            reason = f"with {counted(rows, 'row')}, no change at all could be told from chance"
            step = f"Audit {ENOUGH_ROWS} rows or more, and check why there are so few."
            return replace(drift_skipped(reason, explainer=context.explainer), next_step=step)
        message = (
            f"No feature's share has drifted {since}: the largest distance is "
            f"{drift.distance.max():.3f} and the smallest p is {drift.p_value.min():.2g}, where "
            f"drift is {_THRESHOLD}. {details}"
        )
        if rows < ENOUGH_ROWS:
            message += (
                f" With {counted(rows, 'row')} the test could have missed a change: "
                f"audit {ENOUGH_ROWS} or more."
            )
        return Finding(CODE, "pass", message, explainer=context.explainer, checked=rows)

    order = [at for at in np.argsort(-drift.distance, kind="stable") if drift.drifted[at]]
    named = "; ".join(_move(drift, at, context.features[at]) for at in order[:MOST_NAMED])
    named += f" and {len(order) - MOST_NAMED:,} more" if len(order) > MOST_NAMED else ""
    beyond_options = drift.stuck | np.isin(context.features, list(context.alarming))
    if context.retuned and not (drift.drifted & beyond_options).any():
        return _after_retuning(f"Shares have moved {since}: {named}.", context)

    message = (
        f"Shares have drifted {since}: {named}. "
        f"Drift is {_THRESHOLD}, or a reason gone constant. {details}"
    )
    suspects = context.changed
    if isinstance(causes, Causes):
        suspects = [what for what, moved in _movers(causes).items() if moved.any()]
    checks = "; ".join(_CHECKS[what] for what in suspects) or "check what the model's code reads"
    next_step = (
        f"{checks[0].upper()}{checks[1:]}. If the change is intended, set `baseline` to this "
        "audit's id."
    )
    return Finding(CODE, "fail", message, next_step, explainer=context.explainer)


def drift_skipped(reason: str, *, explainer: str) -> Finding:
    """Returns the finding that drift was not tested. `reason` is a clause that says why."""
    message = f"Drift was not tested: {reason.rstrip('.')}."
    next_step = "Audit again under this name and these settings, with this audit as the baseline."
    return Finding(CODE, "skipped", message, next_step, explainer=explainer)


def _move(drift: Drift, at: int, feature: str) -> str:
    ends = f"from {drift.baseline_share[at]:.3f} to {drift.share[at]:.3f}"
    if drift.by_sign[at]:
        before, now = drift.baseline_signed_share[at], drift.signed_share[at]
        ends = f"with its sign, from {before:+z.3f} to {now:+z.3f}"
    stuck = ", now with one value in every row" if drift.stuck[at] else ""
    return (
        f'"{feature}" {ends} (distance {drift.distance[at]:.3f}, p {drift.p_value[at]:.2g}){stuck}'
    )


def _after_retuning(moves: str, context: DriftContext) -> Finding:
    keys = " and ".join(f"`{key}`" for key in context.retuned)
    next_step = "Later audits are compared with this one, unless `baseline` names another."
    if context.same_inputs:
        message = f"{moves} That comes from the change to {keys}: the model and files are the same."
    else:
        message = f"{moves} That may come from the change to {keys}, but the inputs are new too."
        next_step = f"To tell which, audit these inputs with the old settings. {next_step}"
    gate = not context.same_inputs
    return Finding(CODE, "warn", message, next_step, explainer=context.explainer, gate=gate)


def _movers(causes: Causes) -> dict[str, Bools]:
    return {"model": causes.by_model, "data": causes.by_data}


def _details(drift: Drift, context: DriftContext, causes: Causes | str | None) -> str:
    sentences = [
        f"The {' and the '.join(context.changed)} changed."
        if context.changed
        else "The model, the data and the settings are the same."
    ]
    if isinstance(causes, Causes):
        moved = " and ".join(
            f"the {what} moved {listed(np.array(context.features)[which])}"
            for what, which in _movers(causes).items()
            if which.any()
        )
        sentences.append(
            f"Explaining the same {causes.rows:,} rows with both models shows that {moved}."
        )
    elif causes:
        sentences.append(f"The two models were not tried on the same rows: {causes.rstrip('.')}.")
    if not math.isnan(drift.ndcg):
        sentences.append(f"The features' order has NDCG {drift.ndcg:.3f}, where 1 is unchanged.")
    if context.agreement_change is not None:
        sentences.append(f"Mean agreement moved by {context.agreement_change:+z.2f}.")
    if (share := context.sets_changed) is not None:
        sentences.append(f"The mean set changed for {percent(share)} of the ids in both audits.")
    return " ".join(sentences)
