"""Stage outputs: immutable folders, each named by a hash of what determines it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from woe_lib.store.files import file_digest, file_digests, flush, temporary_name

_MANIFEST = "manifest.json"


def is_whole(output: Path) -> bool:
    """Whether `output` exists and every file that was written to it is unchanged."""
    try:
        written = dict(json.loads((output / _MANIFEST).read_bytes()))
        return bool(written) and all(
            file_digest(output / name) == written[name] for name in written
        )
    except (OSError, ValueError, TypeError):
        return False


@contextmanager
def creating(output: Path) -> Iterator[Path]:
    """Yield an empty folder that becomes `output` if the block succeeds.

    A damaged `output` is replaced. A whole one, which another audit has just written, is kept.
    """
    draft, damaged = temporary_name(output), temporary_name(output)
    draft.mkdir(parents=True)
    try:
        yield draft
        (draft / _MANIFEST).write_text(json.dumps(file_digests(draft)))
        flush(draft)
        with FileLock(output.parent / ".lock"):
            if not is_whole(output):
                if output.exists():
                    output.rename(damaged)
                draft.rename(output)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(damaged, ignore_errors=True)
