"""Copies files from object storage, through fsspec and with its usual credentials."""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from woe_lib.data.read.delta import current_files
from woe_lib.data.read.files import is_data
from woe_lib.data.read.table_formats import DELTA_LOG, refuse_parts_of_tables
from woe_lib.errors import InputError
from woe_lib.spec.data import without_secret

# By scheme: fsspec's name for it, the package that reads it, and our extra.
_DRIVERS = {
    **dict.fromkeys(["s3", "s3a"], ("s3", "s3fs", "s3")),
    "gs": ("gs", "gcsfs", "gcs"),
    **dict.fromkeys(["az", "abfs", "abfss"], ("az", "adlfs", "azure")),
}


def is_address(source: object) -> bool:
    """Returns whether a source is an address in object storage, such as s3://risk/loans.csv."""
    return isinstance(source, str) and source.startswith(tuple(f"{s}://" for s in _DRIVERS))


def fetch(address: str, destination: Path) -> Path:
    """Copies a file, a folder or a glob's matches to `destination`/bucket/key, and returns that."""
    with _opened(address, destination) as (bucket, path):
        bucket.copy(bucket.keys(path))
        return bucket.local(path)


def fetch_table(address: str, destination: Path) -> None:
    """Copies as `fetch` does, but only a folder's data files, or a Delta table's current ones."""
    with _opened(address, destination) as (bucket, path):
        keys, root = bucket.keys(path), PurePosixPath(path)
        if keys == [path]:
            bucket.copy(keys)
        elif any(key.startswith(f"{path}/{DELTA_LOG}/") for key in keys):
            _copy_delta(bucket, path, keys, address)
        else:
            in_folder = all(key.startswith(f"{path}/") for key in keys)
            keys = [k for k in keys if not in_folder or is_data(PurePosixPath(k).relative_to(root))]
            refuse_parts_of_tables(address, map(PurePosixPath, keys), bucket.listing)
            bucket.copy(keys)


@dataclass(frozen=True)
class _Bucket:
    """A bucket, and the folder for its copies. A key starts with the bucket's name."""

    storage: Any
    copies: Path

    def keys(self, path: str) -> list[str]:
        """Returns the file at `path`, or the files in that folder, or those that match it."""
        try:
            if self.storage.info(path)["type"] == "file":
                return [path]
        except FileNotFoundError:
            return _files(self.storage.glob(path, detail=True)) if glob.has_magic(path) else []
        return _files(self.storage.find(path, detail=True))

    def listing(self, folder: str) -> list[str]:
        return list(self.storage.ls(folder, detail=False))

    def local(self, key: str) -> Path:
        return self.copies / key.partition("/")[2]

    def copy(self, keys: list[str]) -> None:
        if not keys:
            raise FileNotFoundError
        for key in keys:
            if not (copy := self.local(key)).resolve().is_relative_to(self.copies.resolve()):
                raise ValueError(f'the name "{key}" leads out of the bucket')
            copy.parent.mkdir(parents=True, exist_ok=True)
            self.storage.get_file(key, str(copy))


def _copy_delta(bucket: _Bucket, path: str, keys: list[str], address: str) -> None:
    """Copies the log as it was listed, and then the files of its last version."""
    log = [key for key in keys if key.startswith(f"{path}/{DELTA_LOG}/")]
    # A checkpoint stands for every commit before it. The pointer to it may be newer than `keys`.
    first = max((key for key in log if key.endswith(".checkpoint.parquet")), default="")
    first = first.removesuffix(".checkpoint.parquet")
    bucket.copy([key for key in log if key >= first and not key.endswith("/_last_checkpoint")])
    files = [f"{path}/{name}" for name in current_files(bucket.local(path), address)]
    files += [key for key in keys if PurePosixPath(key).match("deletion_vector_*.bin")]
    if files:
        bucket.copy(files)


@contextmanager
def _opened(address: str, destination: Path) -> Iterator[tuple[_Bucket, str]]:
    """Yields the bucket and the address's key. Any failure becomes an InputError."""
    try:
        scheme, _, path = without_secret(address).partition("://")
    except ValueError as error:
        raise InputError(f"The path {error}") from None
    place, slash, within = path.strip("/").partition("/")
    try:
        storage = _storage(scheme, place)
        yield _Bucket(storage, destination / place), place.partition("@")[0] + slash + within
    except InputError:
        raise
    except FileNotFoundError:
        fault = "does not exist, or holds no file to read. Check the address."
    except Exception as error:  # Each cloud's client has errors of its own.
        fault = _unreadable(error)
    else:
        return
    raise InputError(f"{address} {fault}") from None


def _storage(scheme: str, place: str) -> Any:
    """Returns the file system for a bucket's name, or for Azure's `container@account.dfs...`."""
    import fsspec

    protocol, package, extra = _DRIVERS[scheme]
    if not re.fullmatch(r"[\w$][\w.@-]*", place):
        raise FileNotFoundError
    try:
        # A server that runs for weeks must see today's files, with today's credentials.
        storage, _ = fsspec.url_to_fs(f"{protocol}://{place}", skip_instance_cache=True)
    except ImportError:
        raise InputError(
            f"{scheme}:// needs {package}, which is not installed. Run `pip install {package}`, "
            f"or install woe-audit with its `{extra}` extra."
        ) from None
    account = place.partition("@")[2].partition(".")[0].lower()
    # adlfs prefers a connection string to the account in the address.
    if protocol == "az" and account not in ("", reached := storage.service_client.account_name):
        raise InputError(
            f'{scheme}://{place} is in the account "{account}", but the Azure settings lead to '
            f'"{reached}". Set AZURE_STORAGE_CONNECTION_STRING for that account.'
        )
    return storage


def _files(listing: dict[str, Any]) -> list[str]:
    """Returns the keys of files. An empty object whose name ends in a slash stands for a folder."""
    return [key for key, about in listing.items() if about["type"] == "file" and key[-1] != "/"]


def _unreadable(error: Exception) -> str:
    """Returns the end of an error message, without any URL's query, which may be a signature."""
    reason = " ".join(re.sub(r"\?\S+", "", str(error)).split())[:300].rstrip(".")
    return f"cannot be read: {reason}. Check the address and the credentials."
