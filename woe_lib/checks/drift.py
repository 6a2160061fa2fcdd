"""The finding on whether one explainer's reasons have moved since the baseline audit."""

import math
from collections.abc import Sequence

import numpy as np

from woe_lib.checks.finding import Finding
from woe_lib.stats.drift import LEAST_DISTANCE, SIGNIFICANCE, Drift

CODE = "drift"
# With fewer rows than this, the test can miss even a main input that was zeroed.
ENOUGH_ROWS = 250
MAY_MISS = "the test could have missed a change"
MOST_NAMED = 5

_CHECKS = {
    "model": "confirm that the new model is meant to rely on other inputs",
    "data": "check the feed of each feature named, and whether the population has changed",
    "settings": "audit with the baseline's settings, to see whether they explain it",
}


def drift_finding(
    drift: Drift,
    features: Sequence[str],
    *,
    explainer: str,
    baseline_id: str,
    changed: Sequence[str],
    agreement_change: float | None = None,
    sets_changed: float | None = None,
) -> Finding:
    """Word the result of `measure_drift`.

    changed: which of "model", "data" and "settings" differ from the baseline's.
    agreement_change: mean agreement now, less the baseline's.
    sets_changed: among the ids in both audits, the share whose mean set is another.
    """
    threshold = f"p under {SIGNIFICANCE:g} and distance {LEAST_DISTANCE:g} or more"
    context = _context(drift, changed, agreement_change, sets_changed)
    if not drift.drifted.any():
        message = (
            f"No feature's share has drifted since audit {baseline_id}: the largest distance is "
            f"{drift.distance.max():.3f} and the smallest p is {drift.p_value.min():.2g}, where "
            f"drift is {threshold}. {context}"
        )
        if (rows := min(drift.rows, drift.baseline_rows)) < ENOUGH_ROWS:
            message += (
                f" With {rows} row{'s' * (rows != 1)} {MAY_MISS}: audit {ENOUGH_ROWS} or more."
            )
        return Finding(CODE, "pass", message, explainer=explainer)

    order = [at for at in np.argsort(-drift.distance, kind="stable") if drift.drifted[at]]
    named = "; ".join(
        f'"{features[at]}" from {drift.baseline_share[at]:.3f} to {drift.share[at]:.3f} '
        f"(distance {drift.distance[at]:.3f}, p {drift.p_value[at]:.2g})"
        + ", now with one value in every row"
        * bool(drift.stuck[at])
        for at in order[:MOST_NAMED]
    )
    rest = f" and {len(order) - MOST_NAMED:,} more" if len(order) > MOST_NAMED else ""
    message = (
        f"Shares have drifted since audit {baseline_id}: {named}{rest}. "
        f"Drift is {threshold}, or a reason gone constant. {context}"
    )
    checks = "; ".join(_CHECKS[what] for what in changed) or "check what the model's code reads"
    next_step = (
        f"{checks[0].upper()}{checks[1:]}. If the change is intended, set `baseline` to this "
        "audit's id."
    )
    return Finding(CODE, "fail", message, next_step, explainer=explainer)


def drift_skipped(reason: str, *, explainer: str) -> Finding:
    """No comparison was made. `reason` is a clause, such as "this is the first audit of churn"."""
    message = f"Drift was not tested: {reason.rstrip('.')}."
    next_step = "Audit again under this name and these settings, with this audit as the baseline."
    return Finding(CODE, "skipped", message, next_step, explainer=explainer)


def _context(
    drift: Drift, changed: Sequence[str], agreement_change: float | None, sets_changed: float | None
) -> str:
    sentences = [
        f"The {' and the '.join(changed)} changed."
        if changed
        else "The model, the data and the settings are the same."
    ]
    if not math.isnan(drift.ndcg):
        sentences.append(f"The features' order has NDCG {drift.ndcg:.3f}, where 1 is unchanged.")
    if agreement_change is not None:
        sentences.append(f"Mean agreement moved by {agreement_change:+z.2f}.")
    if sets_changed is not None:
        sentences.append(f"The mean set changed for {sets_changed:.1%} of the ids in both audits.")
    return " ".join(sentences)
