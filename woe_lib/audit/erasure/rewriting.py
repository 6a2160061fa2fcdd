"""Rewrites one audit's results without the people who are to go, in one atomic step."""

import html
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.audit.erasure.cached import Copies, copy_table, with_column
from woe_lib.audit.erasure.plan import ErasurePlan
from woe_lib.hashing import digest, file_digest
from woe_lib.store.access import inherit, make_folder, storing
from woe_lib.store.cleanup import remove
from woe_lib.store.files import flush, link_or_copy, sync_folder, temporary_name
from woe_lib.store.labels import LABELLED, without_labels
from woe_lib.store.layout import AuditFolder
from woe_lib.store.log import DECISIONS, Signoff
from woe_lib.store.manifests import read_manifest, write_manifest
from woe_lib.store.quotes import Quotes
from woe_lib.store.schemas import PERSONAL, WORDING, Line
from woe_lib.store.seals import seal
from woe_lib.store.signoffs import table_digests
from woe_lib.store.stored_audit import FITTED, StoredAudit
from woe_lib.text import printable

Change = Callable[[pa.Table], pa.Table]
# A report shortens a longer id.
_SHOWN = 12


def rewrite(
    audit: StoredAudit, copies: Copies, entry: Signoff, log: Callable[[Signoff], None]
) -> None:
    """Rewrites what the plan changes in an audit, after logging `entry` with the checksums."""
    plan, folder, parts = copies.plan, audit.folder, list(copies.parts(audit))
    changes = _changes(audit, plan, parts)
    if audit.id in plan.holders or changes:
        models = [] if entry.decision == "expired" else folder.claimed()
        kept = [new["folder"] for _, new in parts if new]
        claim_only(folder, [*kept, *(name for name in models if name.startswith(FITTED))])
    if not changes:
        return
    draft = make_folder(temporary_name(folder.results))
    try:
        before = table_digests(folder.results)
        for name in before:
            if change := changes.get(name.removesuffix(".parquet")):
                copy_table(folder.results / name, draft / name, change)
            else:
                link_or_copy(folder.results / name, draft / name)
        after = table_digests(draft)
        _finish(audit, draft)
        signed = any(e.audit_id == audit.id and e.decision in DECISIONS for e in audit.log.entries)
        log(
            replace(
                entry,
                results=digest(after),
                seal=seal(audit.store, folder) if signed else None,
                rewrote={
                    name: before[name] for name in sorted(before) if before[name] != after[name]
                },
            )
        )
        if _report_has_them(audit, plan, changes):
            # A checksum with no report says that the report is to be drawn again.
            with storing(folder.report_checksum) as checksum:
                checksum.write_text(f"{file_digest(folder.report)}  {folder.report.name}\n")
            folder.report.unlink()
        draft.rename(folder.rewritten)
        sync_folder(folder.path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    settle(folder)


def settle(folder: AuditFolder) -> None:
    """Moves rewritten results into the place of the old ones, if that is still to be done."""
    if folder.rewritten.exists():
        if (usual := folder.path / "results").exists():
            remove(usual)
        folder.rewritten.rename(usual)
        sync_folder(folder.path)


def claim_only(folder: AuditFolder, names: list[str]) -> None:
    """Replaces the list of the cache folders that an audit keeps from being pruned."""
    with storing(folder.uses) as draft:
        draft.write_text("".join(f"{name}\n" for name in dict.fromkeys(names)))


def _changes(
    audit: StoredAudit, plan: ErasurePlan, parts: list[tuple[Line, Line | None]]
) -> dict[str, Change]:
    """Returns the change to each table that needs one."""
    quotes, changes = plan.holders.get(audit.id), dict[str, Change]()
    tiles = {o["folder"]: n["folder"] for o, n in parts if n and n != o and o["kind"] == "tiles"}

    def without_lines(lines: pa.Table) -> pa.Table:
        return lines.filter(pc.invert(plan.gone(lines))) if quotes else lines

    def with_new_tiles(lines: pa.Table) -> pa.Table:
        kept = without_lines(lines)
        return with_column(kept, "tile", [tiles.get(t, t) for t in kept["tile"].to_pylist()])

    if quotes:
        changes |= {n: without_lines for n in PERSONAL if plan.has_lines(audit.folder.table(n))}
        words = (getattr(finding, column) for finding in audit.findings for column in WORDING)
        if any(quotes.without(text) != text for text in words if text):
            changes["findings"] = partial(without_quotes, quotes)
    if labels := plan.labels.get(audit.id):
        kept_here = (name for name in LABELLED if audit.folder.table(name).exists())
        changes |= dict.fromkeys(kept_here, partial(without_labels, labels))
    if tiles:
        changes["tile_rows"] = with_new_tiles
    if any(old != new for old, new in parts):
        kept = [new for _, new in parts if new]
        changes["parts"] = lambda lines: pa.Table.from_pylist(kept, lines.schema)
    return changes


def without_quotes(quotes: Quotes, findings: pa.Table) -> pa.Table:
    """Returns the table `findings` with the people taken out of its wording."""
    for name in WORDING:
        texts = [text and quotes.without(text) for text in findings[name].to_pylist()]
        findings = with_column(findings, name, texts)
    return findings


def _finish(audit: StoredAudit, draft: Path) -> None:
    if audit.folder.format > 1:
        manifest = read_manifest(audit.folder.results, audit.id)
        assert isinstance(manifest, dict)
        write_manifest(draft, audit.id, **{k: manifest.get(k) for k in ("format", "signoffs")})
    inherit(draft)
    flush(draft)


def _report_has_them(audit: StoredAudit, plan: ErasurePlan, changes: dict[str, Change]) -> bool:
    if audit.id not in plan.holders or not audit.folder.report.exists():
        return False
    if plan.row_id is None or "findings" in changes or audit.id in plan.labels:
        return True
    page = html.unescape(audit.folder.report.read_text("utf-8", "replace"))
    return printable(plan.row_id)[:_SHOWN] in page and not changes.keys().isdisjoint(PERSONAL)
