"""Finds which library versions saved a model, and names them as the likely cause if it fails."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from warnings import WarningMessage

from woe_lib.checks.models import SavedVersion, environment_advice
from woe_lib.errors import InputError
from woe_lib.models.calls import ModelError

_STAMP = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+(?:\.\d+|rc\d+|\.post\d+)*)", re.DOTALL)
_UNPACK: dict[bytes, Callable[[bytes], bytes]] = {
    b"x": zlib.decompress,
    b"\x1f": gzip.decompress,
    b"B": bz2.decompress,
    b"\xfd": lzma.decompress,
}


def mismatches(caught: Iterable[WarningMessage], path: Path | None = None) -> list[SavedVersion]:
    """Returns the saved versions that differ from the installed ones.

    They come from the warnings that loading raised, and from an MLflow folder at `path`.
    """
    saved = {}
    for warning in caught:
        if stamp := getattr(warning.message, "original_sklearn_version", None):
            saved["scikit-learn"] = stamp
    if path is not None and path.is_dir():
        from woe_lib.models.libraries.mlflow.files import library_versions

        saved |= library_versions(path)
    return _differing(saved)


def stamped(path: Path) -> list[SavedVersion]:
    """Returns the version mismatch in the bytes of a pickle that failed before it could warn."""
    with suppress(OSError, EOFError, ValueError, zlib.error, lzma.LZMAError):
        content = path.read_bytes()
        if match := _STAMP.search(_UNPACK.get(content[:1], bytes)(content)):
            return _differing({"scikit-learn": match[1].decode()})
    return []


def version_refusal(
    fault: str, saved: Sequence[SavedVersion], file: str = "model.joblib"
) -> InputError:
    """Returns an InputError that gives the saved versions as the likely cause of `fault`."""
    versions = " and ".join(f"{own.library} {own.saved} ({own.installed} here)" for own in saved)
    return InputError(
        f"{fault} It was saved with {versions}, which is the likely cause. "
        + environment_advice(saved, file)
    )


@contextmanager
def blaming_versions(saved: Sequence[SavedVersion]) -> Iterator[None]:
    """Blames a ModelError on the version mismatches in `saved`, if any, instead of on the data."""
    try:
        yield
    except ModelError as error:
        if not saved:
            raise
        raise version_refusal(error.fault, saved) from error


def _differing(saved: dict[str, str]) -> list[SavedVersion]:
    return [
        SavedVersion(library, own, installed)
        for library, own in saved.items()
        if (installed := _installed(library)) and installed != own
    ]


def _installed(library: str) -> str | None:
    for distribution in (library, f"{library}-cpu"):
        try:
            return version(distribution)
        except PackageNotFoundError:
            continue
    return None
