"""Verifies every file that an audit needs, and the sign-off log."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from woe_lib.hashing import digest
from woe_lib.store.attempts import record_faults, report_faults
from woe_lib.store.damage import Damage, DamagedError, Fault, of_cached_file, of_own_file
from woe_lib.store.integrity import lost_results, result_faults
from woe_lib.store.labels import LABELLED
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.log import ERASURES, Log, Signoff, log_damage, log_file, read_log
from woe_lib.store.manifests import faults, read_manifest
from woe_lib.store.races import retry_if_audit_deleted
from woe_lib.store.schemas import PERSONAL, read_table
from woe_lib.store.seals import seal_faults
from woe_lib.store.signoffs import table_digests
from woe_lib.store.verified import distrust

_REWRITABLE = {f"{name}.parquet" for name in (*PERSONAL, *LABELLED, "findings", "parts")}


@dataclass(frozen=True)
class Verification:
    """What verifying a store found.

    unproven: the audits of format 1, whose tables can be decoded but have no checksums.
    unsealed: the audits that were signed before there were seals, and erased from since.
    set_aside: earlier logs, which are not checked.
    """

    audits: int
    log: Log
    damage: list[Damage]
    unproven: list[str]
    unsealed: list[str]
    set_aside: list[str]


def verify(store: Store) -> Verification:
    """Checks every audit's files and the sign-off log, and returns what it found."""
    return retry_if_audit_deleted(store, lambda: _verify(store))


def _verify(store: Store) -> Verification:
    @cache
    def cached(name: str) -> list[Fault]:
        return list(faults(store.cache / name, name))

    folders, damage = store.folders(), []
    for folder in folders:
        own = list(_own_faults(folder))
        found = [of_own_file(folder.audit_id, fault) for fault in own]
        if folder.completed and not own:
            parts = read_table(folder.table("parts"), ["folder"])[0].unique().to_pylist()
            found += [of_cached_file(folder.audit_id, f) for name in parts for f in cached(name)]
            found += _spare_damage(folder)
        # An audit that was forgotten meanwhile is not damaged.
        damage += found if folder.path.exists() else []
    spoiled = {each.audit_id for each in damage}
    completed = [folder for folder in folders if folder.completed]
    log, set_aside = read_log(store), sorted(store.root.glob(f"{store.signoffs.name}-*"))
    if log.damage:
        damage.append(log.damage)
    else:
        damage += _lost_lines(store, log, completed, bool(set_aside))
        damage += (each for each in _unlike_signed(store, log) if each.audit_id not in spoiled)
    if damage:
        distrust(store.root)
    unproven = [folder.audit_id for folder in completed if folder.format == 1]
    signed = {e.audit_id for e in log.entries if e.results and not e.seal and not e.rewrote}
    erased = {e.audit_id for e in log.entries if e.results and e.rewrote}
    unsealed = [folder.audit_id for folder in completed if folder.audit_id in signed & erased]
    return Verification(
        len(folders), log, damage, unproven, unsealed, [path.name for path in set_aside]
    )


def _own_faults(folder: AuditFolder) -> Iterator[Fault]:
    if folder.completed:
        yield from result_faults(folder)
    elif lost := lost_results(folder):
        yield lost
    else:
        yield from record_faults(folder)


def _spare_damage(folder: AuditFolder) -> Iterator[Damage]:
    """Yields the damage in files that a completed audit can do without."""
    for fault in record_faults(folder) if folder.attempt.exists() else ():
        yield Damage(
            folder.audit_id, fault, "Remove it: the audit completed, and needs it no more."
        )
    for fault in report_faults(folder):
        remedy = f"Remove it. `woe report {folder.audit_id} --out FILE` draws the report again."
        yield Damage(folder.audit_id, fault, remedy)


def _lost_lines(
    store: Store, log: Log, completed: list[AuditFolder], begun_again: bool
) -> Iterator[Damage]:
    """Yields damage if the log lacks the line that was its last when some audit completed."""
    known = {None, *(entry.hash for entry in log.entries)}
    for folder in completed:
        manifest = read_manifest(folder.results, folder.audit_id)
        if isinstance(manifest, Fault) or manifest.get("signoffs") in known:
            continue
        if begun_again and not (log.entries and folder.started_at > log.entries[0].signed_at):
            continue
        problem = f"lacks a line that it had when audit {folder.audit_id} completed"
        yield log_damage(store, Fault(log_file(store), problem))
        return


def _unlike_signed(store: Store, log: Log) -> Iterator[Damage]:
    forgotten = {entry.audit_id for entry in log.entries if entry.decision == "forgotten"}
    by_audit = defaultdict(list)
    for entry in log.entries:
        if entry.results and entry.audit_id not in forgotten:
            by_audit[entry.audit_id].append(entry)
    for audit_id, entries in sorted(by_audit.items()):
        for fault in _signed_faults(store, store.located(audit_id), entries):
            yield of_own_file(audit_id, fault)


def _signed_faults(store: Store, folder: AuditFolder, entries: list[Signoff]) -> Iterator[Fault]:
    """Undoes each erasure on the tables' checksums, and holds what is left to each signature."""
    if not folder.completed:
        yield Fault(folder.results, "is missing, though it was signed and never forgotten")
        return
    tables, done = table_digests(folder.results), []
    for entry in reversed(entries):
        before = entry.rewrote or {}
        lawful = before.keys() <= (_REWRITABLE if entry.decision in ERASURES else set())
        if lawful and digest(tables) == entry.results:
            tables |= before
            done += [entry.decision] if before else []
        # An erasure is logged first, so a kill can leave one that was never carried out.
        elif not (lawful and before and before.items() <= tables.items()):
            yield Fault(folder.results, "is not what was signed")
            return
    if done and (seals := {entry.seal for entry in entries if entry.seal}):
        # Its own checksums have said what is wrong with a table that cannot be read.
        with suppress(DamagedError):
            yield from seal_faults(store, folder, seals, done.count("erased"), "expired" in done)
