"""Finding each explainer's baseline audit, and comparing this audit with it."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.aggregate import explainer_shares
from woe_lib.checks.drift import ENOUGH_ROWS, drift_finding, drift_skipped
from woe_lib.checks.finding import Finding
from woe_lib.errors import InputError, located
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import gone_constant, measure_drift
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import read_table

_AUTOMATIC = ("last_steady", "previous")

_Line = dict[str, Any]


class _Side(NamedTuple):
    """One explainer in one audit, whose tables are in `results`."""

    results: Path
    audit: _Line
    explainer: _Line

    def table(self, name: str, columns: list[str]) -> pd.DataFrame:
        frame = read_table(self.results / f"{name}.parquet", ["explainer", *columns]).to_pandas()
        return frame[frame["explainer"] == self.explainer["explainer"]]

    def shares(self, features: list[str]) -> Floats:
        shares = explainer_shares([self.results / "shares.parquet"], self.explainer["explainer"])
        return shares[:, pd.Index(self.explainer["features"]).get_indexer(features)]


def check_baseline(spec: Spec, store: Store) -> None:
    if spec.baseline in _AUTOMATIC:
        return
    with located("baseline must be `last_steady`, `previous` or an audit id, and "):
        folder = store.folder(spec.baseline)
    if not folder.completed:
        raise InputError(f"baseline names {spec.baseline}, which did not finish. Choose another.")


def last_completed(store: Store, name: str) -> str:
    """The id of the latest completed audit of this name, or "none"."""
    own = (f for f in reversed(store.folders()) if f.completed and _name_of(f) == name)
    return next((folder.audit_id for folder in own), "none")


def compare_with_baseline(
    spec: Spec, store: Store, results: Path, audit: _Line
) -> tuple[list[_Line], list[Finding]]:
    """The `drift` lines and findings of the audit whose other tables are in `results`."""
    lines, findings = [], []
    candidates = _candidates(spec, store)
    for explainer in _lines(results / "explainers.parquet"):
        now = _Side(results, audit, explainer)
        before = _baseline(now, candidates, spec)
        if isinstance(before, str):
            findings.append(drift_skipped(before, explainer=explainer["explainer"]))
        else:
            own, finding = _compare(before, now)
            lines += own
            findings.append(finding)
    return lines, findings


def _candidates(spec: Spec, store: Store) -> list[tuple[AuditFolder, _Line]]:
    """Completed audits that may serve, newest first."""
    named = spec.baseline not in _AUTOMATIC
    folders = [store.folder(spec.baseline)] if named else store.folders()
    own = [f for f in folders if f.completed and (named or _name_of(f) == spec.name)]
    found = [(folder, _lines(folder.table("audits"))[0]) for folder in own]
    return sorted(found, key=lambda pair: pair[1]["started_at"], reverse=True)


@cache
def _name_of(folder: AuditFolder) -> str:
    """A completed audit never changes, and one process may run hundreds of audits."""
    return str(read_table(folder.table("audits"), ["name"])["name"][0])


def _baseline(now: _Side, candidates: list[tuple[AuditFolder, _Line]], spec: Spec) -> _Side | str:
    """The newest candidate that can be compared, or why the newest of all cannot."""
    name, reasons, steady = now.explainer["explainer"], [], spec.baseline == "last_steady"
    if steady:
        # A small audit is steady because it could not tell, so it must not clear an alarm.
        enough = min(ENOUGH_ROWS, now.audit["row_count"])
        candidates = sorted(candidates, key=lambda pair: -min(enough, pair[1]["row_count"]))
    for folder, audit in candidates:
        then = next((e for e in _lines(folder.table("explainers")) if e["explainer"] == name), None)
        if then is None:
            reasons.append(f'audit {folder.audit_id} has no explainer named "{name}"')
        elif other := [w for w, term in _terms(then).items() if term != _terms(now.explainer)[w]]:
            reasons.append(f"{' and '.join(other)} changed since audit {folder.audit_id}")
        elif steady and _drifted(folder):
            reasons.append(f"audit {folder.audit_id} had itself drifted")
        else:
            return _Side(folder.results, audit, then)
    return reasons[0] if reasons else f'this is the first audit of "{spec.name}"'


def _terms(explainer: _Line) -> dict[str, Any]:
    """Two explainers' shares mean the same only if these agree. The columns' order is free."""
    return {
        "its method": (explainer["method"], explainer["slopes"]),
        "the features": _by_column(explainer, "column_features"),
        "the explained class": explainer["output"],
        "the output scale": explainer["scale"],
    }


def _by_column(explainer: _Line, key: str) -> dict[str, Any]:
    return dict(zip(explainer["input_columns"], explainer[key], strict=True))


def _drifted(folder: AuditFolder) -> bool:
    return any(read_table(folder.table("drift"), ["drifted"])["drifted"].to_pylist())


def _compare(before: _Side, now: _Side) -> tuple[list[_Line], Finding]:
    name, features = now.explainer["explainer"], now.explainer["features"]
    drift = measure_drift(before.shares(features), now.shares(features), _constant(before, now))
    changed = list(_changed(before, now))
    columns = pd.DataFrame({"feature": features}).assign(
        **{
            k: getattr(drift, k)
            for k in ("baseline_share", "share", "distance", "p_value", "stuck", "drifted")
        },
        baseline_id=before.audit["audit_id"],
        explainer=name,
        ndcg=drift.ndcg,
    )
    agreement_change = sets_changed = None
    # Reasons and agreement depend on a hypothesis: take the first that both audits state alike.
    terms = ["hypothesis", "statement"]
    verdicts = [side.table("verdicts", [*terms, "agreement"]).dropna() for side in (now, before)]
    if len(both := verdicts[0].merge(verdicts[1], on=terms, suffixes=("", "_before"))):
        first = both.iloc[0]
        agreement_change = first["agreement"] - first["agreement_before"]
        sets_changed = _sets_changed(before, now, first["hypothesis"])
        columns = columns.assign(
            hypothesis=first["hypothesis"],
            baseline_frequency=_frequencies(before, first["hypothesis"], features),
            frequency=_frequencies(now, first["hypothesis"], features),
            baseline_agreement=first["agreement_before"],
            agreement=first["agreement"],
            sets_changed=sets_changed,
        )
    finding = drift_finding(
        drift,
        features,
        explainer=name,
        baseline_id=before.audit["audit_id"],
        changed=changed,
        agreement_change=agreement_change,
        sets_changed=sets_changed,
    )
    return [line | {"changed": changed} for line in columns.to_dict("records")], finding


def _constant(before: _Side, now: _Side) -> Bools | bool:
    """(feature,): whether any of its columns has gone constant."""
    current = now.explainer["unusual_rows"]
    if current is None or before.explainer["unusual_rows"] is None:
        return False
    then = _by_column(before.explainer, "unusual_rows")
    earlier = np.array([then[column] for column in now.explainer["input_columns"]])
    gone = gone_constant(
        earlier, before.audit["row_count"], np.array(current), now.audit["row_count"]
    )
    return np.isin(now.explainer["features"], np.array(now.explainer["column_features"])[gone])


def _changed(before: _Side, now: _Side) -> Iterator[str]:
    def differs(*columns: str) -> bool:
        return any(before.audit[column] != now.audit[column] for column in columns)

    if differs("model_hash"):
        yield "model"
    if differs("training_hash", "audit_data_hash"):
        yield "data"
    if _settings(before) != _settings(now):
        yield "settings"


def _settings(side: _Side) -> list[Any]:
    spec = json.loads(side.audit["spec"])
    typing = [spec["data"][key] for key in ("categorical", "missing", "groups")]
    return [side.explainer["options"], spec["seed"], spec["runs"], spec["rows"], *typing]


def _frequencies(side: _Side, hypothesis: str, features: list[str]) -> Any:
    reasons = side.table("reasons", ["hypothesis", "feature", "frequency"]).set_index("feature")
    return (
        reasons.loc[reasons["hypothesis"] == hypothesis, "frequency"].reindex(features).to_numpy()
    )


def _sets_changed(before: _Side, now: _Side, hypothesis: str) -> float | None:
    """Among the ids in both audits, the share whose mean set is another. Positions are not ids."""
    if not all(json.loads(side.audit["spec"])["data"]["id"] for side in (before, now)):
        return None
    columns = ["explainer", "hypothesis", "row_id", "mean_set"]
    with duckdb.connect() as connection:
        for name, side in (("earlier", before), ("later", now)):
            connection.register(name, read_table(side.results / "evidence.parquet", columns))
        query = """
            select avg((list_sort(earlier.mean_set) != list_sort(later.mean_set))::int)
            from earlier join later using (explainer, hypothesis, row_id)
            where explainer = ? and hypothesis = ?
        """
        [(share,)] = connection.execute(query, [now.explainer["explainer"], hypothesis]).fetchall()
    return None if share is None else float(share)


def _lines(path: Path) -> list[_Line]:
    lines: list[_Line] = read_table(path).to_pylist()
    return lines
