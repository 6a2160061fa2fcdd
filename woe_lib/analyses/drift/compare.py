"""Comparing each explainer's shares with those of its baseline audit."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from woe_lib.analyses.drift.baselines import Baseline, Side, baseline_of, candidates
from woe_lib.analyses.drift.findings import Setting, drift_finding, drift_skipped
from woe_lib.arrays import Bools
from woe_lib.audit.analysis import Scrutiny, files_of
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.record import audit_facts, explainer_lines, opposite_class
from woe_lib.audit.stages import aggregate
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import Causes, Drift, Shares, gone_constant, measure_drift
from woe_lib.store.attempts import Attempt
from woe_lib.store.views import queries

_MEASURES = (
    *("baseline_share", "share", "baseline_signed_share", "signed_share"),
    *("distance", "p_value", "stuck", "drifted"),
)
# These say where an explainer's values come from or how quickly, and not what they mean.
_NOT_TUNING = ("engine", "model", "vary", "path")


@dataclass(frozen=True, eq=False)
class Comparison:
    """One explainer against its baseline, whose `shares` these are. `lines` are of `drift`."""

    setting: Setting
    drift: Drift
    shares: Shares
    lines: pd.DataFrame

    @property
    def needs_causes(self) -> bool:
        """Whether to ask if it was the model. New options would leave that open in any case."""
        setting = self.setting
        return bool(self.drift.drifted.any()) and "model" in setting.changed and not setting.retuned

    def scrutiny(self, causes: Causes | str | None = None) -> Scrutiny:
        """`causes` may be a clause that says why they are not known."""
        lines = self.lines
        if isinstance(causes, Causes):
            names = np.array([None, "model", "data", "both"])
            lines = lines.assign(
                model_distance=causes.model_distance,
                data_distance=causes.data_distance,
                moved_by=names[causes.by_model + 2 * causes.by_data],
            )
        records = [line | {"changed": self.setting.changed} for line in lines.to_dict("records")]
        return Scrutiny("drift", records, [drift_finding(self.drift, self.setting, causes)])


def compare_with_baselines(
    attempt: Attempt, spec: Spec, inputs: Inputs, measured: Measured, totals: aggregate.Totals
) -> list[Comparison | Scrutiny]:
    """For each explainer its result, or a comparison whose causes are still to be found."""

    def files(table: str) -> list[Path]:
        if table in aggregate.TABLES:
            return [totals.folder / f"{table}.parquet"]
        return files_of(measured.extracted, table)

    audit = attempt.line | audit_facts(inputs, measured)
    earlier, found = candidates(spec, attempt.store, audit), list[Comparison | Scrutiny]()
    for explainer in explainer_lines(spec, measured):
        now = Side(audit, explainer, files)
        baseline = baseline_of(now, earlier, spec, attempt.store)
        if isinstance(baseline, str):
            found.append(Scrutiny("drift", [], [drift_skipped(baseline, explainer=now.name)]))
        else:
            compared = _compare(baseline, now, opposite_class(spec, measured))
            found.append(compared if compared.needs_causes else compared.scrutiny())
    return found


def _compare(baseline: Baseline, now: Side, opposite: str | None) -> Comparison:
    before, features = baseline.side, list(now.explainer["features"])
    shares = before.shares(features, opposite)
    drift = measure_drift(shares, now.shares(features, opposite), _constant(before, now))
    lines = pd.DataFrame({"feature": features}).assign(
        **{key: getattr(drift, key) for key in _MEASURES},
        baseline_id=before.audit["audit_id"],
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
    setting = Setting(
        explainer=now.name,
        baseline_id=before.audit["audit_id"],
        features=features,
        changed=list(_changed(before, now)),
        retuned=[key for key in then | tuning if then.get(key) != tuning.get(key)],
        same_inputs=_inputs(before) == _inputs(now),
        alarming=sorted(baseline.alarming),
        agreement_change=agreement_change,
        sets_changed=sets_changed,
    )
    return Comparison(setting, drift, shares, lines)


def _constant(before: Side, now: Side) -> Bools | bool:
    """(feature,): whether any of its columns has gone constant."""
    current = now.explainer["unusual_rows"]
    if current is None or before.explainer["unusual_rows"] is None:
        return False
    then = before.by_column("unusual_rows")
    earlier = np.array([then[column] for column in now.explainer["input_columns"]])
    gone = gone_constant(
        earlier, before.audit["row_count"], np.array(current), now.audit["row_count"]
    )
    return np.isin(now.explainer["features"], np.array(now.explainer["column_features"])[gone])


def _changed(before: Side, now: Side) -> Iterator[str]:
    def data(side: Side) -> list[Any]:
        hashes = [side.audit[key] for key in ("training_hash", "audit_data_hash")]
        return [*hashes, side.spec["data"].get("where")]

    def settings(side: Side) -> list[Any]:
        spec = side.spec
        return [_tuning(side), spec["seed"], spec["runs"], spec["rows"], spec["data"]["groups"]]

    if before.model_hash != now.model_hash:
        yield "model"
    if data(before) != data(now):
        yield "data"
    if settings(before) != settings(now):
        yield "settings"


def _tuning(side: Side) -> dict[str, Any]:
    """The settings that move an explainer's shares while the model and the rows stay."""
    options, spec = side.options, side.spec
    found = {key: value for key, value in options.items() if key not in _NOT_TUNING}
    # The fewer noisy runs a row's mean is taken over, the further it strays.
    if side.explainer["samples"] or options.get("vary") or options.get("resample_background"):
        found["runs"] = spec["runs"]
    return found | {f"data.{key}": spec["data"][key] for key in ("categorical", "missing")}


def _inputs(side: Side) -> list[Any]:
    """What was audited, whatever way it was read."""
    spec = side.spec
    model = side.options.get("model") or spec["model"]
    trained = model and model["train"]
    return [side.audit["sources"], spec["data"].get("where"), model if trained else side.model_hash]


def _frequencies(side: Side, hypothesis: str, features: list[str]) -> Any:
    reasons = side.table("reasons", ["feature", "frequency"], hypothesis=hypothesis).to_pandas()
    return reasons.set_index("feature")["frequency"].reindex(features).to_numpy()


def _sets_changed(before: Side, now: Side, hypothesis: str) -> float | None:
    """Among the ids in both audits, the share whose mean set is another. Positions are not ids."""
    if not all(side.spec["data"]["id"] for side in (before, now)):
        return None
    with duckdb.connect() as connection:
        for name, side in (("earlier", before), ("later", now)):
            sets = side.table("evidence", ["row_id", "mean_set"], hypothesis=hypothesis)
            connection.register(name, sets)
        [(share,)] = connection.execute(queries("drift")["sets_changed"]).fetchall()
    return None if share is None else float(share)
