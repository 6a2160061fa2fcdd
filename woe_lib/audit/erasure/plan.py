"""Works out what must go from a store, for one person or for the audits that have expired."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.audit.data import Data
from woe_lib.audit.erasure import frames, traces
from woe_lib.errors import listed
from woe_lib.store.history import attempts
from woe_lib.store.integrity import result_faults
from woe_lib.store.labels import Label, labelled_tables, lone_labels
from woe_lib.store.layout import Store
from woe_lib.store.log import read_log
from woe_lib.store.quotes import Quotes
from woe_lib.store.records import AuditRecord
from woe_lib.store.schemas import PERSONAL, WORDING, read_table
from woe_lib.store.stored_audit import FITTED, StoredAudit


@dataclass
class ErasurePlan:
    """What is to go: the person with `row_id`, or if that is None, everyone in `holders`.

    audits: every completed audit that is whole, and so can be rewritten.
    holders: those that have the people, each with what recognises them in its findings.
    data: the person's places in each cache folder of data, by its name.
    tiles: the people's places in each tile, by its name.
    labels: the segment values that only one of the people has, by audit.
    errors: the attempts whose error must go.
    quotes: recognises the people in other texts.
    beyond: what cannot be reached, in a sentence each.
    """

    row_id: str | None
    audits: list[StoredAudit]
    holders: dict[str, Quotes] = field(default_factory=dict)
    data: dict[str, frames.Places] = field(default_factory=dict)
    tiles: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    labels: dict[str, set[Label]] = field(default_factory=dict)
    errors: list[AuditRecord] = field(default_factory=list)
    quotes: Quotes = field(default_factory=Quotes)
    beyond: list[str] = field(default_factory=list)

    def gone(self, table: pa.Table) -> Any:
        """Returns which lines of one of a holder's tables are to go."""
        if self.row_id is None:
            return pa.repeat(True, len(table))
        return pc.equal(table["row_id"], self.row_id).fill_null(False)

    def has_lines(self, file: Path) -> bool:
        """Returns whether any line in one of a holder's files is to go."""
        return file.exists() and bool(pc.any(self.gone(read_table(file, ["row_id"]))).as_py())

    def add_holder(self, audit: StoredAudit, quotes: Quotes) -> None:
        """Notes that an audit has the people, and where its tiles have their runs."""
        self.holders[audit.id] = quotes
        if labels := self._own_labels(audit):
            self.labels[audit.id] = labels
        if audit.folder.format > 1:
            lines = read_table(audit.folder.table("tile_rows"), ["row_id", "tile", "place"])
            for line in lines.filter(self.gone(lines)).select(["tile", "place"]).to_pylist():
                self.tiles[line["tile"]].add(line["place"])

    def holds_data(self, audit: StoredAudit) -> bool:
        """Returns whether the audit uses a copy of the data that has the person."""
        return not self.data.keys().isdisjoint(used_by(audit))

    def may_have_trained(self, audit: StoredAudit) -> bool:
        """Returns False only if the ids of the audit's training rows rule the person out."""
        copies = [*map(Data, audit.cache_folders(kind="data"))]
        return not (audit.record.training_hash and copies) or any(
            not data.file("training_ids").exists()
            or self.data.get(data.folder.name, {}).keys() & {"training", "holdout"}
            for data in copies
        )

    def _own_labels(self, audit: StoredAudit) -> set[Label]:
        """A value with one row in the totals stays if the audited table has it in others too."""
        if not (lone := lone_labels(labelled_tables(audit.folder))):
            return lone
        seen: list[tuple[Label, bool]] = []
        for folder in {*audit.cache_folders(kind="data"), *audit.cache_folders(kind="table")}:
            places = None if self.row_id is None else self.data.get(folder.name, {})
            with suppress(pa.ArrowException, OSError):
                seen += frames.sole_labels(Data(folder), places)
        shared = {label for label, sole in seen if not sole}
        return (lone & {label for label, _ in seen}) - shared


def used_by(audit: StoredAudit) -> set[str]:
    """Returns the names of the cache folders that an audit needs or has claimed."""
    return {*audit.folder.claimed(), *(folder.name for folder in audit.cache_folders())}


def plan_erasure(store: Store, row_id: str) -> ErasurePlan:
    """Returns what erasing one person would remove. It changes nothing."""
    records = attempts(store)
    plan = ErasurePlan(row_id, _whole(store, records))
    searched = [audit for audit in plan.audits if audit.spec.data.id or audit.spec.imported]
    # Without ids a row is named by its position, which means one person only within one table.
    if not searched and len({audit.record.audit_data_hash for audit in plan.audits}) == 1:
        searched = plan.audits
    names = {name for audit in searched for name in used_by(audit)}
    copies = [Data(store.cache / name) for name in sorted(names)]
    values, idless = _search(plan, [data for data in copies if data.file("ids").exists()])
    # A letter's reasons are the names of columns, which are nobody's values.
    values -= {name for a in searched for each in a.explainers for name in each.input_columns}
    plan.quotes = Quotes(row_id, values)
    for audit in searched:
        words = (getattr(finding, column) for finding in audit.findings for column in WORDING)
        if (
            plan.holds_data(audit)
            or any(plan.has_lines(audit.folder.table(name)) for name in PERSONAL)
            or any(Quotes(row_id).without(text) != text for text in words if text)
        ):
            plan.add_holder(audit, plan.quotes)
    plan.errors = [each for each in records if plan.quotes.found_in(traces.error_of(store, each))]
    whole = {audit.id for audit in plan.audits}
    limits = {
        "A model that was fitted on this person still reflects them. The store keeps one for": [
            audit.id
            for audit in plan.audits
            if audit.id in plan.holders
            and plan.may_have_trained(audit)
            and any(name.startswith((*FITTED, "load-")) for name in used_by(audit))
        ],
        "Training rows with no ids can only be matched by the person's audited values, in": [
            audit.id for audit in searched if idless & used_by(audit)
        ],
        "These have no `data.id`, and were not searched. `woe forget` removes one whole": [
            audit.id for audit in plan.audits if audit not in searched and not audit.expired
        ],
        "These are damaged, and were not searched. Restore or forget them, and erase again": [
            each.audit_id
            for each in records
            if each.status in ("completed", "damaged") and each.audit_id not in whole
        ],
        "The id is in a spec or a sign-off's note, which nothing may change, in": [
            *(a.audit_id for a in records if Quotes(row_id).found_in(a.spec_text or a.spec_json)),
            *(e.audit_id for e in read_log(store).entries if Quotes(row_id).found_in(e.note)),
        ],
    }
    plan.beyond += [f"{words}: {listed(ids)}." for words, ids in limits.items() if ids]
    if plan.holders:
        plan.beyond.append(
            "Totals still count the person, and some can show a value of theirs: the figures of a "
            "small segment, the end of a band or a region, what one of your expectations observed, "
            "and a category that the training data had."
        )
    plan.beyond.append(
        "Your source files, backups, exports, sent alerts and a Prefect server of your own are "
        "outside the store. An audit of a file that still has the person stores them again."
    )
    return plan


def due(store: Store, today: date | None = None) -> list[AuditRecord]:
    """Returns the attempts that are past `retain_days`, whether or not they have expired already.

    The value is that of the name's last completed audit, or if that has none, the attempt's own.
    """
    today = today or datetime.now(UTC).date()
    records = [each for each in attempts(store) if each.status in ("completed", "failed")]
    own = {each.audit_id: each.spec.retain_days for each in records if each.spec_json}
    completed = (each for each in records if each.status == "completed")
    last = {a.name: own[a.audit_id] for a in sorted(completed, key=lambda a: a.started_at)}
    kept = ((each, last.get(each.name) or own.get(each.audit_id)) for each in records)
    return [each for each, days in kept if days and (today - each.as_of).days > days]


def plan_expiry(store: Store, today: date | None = None) -> ErasurePlan:
    """Returns what `retain_days` would remove today. It changes nothing."""
    plan, old = ErasurePlan(None, []), due(store, today)
    plan.errors = [each for each in old if traces.error_of(store, each)]
    ids = {each.audit_id for each in old if each.status == "completed"}
    if ids := {each for each in ids if not StoredAudit(store, store.located(each)).expired}:
        plan.audits = _whole(store, attempts(store))
    for audit in (audit for audit in plan.audits if audit.id in ids):
        files = filter(Path.exists, map(audit.folder.table, PERSONAL))
        known = {i for file in files for i in read_table(file, ["row_id"])[0].unique().to_pylist()}
        plan.add_holder(audit, Quotes(ids=known))
    return plan


def _whole(store: Store, records: list[AuditRecord]) -> list[StoredAudit]:
    """Returns the audits that pass their checksums. To rewrite another would hide its damage."""
    folders = (store.located(each.audit_id) for each in records if each.status == "completed")
    return [StoredAudit(store, f) for f in folders if next(result_faults(f), None) is None]


def _search(plan: ErasurePlan, copies: list[Data]) -> tuple[set[str], set[str]]:
    """Finds the person in the data. Returns their values, and the folders with unnamed rows."""
    assert plan.row_id is not None
    rows: dict[str, dict[str, Any]] = {}
    values, idless, readable = set[str](), set[str](), []
    for data in copies:
        try:
            if places := frames.places_by_id(data, plan.row_id):
                plan.data[data.folder.name] = places
                rows |= {repr(row): row for row in frames.features_at(data, places)}
                values.update(frames.texts_at(data, places))
            if any(len(data.frame(name)) for name in frames.without_ids(data)):
                idless.add(data.folder.name)
            readable.append(data)
        except (pa.ArrowException, OSError):
            plan.beyond.append(
                f"{data.folder} is damaged. Remove it, or restore it and erase again."
            )
    for data in readable:
        if places := frames.places_by_values(data, [*rows.values()]):
            plan.data[data.folder.name] = plan.data.get(data.folder.name, {}) | places
    return values, idless
