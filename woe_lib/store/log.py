"""Keeps the sign-off log, an append-only file in which each line's hash covers all before it.

A chain alone cannot show that its last lines were removed. So `head.json` says how far it reached,
and each audit's manifest keeps the hash that was last when the audit completed.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from pydantic import TypeAdapter

from woe_lib.hashing import digest
from woe_lib.store.access import lock, make_folder, storing
from woe_lib.store.damage import Damage, DamagedError, Fault, unreadable
from woe_lib.store.files import sync_folder
from woe_lib.store.layout import Store

DECISIONS = ("approve", "reject", "exception", "end_exception")
ERASURES = ("erased", "expired")


@dataclass(frozen=True, kw_only=True)
class Signoff:
    """One log line.

    name_from: the proxy's header that gave `signed_by`, or None if the signer typed it.
    results: the checksum of the audit's tables, as this line leaves them.
    seal: the hash of the audit's seal, if it has one.
    rewrote: for one of the `ERASURES`, the checksum that each file had before it was rewritten.
    hash: chains the line to the one before.
    """

    audit_id: str
    name: str | None
    signed_at: datetime
    signed_by: str
    decision: str
    note: str
    code: str | None = None
    explainer: str | None = None
    hypothesis: str | None = None
    until: date | None = None
    name_from: str | None = None
    results: str | None = None
    seal: str | None = None
    rewrote: dict[str, str] | None = None
    hash: str = ""

    @property
    def key(self) -> tuple[str | None, str | None, str | None]:
        """What tells an exception from the others of its audit name."""
        return self.code, self.explainer, self.hypothesis

    def names(self, code: str, explainer: str | None, hypothesis: str | None) -> bool:
        """Returns whether it is about this finding. It may leave the last two open."""
        narrowed = self.explainer in (None, explainer) and self.hypothesis in (None, hypothesis)
        return self.code == code and narrowed


_LINE = TypeAdapter(Signoff)


@dataclass(frozen=True)
class Log:
    """The sign-off log. `entries` are oldest first, and end where any `damage` begins."""

    entries: list[Signoff]
    damage: Damage | None = None

    @property
    def head(self) -> str | None:
        """The hash of the last entry, or None if the log is empty."""
        return self.entries[-1].hash if self.entries else None

    def last_decision(self, audit_id: str) -> Signoff | None:
        """Returns an audit's last approval or rejection, or else the last of its `DECISIONS`."""
        own = [
            e for e in reversed(self.entries) if e.audit_id == audit_id and e.decision in DECISIONS
        ]
        return min(own, key=lambda entry: entry.decision not in ("approve", "reject"), default=None)

    def exceptions(self, name: str, today: date | None = None) -> list[Signoff]:
        """Returns a name's exceptions in force. A damaged log has none, as it may lack a reject."""
        granted: dict[object, Signoff] = {}
        for entry in () if self.damage else self.entries:
            if entry.name == name and entry.decision == "exception":
                granted[entry.key] = entry
            elif entry.name == name and entry.decision == "end_exception":
                granted.pop(entry.key, None)
            elif entry.decision in ("reject", "forgotten"):
                granted = {k: v for k, v in granted.items() if v.audit_id != entry.audit_id}
        today = today or datetime.now(UTC).date()
        return [entry for entry in granted.values() if entry.until and today <= entry.until]


def read_log(store: Store) -> Log:
    """Returns the sign-off log with its hash chain verified. Damage is returned, not raised."""
    entries: list[Signoff] = []
    path = head = _head(store)
    try:
        # Read head.json first: it is written last, so the log is never behind it.
        count, last = 0, None
        if head.exists():
            reached = json.loads(head.read_bytes())
            count, last = int(reached["lines"]), reached["hash"]
        path = log_file(store)
        lines = path.read_bytes().splitlines() if count or path.exists() else []
    except (OSError, ValueError, KeyError, TypeError) as error:
        return Log([], log_damage(store, unreadable(path, error)))
    for number, line in enumerate(lines, 1):
        if not (entry := _unsealed(line, Log(entries).head)):
            problem = f"has had line {number} changed, or a line before it removed"
            return Log(entries, log_damage(store, Fault(path, problem)))
        entries.append(entry)
    if len(entries) < count:
        problem = f"has lost its last {count - len(entries)} of {count} lines"
        return Log(entries, log_damage(store, Fault(path, problem)))
    if Log(entries[:count]).head != last:
        return Log([], log_damage(store, Fault(path, f"does not agree with {head.name}")))
    if entries and not head.exists():
        return Log(entries, log_damage(store, Fault(head, "is missing")))
    return Log(entries)


@contextmanager
def appending(store: Store) -> Iterator[Log]:
    """Locks the log and yields it. Raises DamagedError if it is damaged."""
    store.keep_private()
    make_folder(store.signoffs)
    sync_folder(store.root)
    with lock(store.signoffs / ".lock"):
        if (log := read_log(store)).damage:
            raise DamagedError(log.damage.message)
        yield log


def append(store: Store, log: Log, entry: Signoff) -> Signoff:
    """Adds an entry atomically, and returns it with its hash. Call it inside `appending`."""
    path = log_file(store)
    if not _head(store).exists():
        _write_head(store, log)
    facts = _LINE.dump_python(entry, mode="json", exclude={"hash"})
    sealed = replace(entry, hash=digest(log.head, facts))
    earlier = path.read_bytes().splitlines() if log.entries else []
    line = json.dumps(facts | {"hash": sealed.hash}).encode()
    with storing(path) as draft:
        draft.write_bytes(b"\n".join([*earlier, line, b""]))
    _write_head(store, Log([*log.entries, sealed]))
    return sealed


def log_file(store: Store) -> Path:
    """Returns the path of the sign-off log."""
    return store.signoffs / "log.jsonl"


def log_damage(store: Store, fault: Fault) -> Damage:
    """Returns the damage from a fault in the sign-off log, with its remedy."""
    remedy = (
        f"Restore {store.signoffs} from a backup, or rename it to {store.signoffs.name}-damaged "
        "to begin a new log."
    )
    return Damage(None, fault, remedy)


def _head(store: Store) -> Path:
    return store.signoffs / "head.json"


def _write_head(store: Store, log: Log) -> None:
    with storing(_head(store)) as draft:
        draft.write_text(json.dumps({"lines": len(log.entries), "hash": log.head}) + "\n")


def _unsealed(line: bytes, previous: str | None) -> Signoff | None:
    try:
        facts = dict(json.loads(line))
        whole = facts.pop("hash", None) == digest(previous, facts)
        return _LINE.validate_json(line) if whole else None
    except (ValueError, TypeError):
        return None
