"""Describes a file of the store that is not as it was written, and what to do about it."""

import errno
from dataclasses import dataclass
from pathlib import Path

from woe_lib.errors import InputError

# The errno values that blame the file. Arrow's errors have none. Others may be transient.
_OF_THE_FILE = (None, errno.ENOENT, errno.EIO, errno.EACCES, errno.EISDIR, errno.ENOTDIR)


class DamagedError(InputError):
    """A file that is needed is missing, unreadable or changed."""


@dataclass(frozen=True)
class Fault:
    """What is wrong with one file. `problem` completes a sentence that starts with the path."""

    path: Path
    problem: str = "has changed since it was written"

    def __str__(self) -> str:
        return f"{self.path} {self.problem}"


@dataclass(frozen=True)
class Damage:
    """A fault and its remedy. `audit_id` is the audit affected, or None for the sign-off log."""

    audit_id: str | None
    fault: Fault
    remedy: str

    @property
    def message(self) -> str:
        subject = f"Audit {self.audit_id}" if self.audit_id else "The sign-off log"
        return f"{subject} is damaged: {self.fault}. {self.remedy}"


def unreadable(path: Path, error: Exception) -> Fault:
    """Returns the fault that `error` shows in a file. Re-raises it if the file is not to blame."""
    number = getattr(error, "errno", None)
    if isinstance(error, MemoryError) or number not in _OF_THE_FILE:
        raise error
    if number == errno.ENOENT:
        return Fault(path, "is missing")
    reason = f" ({error.strerror})" if isinstance(error, OSError) and number else ""
    return Fault(path, f"cannot be read{reason}")


def of_own_file(audit_id: str, fault: Fault) -> Damage:
    """Returns the damage from a fault in an audit's own files, which nothing can rebuild."""
    remedy = f"Restore it from a backup, or give up that audit with `woe forget {audit_id}`."
    return Damage(audit_id, fault, remedy)


def of_cached_file(audit_id: str, fault: Fault) -> Damage:
    """Returns the damage from a fault in a cached file, which a rerun can rebuild."""
    remedy = (
        "Its verdicts and evidence do not depend on it. Restore it from a backup, run that audit "
        f"again on the same inputs, or give the audit up with `woe forget {audit_id}`."
    )
    return Damage(audit_id, fault, remedy)
