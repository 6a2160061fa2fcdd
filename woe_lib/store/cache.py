"""Keeps stage outputs as immutable folders, each named by its cache key."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from woe_lib.store.access import inherit, lock, make_folder
from woe_lib.store.files import flush, sync_folder, temporary_name
from woe_lib.store.manifests import faults, write_manifest


def checksums_match(output: Path) -> bool:
    """Returns whether `output` exists, was made under that name, and has no changed file."""
    return next(faults(output, output.name), None) is None


@contextmanager
def creating(output: Path) -> Iterator[Path]:
    """Yields an empty folder that becomes `output` if the block succeeds.

    A damaged `output` is replaced. An intact one, which another audit has just written, is kept.
    """
    draft, damaged = temporary_name(output), temporary_name(output)
    make_folder(draft)
    try:
        yield draft
        write_manifest(draft, output.name)
        inherit(draft)
        flush(draft)
        with lock(output.parent / ".lock"):
            if not checksums_match(output):
                if output.exists():
                    output.rename(damaged)
                draft.rename(output)
        sync_folder(output.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(damaged, ignore_errors=True)
