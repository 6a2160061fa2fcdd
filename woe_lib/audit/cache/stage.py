"""A unit of cached work: a function that fills a folder, named by all that determines it."""

import json
import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from woe_lib.models.installed import versions
from woe_lib.store.cache import creating
from woe_lib.store.files import digest
from woe_lib.time_limit import allowing

ResultT = TypeVar("ResultT")
SummaryT = TypeVar("SummaryT")
_ALWAYS_USED = ("numpy", "pandas")


@dataclass(frozen=True)
class Job(Generic[ResultT]):
    """`function(folder, *arguments)` fills an empty folder in a worker, and `read` opens it here.

    name: the folder's, in the cache.
    label: what the job does, for messages.
    timeout: the seconds that one call of the model may take.
    libraries: those whose versions must be ours, if another machine does the job.
    """

    name: str
    label: str
    function: Callable[..., None]
    arguments: tuple[Any, ...]
    read: Callable[[Path], ResultT]
    timeout: float | None = None
    libraries: tuple[str, ...] = ()


def cache_name(stage: str, version: int, libraries: Iterable[str], *inputs: Any) -> str:
    """A stage raises its `version` when a change alters its output for the same `inputs`."""
    return f"{stage}-{digest(version, versions_of(libraries), inputs)[:32]}"


def versions_of(libraries: Iterable[str]) -> dict[str, str | None]:
    return {name: versions().get(name) for name in (*_ALWAYS_USED, *libraries)}


def produce(
    output: Path, function: Callable[..., None], arguments: tuple[Any, ...], timeout: float | None
) -> None:
    """Do a job in this process, on one thread."""
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
        allowing(timeout),
        creating(output) as folder,
    ):
        function(folder, *arguments)


def write_summary(folder: Path, summary: Any) -> None:
    """Keep a dataclass of plain values beside a stage's files."""
    (folder / "about.json").write_text(json.dumps(asdict(summary)))


def read_summary(folder: Path, kind: type[SummaryT]) -> SummaryT:
    return TypeAdapter(kind).validate_python(json.loads((folder / "about.json").read_bytes()))
