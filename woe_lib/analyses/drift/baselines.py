"""Chooses the earlier audit that each explainer is compared with."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from woe_lib.analyses.drift.findings import CODE
from woe_lib.errors import InputError, located
from woe_lib.spec.audit import Spec
from woe_lib.spec.method import MethodOptions
from woe_lib.stats.drift import ENOUGH_ROWS, Shares
from woe_lib.store.history import earlier_audits
from woe_lib.store.integrity import require_undamaged
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.records import AuditRecord, ExplainerRecord
from woe_lib.store.schemas import lines_of, matrix_of
from woe_lib.store.stored_audit import StoredAudit

_AUTOMATIC = ("last_steady", "previous")


@dataclass(frozen=True)
class AuditedExplainer:
    """Reads one explainer's results in one of the two audits that are compared.

    `files` returns the files that make up one of that audit's tables.
    """

    audit: AuditRecord
    explainer: ExplainerRecord
    files: Callable[[str], list[Path]]

    @property
    def name(self) -> str:
        """Returns the explainer's name in the spec."""
        return self.explainer.explainer

    @property
    def spec(self) -> Spec:
        """Returns the audit's spec."""
        return self.audit.spec

    @property
    def options(self) -> MethodOptions:
        """Returns the explainer's options in that spec."""
        options: MethodOptions = self.spec.explainers[self.name]
        return options

    @property
    def model_hash(self) -> str | None:
        """Returns the hash of the model that it explains: its own, or else the audited one."""
        return self.explainer.model_hash or self.audit.model_hash

    def table(self, name: str, columns: list[str], **wanted: str) -> pa.Table:
        """Returns this explainer's lines of a table, filtered by the column values in `wanted`."""
        return lines_of(self.files(name), columns, explainer=self.name, **wanted)

    def shares(self, features: list[str], opposite: str | None) -> Shares:
        """Returns each row's mean shares, in the order of `features`.

        Signs are flipped in rows that explain the class `opposite`. Format 1 audits have no signs.
        """
        plain, signed = self.table("shares", ["shares", "contributions"]).columns
        order = pd.Index(self.explainer.features).get_indexer(features)
        labels = self.table("evidence", ["row_id", "class_label"]).to_pandas()
        # An explainer with no hypothesis has no evidence, and so no record of its rows' classes.
        if signed.null_count or (opposite is not None and labels.empty):
            return Shares(matrix_of(plain)[:, order])
        classes = labels.drop_duplicates("row_id")["class_label"]
        turned = None if opposite is None else (classes == opposite).to_numpy(dtype=bool)
        return Shares.of(matrix_of(plain)[:, order], matrix_of(signed)[:, order], turned)

    def by_column(self, values: list[Any]) -> dict[str, Any]:
        """Returns `values`, which has one item for each input column, by column name."""
        return dict(zip(self.explainer.input_columns, values, strict=True))


class Baseline(NamedTuple):
    """Holds the explainer as the baseline audit recorded it.

    `alarming` has the features that drifted in later audits, which were therefore passed over.
    """

    side: AuditedExplainer
    alarming: set[str]


def check_baseline(spec: Spec, store: Store) -> None:
    """Raises InputError if `baseline` names an audit that is unknown, unfinished or damaged."""
    if spec.baseline in _AUTOMATIC:
        return
    with located("baseline must be `last_steady`, `previous` or an audit id, and "):
        folder = store.folder(spec.baseline)
    if not folder.completed:
        raise InputError(f"baseline names {spec.baseline}, which did not finish. Choose another.")
    require_undamaged(store, folder)


def baseline_candidates(spec: Spec, store: Store, audit: AuditRecord) -> list[AuditRecord]:
    """Returns the audits that may serve as the baseline of `audit`, the best first."""
    if spec.baseline not in _AUTOMATIC:
        return [StoredAudit(store, store.folder(spec.baseline)).record]
    found = earlier_audits(store, audit)[::-1]
    if spec.baseline == "last_steady":
        # A small audit is steady because it could not tell, so it must not clear an alarm.
        enough = min(ENOUGH_ROWS, audit.row_count)
        found.sort(key=lambda each: -min(enough, each.row_count))
    return found


def baseline_of(
    now: AuditedExplainer, audits: list[AuditRecord], spec: Spec, store: Store
) -> Baseline | str:
    """Returns the first of `audits` that is comparable, or else the reason why the best is not."""
    reasons, terms, alarming = [], _terms(now), set[str]()
    for audit in audits:
        folder = store.located(audit.audit_id)
        if not (stored := StoredAudit(store, folder)).row_ids:
            reasons.append(f"the rows of audit {folder.audit_id} have expired or been erased")
        elif (then := _side(stored, now.name)) is None:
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


def _side(audit: StoredAudit, name: str) -> AuditedExplainer | None:
    for explainer in audit.explainers:
        if explainer.explainer == name:
            return AuditedExplainer(
                audit.record, explainer, lambda table: [audit.folder.table(table)]
            )
    return None


def _terms(side: AuditedExplainer) -> dict[str, Any]:
    """Returns what must be the same for two explainers' shares to mean the same."""
    explainer, vary = side.explainer, side.options.vary
    # Refits from files come with each release of the model, under other names.
    varies = vary and (vary.input, sorted(vary.columns or ()), vary.how)
    return {
        "its method": (explainer.method, explainer.slopes),
        "what it varies": varies,
        "whether it has its own model": explainer.own_model,
        "the features": side.by_column(explainer.column_features),
        "the explained class": explainer.output,
        "the output scale": explainer.scale,
    }


def _alarmed(folder: AuditFolder) -> bool:
    return bool(len(lines_of([folder.table("findings")], ["code"], code=CODE, status="fail")))
