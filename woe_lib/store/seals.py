"""Seals a signed audit person by person, so that one can be erased and no other line changed.

A seal has a salted hash of each person's lines, and the log has a hash of all those. An erasure
blanks the person's id and salt and leaves their hash, which then says nothing about them.
"""

import hashlib
import secrets
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from woe_lib.hashing import digest
from woe_lib.store.access import make_folder, storing
from woe_lib.store.damage import Fault, unreadable
from woe_lib.store.labels import labelled_tables, without_lone_labels
from woe_lib.store.layout import AuditFolder, Store
from woe_lib.store.schemas import PERSONAL, WORDING, read_table
from woe_lib.store.views import database

_SCHEMA = pa.schema([(name, pa.string()) for name in ("row_id", "salt", "hash")])


def seal(store: Store, folder: AuditFolder) -> str:
    """Returns the hash of an audit's seal, which is made if it has none. Hold the log's lock."""
    if not (path := store.seal(folder.audit_id)).exists():
        salted = ((row_id, secrets.token_hex(16), own) for row_id, own in _people(folder).items())
        lines = [{"row_id": i, "salt": salt, "hash": _salted(salt, own)} for i, salt, own in salted]
        make_folder(path.parent)
        _write(path, pa.Table.from_pylist(lines, _SCHEMA).sort_by("hash"))
    return _totals(read_table(path), folder)[0]


def blank(path: Path, row_id: str | None) -> None:
    """Takes one person's id and salt out of a seal, or with None, everyone's."""
    lines = read_table(path)
    gone = lines["row_id"].is_valid() if row_id is None else pc.equal(lines["row_id"], row_id)
    if pc.any(gone).as_py():
        blanked = [pc.if_else(gone, None, lines[name]) for name in ("row_id", "salt")]
        _write(path, pa.table([*blanked, lines["hash"]], schema=_SCHEMA))


def seal_faults(
    store: Store, folder: AuditFolder, logged: set[str], erasures: int, expired: bool
) -> Iterator[Fault]:
    """Yields a fault unless the audit is as sealed, but for the people whom the log let go."""
    path = store.seal(folder.audit_id)
    try:
        lines = read_table(path).select(_SCHEMA.names)
    except (pa.ArrowException, OSError, KeyError) as error:
        yield unreadable(path, error)
        return
    sealed = {line["row_id"]: line for line in lines.to_pylist()}
    people = _people(folder)
    alike = logged <= {*_totals(lines, folder)} and all(
        row_id in sealed and sealed[row_id]["hash"] == _salted(sealed[row_id]["salt"], own)
        for row_id, own in people.items()
    )
    if not alike or (len(lines) - len(people) > erasures and not (expired and not people)):
        yield Fault(folder.results, "differs from what was signed by more than an erasure")


def _people(folder: AuditFolder) -> dict[str, str]:
    """Returns a hash of each person's lines, by their id."""
    # `tile_rows` only points into the cache, where an erasure renames what it rewrites.
    names = [name for name in PERSONAL if name != "tile_rows" and folder.table(name).exists()]
    lines = " union all ".join(
        f"select row_id, sha256('{name}' || to_json(line)) as own from {name} as line"
        for name in names
    )
    with database() as connection:
        for name in names:
            connection.register(name, read_table(folder.table(name)))
        query = (
            f"select row_id, sha256(array_to_string(list_sort(list(own)), '')) from ({lines}) "
            "where row_id is not null group by all"
        )
        return dict(connection.execute(query).fetchall())


def _salted(salt: str | None, own: str) -> str:
    return hashlib.sha256(f"{salt}{own}".encode()).hexdigest()


def _totals(lines: pa.Table, folder: AuditFolder) -> tuple[str, str]:
    """Returns the seal's hash, and its hash in a log from before seals covered the segments."""
    findings = read_table(folder.table("findings")).drop_columns(WORDING)
    earlier = digest(lines["hash"].to_pylist(), findings.to_pylist())
    tables = without_lone_labels(labelled_tables(folder))
    return digest(earlier, {name: table.to_pylist() for name, table in tables.items()}), earlier


def _write(path: Path, lines: pa.Table) -> None:
    with storing(path) as draft, draft.open("wb") as file:
        pq.write_table(lines, file, compression="zstd")
