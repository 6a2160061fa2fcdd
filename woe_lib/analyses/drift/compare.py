"""Compares each explainer's shares with those of its baseline audit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from woe_lib.analyses import analysis_file
from woe_lib.analyses.drift.baselines import (
    AuditedExplainer,
    Baseline,
    baseline_candidates,
    baseline_of,
)
from woe_lib.analyses.drift.findings import DriftContext, drift_finding, drift_skipped
from woe_lib.arrays import Bools
from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import Runner, Stage
from woe_lib.audit.measurements import Measurements
from woe_lib.audit.record import audit_line, explainer_lines
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import Causes, Drift, Shares, gone_constant, measure_drift
from woe_lib.store.races import retry_if_audit_deleted
from woe_lib.store.records import AuditRecord, ExplainerRecord

_MEASURES = (
    *("baseline_share", "share", "baseline_signed_share", "signed_share"),
    *("distance", "p_value", "stuck", "drifted"),
)
# These say where an explainer's values come from or how quickly, and not what they mean.
_NOT_TUNING = ("engine", "model", "vary", "path")


@dataclass(frozen=True, eq=False)
class BaselineComparison:
    """Holds one explainer's comparison with its baseline.

    `shares` are the baseline's, and `lines` go into the `drift` table.
    """

    context: DriftContext
    drift: Drift
    shares: Shares
    lines: pd.DataFrame

    @property
    def needs_causes(self) -> bool:
        """Returns whether to test if the new model caused the drift. New options would mask it."""
        context = self.context
        return bool(self.drift.drifted.any()) and "model" in context.changed and not context.retuned

    def result(self, causes: Causes | str | None = None) -> AnalysisResult:
        """Returns the finding and table lines. `causes` may be the reason why they are unknown."""
        lines = self.lines
        if isinstance(causes, Causes):
            names = np.array([None, "model", "data", "both"])
            lines = lines.assign(
                model_distance=causes.model_distance,
                data_distance=causes.data_distance,
                moved_by=names[causes.by_model + 2 * causes.by_data],
            )
        records = [line | {"changed": self.context.changed} for line in lines.to_dict("records")]
        return AnalysisResult([drift_finding(self.drift, self.context, causes)], records)


@dataclass(frozen=True)
class CompareWithBaselines(Stage[list[BaselineComparison | AnalysisResult]]):
    """Returns each explainer's result, or a comparison whose causes are still to be found.

    It is not cached, since the baseline depends on what else is in the store.
    """

    name = "drift"
    title = "Comparing with earlier audits"
    label = "compare with the baseline"

    audit: RunningAudit

    def run(self, runner: Runner) -> list[BaselineComparison | AnalysisResult]:
        return retry_if_audit_deleted(self.audit.attempt.store, self._compare_all)

    def _compare_all(self) -> list[BaselineComparison | AnalysisResult]:
        spec, measured, store = self.audit.spec, self.audit.measured, self.audit.attempt.store
        record = AuditRecord.of(audit_line(self.audit))
        earlier, found = (
            baseline_candidates(spec, store, record),
            list[BaselineComparison | AnalysisResult](),
        )
        for line in explainer_lines(spec, measured):
            now = AuditedExplainer(record, ExplainerRecord.of(line), measured.files)
            baseline = baseline_of(now, earlier, spec, store)
            if isinstance(baseline, str):
                found.append(AnalysisResult([drift_skipped(baseline, explainer=now.name)]))
            else:
                compared = _compare(baseline, now, opposite_class(spec, measured))
                found.append(compared if compared.needs_causes else compared.result())
        return found


def _compare(baseline: Baseline, now: AuditedExplainer, opposite: str | None) -> BaselineComparison:
    before, features = baseline.side, list(now.explainer.features)
    shares = before.shares(features, opposite)
    drift = measure_drift(shares, now.shares(features, opposite), _constant(before, now))
    lines = pd.DataFrame({"feature": features}).assign(
        **{key: getattr(drift, key) for key in _MEASURES},
        baseline_id=before.audit.audit_id,
        explainer=now.name,
        ndcg=drift.ndcg,
        baseline_row_count=drift.baseline_rows,
        row_count=drift.rows,
    )
    agreement_change = sets_changed = None
    # Reasons and agreement depend on a hypothesis: take the first that both audits state alike.
    terms = ["hypothesis", "statement"]
    later, earlier = (
        side.table("verdicts", [*terms, "agreement"]).drop_null().to_pandas()
        for side in (now, before)
    )
    if len(both := later.merge(earlier, on=terms, suffixes=("", "_before"))):
        first = both.iloc[0]
        agreement_change = first["agreement"] - first["agreement_before"]
        sets_changed = _sets_changed(before, now, first["hypothesis"])
        lines = lines.assign(
            hypothesis=first["hypothesis"],
            baseline_frequency=_frequencies(before, first["hypothesis"], features),
            frequency=_frequencies(now, first["hypothesis"], features),
            baseline_agreement=first["agreement_before"],
            agreement=first["agreement"],
            sets_changed=sets_changed,
        )
    then, tuning = _tuning(before), _tuning(now)
    context = DriftContext(
        explainer=now.name,
        baseline_id=before.audit.audit_id,
        features=features,
        changed=list(_changed(before, now)),
        retuned=[key for key in then | tuning if then.get(key) != tuning.get(key)],
        same_inputs=_inputs(before) == _inputs(now),
        alarming=sorted(baseline.alarming),
        agreement_change=agreement_change,
        sets_changed=sets_changed,
    )
    return BaselineComparison(context, drift, shares, lines)


def _constant(before: AuditedExplainer, now: AuditedExplainer) -> Bools | bool:
    """Returns, as (feature,), whether any of a feature's columns has become constant."""
    current = now.explainer.unusual_rows
    if current is None or before.explainer.unusual_rows is None:
        return False
    then = before.by_column(before.explainer.unusual_rows)
    earlier = np.array([then[column] for column in now.explainer.input_columns])
    gone = gone_constant(earlier, before.audit.row_count, np.array(current), now.audit.row_count)
    return np.isin(now.explainer.features, np.array(now.explainer.column_features)[gone])


def _changed(before: AuditedExplainer, now: AuditedExplainer) -> Iterator[str]:
    """Yields which of "model", "data" and "settings" differ between the two audits."""

    def data(side: AuditedExplainer) -> list[Any]:
        return [side.audit.training_hash, side.audit.audit_data_hash, side.spec.data.where]

    def settings(side: AuditedExplainer) -> list[Any]:
        spec = side.spec
        return [_tuning(side), spec.seed, spec.runs, spec.rows, spec.data.groups]

    if before.model_hash != now.model_hash:
        yield "model"
    if data(before) != data(now):
        yield "data"
    if settings(before) != settings(now):
        yield "settings"


def _tuning(side: AuditedExplainer) -> dict[str, Any]:
    """Returns the settings that move an explainer's shares while the model and the rows stay."""
    options, spec = side.explainer.options, side.spec
    found = {key: value for key, value in options.items() if key not in _NOT_TUNING}
    # The fewer noisy runs a row's mean is taken over, the further it strays.
    if side.explainer.samples or side.options.vary or options.get("resample_background"):
        found["runs"] = spec.runs
    return found | {"data.categorical": spec.data.categorical, "data.missing": spec.data.missing}


def _inputs(side: AuditedExplainer) -> list[Any]:
    """Returns what was audited, in whatever way it was read."""
    model = side.options.model or side.spec.model
    recipe = model if model and model.train else side.model_hash
    return [side.audit.sources, side.spec.data.where, recipe]


def _frequencies(side: AuditedExplainer, hypothesis: str, features: list[str]) -> Any:
    reasons = side.table("reasons", ["feature", "frequency"], hypothesis=hypothesis).to_pandas()
    return reasons.set_index("feature")["frequency"].reindex(features).to_numpy()


def _sets_changed(before: AuditedExplainer, now: AuditedExplainer, hypothesis: str) -> float | None:
    """Returns the share of the ids in both audits whose mean set changed. It needs `data.id`."""
    if not all(side.spec.data.id for side in (before, now)):
        return None
    with duckdb.connect() as connection:
        for name, side in (("earlier", before), ("later", now)):
            sets = side.table("evidence", ["row_id", "mean_set"], hypothesis=hypothesis)
            connection.register(name, sets)
        [(share,)] = connection.execute(analysis_file("drift", "sets_changed.sql")).fetchall()
    return None if share is None else float(share)


def opposite_class(spec: Spec, measured: Measurements) -> str | None:
    """Returns the class whose signs are flipped, if each row explains its own of two classes."""
    classes = measured.model and measured.model.summary.classes
    return min(classes) if spec.output == "predicted" and classes and len(classes) == 2 else None
