"""Writes the evidence for one audit name and one period as a zip file."""

import hashlib
import io
import json
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any, TextIO, cast

import pyarrow as pa

from woe_lib.errors import InputError, suggest
from woe_lib.report.page import page_html
from woe_lib.report.results import load_results
from woe_lib.report.templating import render
from woe_lib.store.export import write_csv
from woe_lib.store.files import replacing
from woe_lib.store.history import attempts
from woe_lib.store.layout import Store
from woe_lib.store.log import Log, Signoff, read_log
from woe_lib.store.records import AuditRecord
from woe_lib.store.schemas import PERSONAL, RESULTS
from woe_lib.store.status import GRACE, next_time
from woe_lib.store.views import connect_audit, database, hide_people

# These point into the cache, which is not packed.
_INTERNAL = ("parts", "tile_rows")
_SIGNED = ("audit_id", "signed_at", "signed_by", "decision", "note", "code", "explainer")
_SUMS = "SHA256SUMS"


@dataclass
class Gap:
    """Scheduled times in a row for which no audit completed."""

    first: datetime
    last: datetime
    missed: int


def write_pack(
    store: Store, name: str, out: Path, first: date | None, last: date | None, *, with_rows: bool
) -> int:
    """Packs the audits whose `as_of` is in the period, ends included. Returns their number."""
    everything, log = attempts(store), read_log(store)
    if not (own := [each for each in everything if each.name == name]):
        names = sorted({each.name for each in everything})
        raise InputError(f'the store has no audit named "{name}". {suggest(name, names)}'.strip())
    if first and last and first > last:
        raise InputError(f"--from is {first}, which is after --to, {last}. Swap them.")
    first, last = first or min(a.as_of for a in own), last or date.max
    chosen = [each for each in own if first <= each.as_of <= last]
    completed = [each for each in chosen if each.status == "completed"]
    entries = _signoffs(log, name, {each.audit_id for each in chosen}, first, last)
    with replacing(out) as draft:
        draft.touch(0o600 if with_rows else 0o666)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for record in completed:
                _pack_audit(archive, store, record, with_rows)
            with _text(archive, "signoffs.csv") as file:
                _write_lines(_signoff_table(entries), file)
            index = render(
                "pack.html",
                name=name,
                first=first,
                last=None if last == date.max else last,
                attempts=chosen,
                entries=entries,
                log=log,
                gaps=schedule_gaps(own, first, last),
                scheduled=any(each.spec.schedule for each in own if each.spec_json),
                with_rows=with_rows,
                now=datetime.now(UTC),
            )
            archive.writestr("index.html", index)
            archive.writestr(_SUMS, "".join(_sum(archive, each) for each in archive.namelist()))
    return len(completed)


def schedule_gaps(own: list[AuditRecord], first: date, last: date) -> list[Gap]:
    """Returns the scheduled times in a period after which no audit completed before the next.

    Each attempt's schedule holds until the next attempt starts.
    """
    now = datetime.now(UTC)
    ran = sorted((each for each in own if each.spec_json), key=lambda each: each.started_at)
    starts = [each.started_at for each in ran if each.status == "completed"]
    gaps, running_on = list[Gap](), False
    for attempt, until in zip(
        ran, [*(each.started_at for each in ran[1:]), now - GRACE], strict=False
    ):
        since = max(attempt.started_at, datetime.combine(first, time(), UTC) - timedelta(seconds=1))
        due = next_time(attempt.spec, since)
        while due and due <= until and due.date() <= last:
            following = next_time(attempt.spec, due) or now
            if bisect_left(starts, due) < bisect_left(starts, following):
                running_on = False
            elif running_on:
                gaps[-1].last, gaps[-1].missed = due, gaps[-1].missed + 1
            else:
                gaps.append(Gap(due, due, 1))
                running_on = True
            due = following
    return gaps


def _signoffs(log: Log, name: str, ids: set[str], first: date, last: date) -> list[Signoff]:
    """Returns the lines on these audits or of this period, and all on exceptions that reach in."""
    own = [entry for entry in log.entries if entry.name == name]
    reaching = [e for e in own if e.until and e.until >= first and e.signed_at.date() <= last]
    keys, signed = {e.key for e in reaching}, {e.audit_id for e in reaching}
    return [
        entry
        for entry in own
        if entry.audit_id in ids | signed
        or first <= entry.signed_at.date() <= last
        or entry.key in keys
    ]


def _signoff_table(entries: list[Signoff]) -> pa.Table:
    columns = {name: name for name in (*_SIGNED, "hypothesis", "until")} | {"receipt": "hash"}
    return pa.table(
        {
            column: pa.array([str(getattr(entry, key) or "") for entry in entries], pa.string())
            for column, key in columns.items()
        }
    )


def _pack_audit(
    archive: zipfile.ZipFile, store: Store, record: AuditRecord, with_rows: bool
) -> None:
    home, results = f"audits/{record.audit_id}", load_results(store, record.audit_id)
    archive.writestr(f"{home}/report.html", page_html(store, results.folder, with_rows))
    archive.writestr(f"{home}/spec.yaml", record.spec_text or record.spec_json)
    archive.writestr(f"{home}/versions.json", json.dumps(record.versions, indent=2) + "\n")
    findings = (results if with_rows else results.without_people()).findings
    with _text(archive, f"{home}/findings.csv") as file:
        lines = [asdict(each) | {"audit_id": record.audit_id} for each in findings]
        _write_lines(pa.Table.from_pylist(lines, RESULTS["findings"]), file)
    left_out = {"findings", *_INTERNAL, *(() if with_rows else PERSONAL)}
    with connect_audit(store, results.folder) as views:
        if not with_rows:
            hide_people(views)
        for name in (name for name in RESULTS if name not in left_out):
            with _text(archive, f"{home}/{name}.csv") as file:
                write_csv(views.execute(f"from {name} where audit_id = ?", [record.audit_id]), file)


def _write_lines(table: pa.Table, file: TextIO) -> None:
    with database() as connection:
        connection.register("lines", table)
        write_csv(connection.execute("from lines"), file)


@contextmanager
def _text(archive: zipfile.ZipFile, name: str) -> Iterator[TextIO]:
    with (
        archive.open(name, "w", force_zip64=True) as raw,
        io.TextIOWrapper(raw, "utf-8", newline="") as file,
    ):
        yield file


def _sum(archive: zipfile.ZipFile, name: str) -> str:
    with archive.open(name) as file:
        return f"{hashlib.file_digest(cast(Any, file), 'sha256').hexdigest()}  {name}\n"
