"""Choosing the earlier audit that each explainer is compared with."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from woe_lib.analyses.drift.findings import CODE, ENOUGH_ROWS
from woe_lib.audit.analysis import lines_of
from woe_lib.errors import InputError, located
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import Shares
from woe_lib.store.history import Line, earlier_audits
from woe_lib.store.integrity import require_whole
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import matrix_of, read_table

_AUTOMATIC = ("last_steady", "previous")


@dataclass(frozen=True)
class Side:
    """One explainer in one audit, by its lines of `audits` and `explainers`.

    `files` gives those that make up one of the audit's other tables.
    """

    audit: Line
    explainer: Line
    files: Callable[[str], list[Path]]

    @property
    def name(self) -> str:
        return str(self.explainer["explainer"])

    @property
    def spec(self) -> Any:
        return json.loads(self.audit["spec"])

    @property
    def options(self) -> Any:
        return json.loads(self.explainer["options"])

    @property
    def model_hash(self) -> str | None:
        """Of the model that it explains. In format 1 that is always the audited one."""
        found: str | None = self.explainer.get("model_hash") or self.audit["model_hash"]
        return found

    def table(self, name: str, columns: list[str], **wanted: str) -> pa.Table:
        return lines_of(self.files(name), columns, explainer=self.name, **wanted)

    def shares(self, features: list[str], opposite: str | None) -> Shares:
        """With signs turned in the rows that explain the class `opposite`. Format 1 has none."""
        plain, signed = self.table("shares", ["shares", "contributions"]).columns
        order = pd.Index(self.explainer["features"]).get_indexer(features)
        labels = self.table("evidence", ["row_id", "class_label"]).to_pandas()
        # An explainer with no hypothesis has no evidence, and so no record of its rows' classes.
        if signed.null_count or (opposite is not None and labels.empty):
            return Shares(matrix_of(plain)[:, order])
        classes = labels.drop_duplicates("row_id")["class_label"]
        turned = None if opposite is None else (classes == opposite).to_numpy(dtype=bool)
        return Shares.of(matrix_of(plain)[:, order], matrix_of(signed)[:, order], turned)

    def by_column(self, key: str) -> dict[str, Any]:
        return dict(zip(self.explainer["input_columns"], self.explainer[key], strict=True))


class Baseline(NamedTuple):
    """`alarming` has the features that drifted in the audits passed over for that reason."""

    side: Side
    alarming: set[str]


def check_baseline(spec: Spec, store: Store) -> None:
    if spec.baseline in _AUTOMATIC:
        return
    with located("baseline must be `last_steady`, `previous` or an audit id, and "):
        folder = store.folder(spec.baseline)
    if not folder.completed:
        raise InputError(f"baseline names {spec.baseline}, which did not finish. Choose another.")
    require_whole(store, folder)


def candidates(spec: Spec, store: Store, audit: Line) -> list[Line]:
    """The audits that may serve as the baseline of `audit`, the best first."""
    if spec.baseline not in _AUTOMATIC:
        return list(read_table(store.folder(spec.baseline).table("audits")).to_pylist())
    found = earlier_audits(store, audit)[::-1]
    if spec.baseline == "last_steady":
        # A small audit is steady because it could not tell, so it must not clear an alarm.
        enough = min(ENOUGH_ROWS, audit["row_count"])
        found.sort(key=lambda each: -min(enough, each["row_count"]))
    return found


def baseline_of(now: Side, audits: list[Line], spec: Spec, store: Store) -> Baseline | str:
    """The first of `audits` that can be compared, or why the first of all cannot."""
    reasons, terms, alarming = [], _terms(now), set[str]()
    for audit in audits:
        folder = store.located(audit["audit_id"])
        if (then := _side(folder, audit, now.name)) is None:
            reasons.append(f'audit {folder.audit_id} has no explainer named "{now.name}"')
        elif other := [what for what, term in _terms(then).items() if term != terms[what]]:
            reasons.append(f"{' and '.join(other)} changed since audit {folder.audit_id}")
        elif spec.baseline == "last_steady" and _alarmed(folder):
            reasons.append(f"audit {folder.audit_id} had itself drifted")
            lines = then.table("drift", ["feature", "drifted"]).to_pylist()
            alarming |= {line["feature"] for line in lines if line["drifted"]}
        else:
            return Baseline(then, alarming)
    return reasons[0] if reasons else f'this is the first audit of "{spec.name}"'


def _side(folder: AuditFolder, audit: Line, name: str) -> Side | None:
    for line in read_table(folder.table("explainers")).to_pylist():
        if line["explainer"] == name:
            return Side(audit, line, lambda table: [folder.table(table)])
    return None


def _terms(side: Side) -> dict[str, Any]:
    """Two explainers' shares mean the same only if these agree. The columns' order is free."""
    explainer, vary = side.explainer, side.options.get("vary") or {}
    # Refits from files come with each release of the model, under other names.
    refits = "files" if isinstance(vary.get("model"), list) else vary.get("model")
    return {
        "its method": (explainer["method"], explainer["slopes"]),
        "what it varies": (vary.get("input"), sorted(vary.get("columns") or ()), refits),
        "whether it has its own model": bool(explainer.get("own_model")),
        "the features": side.by_column("column_features"),
        "the explained class": explainer["output"],
        "the output scale": explainer["scale"],
    }


def _alarmed(folder: AuditFolder) -> bool:
    return bool(len(lines_of([folder.table("findings")], ["code"], code=CODE, status="fail")))
