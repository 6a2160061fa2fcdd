"""Copies files from object storage, through fsspec and with its usual credentials."""

import glob
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from woe_lib.errors import InputError
from woe_lib.spec.data import without_secret

# By scheme: the package that reads it, and our extra.
_DRIVERS = {"s3": ("s3fs", "s3"), "gs": ("gcsfs", "gcs"), "az": ("adlfs", "azure")}


def is_address(source: object) -> bool:
    """Returns whether a source is an s3://, gs:// or az:// address."""
    return isinstance(source, str) and source.startswith(tuple(f"{s}://" for s in _DRIVERS))


def fetch(
    address: str, destination: Path, wanted: Callable[[PurePosixPath], bool] = lambda _: True
) -> Path:
    """Copies a file, a folder or a glob's matches to `destination`/bucket/key, and returns that.

    From a folder, it copies only the files whose path within the folder is `wanted`.
    """
    try:
        scheme, _, path = without_secret(address).partition("://")
    except ValueError as error:
        raise InputError(f"The path {error}") from None
    path = path.strip("/")
    storage = _storage(scheme)
    try:
        keys = _keys(storage, path, wanted)
        if not keys:
            raise FileNotFoundError
        for key in keys:
            if not (copy := destination / key).resolve().is_relative_to(destination.resolve()):
                raise ValueError(f'the name "{key}" leads out of the bucket')
            copy.parent.mkdir(parents=True, exist_ok=True)
            storage.get_file(key, str(copy))
    except FileNotFoundError:
        fault = "does not exist, or holds no file to read. Check the address."
    except Exception as error:  # Each cloud's client has errors of its own.
        fault = _unreadable(error)
    else:
        return destination / path
    raise InputError(f"{address} {fault}")


def _storage(scheme: str) -> Any:
    import fsspec

    try:
        # A server that runs for weeks must see today's files, with today's credentials.
        return fsspec.filesystem(scheme, skip_instance_cache=True)
    except ImportError:
        package, extra = _DRIVERS[scheme]
        fault = (
            f"needs {package}, which is not installed. Run `pip install {package}`, or install "
            f"woe-audit with its `{extra}` extra."
        )
    except Exception as error:
        fault = _unreadable(error)
    raise InputError(f"{scheme}:// {fault}")


def _keys(storage: Any, path: str, wanted: Callable[[PurePosixPath], bool]) -> list[str]:
    try:
        if storage.info(path)["type"] == "file":
            return [path]
    except FileNotFoundError:
        return _files(storage.glob(path, detail=True)) if glob.has_magic(path) else []
    inside = _files(storage.find(path, detail=True))
    return [key for key in inside if wanted(PurePosixPath(key).relative_to(path))]


def _files(listing: dict[str, Any]) -> list[str]:
    """Returns the keys of files. An empty object whose name ends in a slash stands for a folder."""
    return [key for key, about in listing.items() if about["type"] == "file" and key[-1] != "/"]


def _unreadable(error: Exception) -> str:
    """Returns the end of an error message, without any URL's query, which may be a signature."""
    reason = " ".join(re.sub(r"\?\S+", "", str(error)).split())[:300].rstrip(".")
    return f"cannot be read: {reason}. Check the address and the credentials."
