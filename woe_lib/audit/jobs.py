"""A unit of cached work, and the session in which an audit's stages ask for it."""

import json
import threading
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from woe_lib.store.cache import creating
from woe_lib.store.files import digest
from woe_lib.versions import versions

# Raise this when a change to any stage alters its output for the same inputs.
STAGE_VERSION = 1

AboutT = TypeVar("AboutT")
ResultT = TypeVar("ResultT")

# Explainers hold generators, and a Dask worker may have several threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Job:
    """`function(folder, *arguments)` fills an empty folder. `key` holds all that determines it.

    `stage` names the Prefect task and `label` its run. `size` is its share of a progress bar.
    """

    stage: str
    label: str
    key: Any
    function: Callable[..., None]
    arguments: tuple[Any, ...]
    size: int = 1


class Step(NamedTuple):
    job: Job
    output: Path


class Done(NamedTuple):
    output: Path
    cached: bool


class Runner(Protocol):
    """Who executes the steps."""

    @property
    def workers(self) -> int: ...

    def run(self, steps: Sequence[Step], finished: Callable[[Step], None]) -> list[bool]:
        """Make each output that is not whole. Returns, for each step, whether it was cached."""

    def call(self, stage: str, function: Callable[..., ResultT], *arguments: Any) -> ResultT:
        """Do work that is never cached, in this process."""


class Progress:
    """Hears how an audit is getting on. This one says nothing."""

    def start(self, title: str, total: int) -> None:
        pass

    def advance(self, amount: int) -> None:
        pass

    def note(self, text: str) -> None:
        pass


@dataclass(frozen=True)
class Session:
    """`claim` is told of each output before the cache is searched for it."""

    cache: Path
    runner: Runner
    progress: Progress
    claim: Callable[[Iterable[Path]], None]

    def run(self, title: str, jobs: Sequence[Job]) -> list[Done]:
        steps = [Step(job, self.cache / f"{job.stage}-{name_of(job.key)}") for job in jobs]
        self.claim(step.output for step in steps)
        self.progress.start(title, sum(job.size for job in jobs))
        cached = self.runner.run(steps, lambda step: self.progress.advance(step.job.size))
        return [Done(step.output, hit) for step, hit in zip(steps, cached, strict=True)]

    def one(self, title: str, job: Job) -> Path:
        return self.run(title, [job])[0].output


def name_of(*key: Any) -> str:
    """A short hash of `key` and of the code that acts on it."""
    return digest(key, STAGE_VERSION, versions())[:32]


def produce(step: Step) -> None:
    """Do a step in this process, on one thread."""
    with (
        _ONE_AT_A_TIME,
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
        creating(step.output) as folder,
    ):
        step.job.function(folder, *step.job.arguments)


def write_about(folder: Path, about: Any) -> None:
    """Keep a dataclass of plain values beside a stage's files."""
    (folder / "about.json").write_text(json.dumps(asdict(about)))


def read_about(folder: Path, kind: type[AboutT]) -> AboutT:
    return TypeAdapter(kind).validate_python(json.loads((folder / "about.json").read_bytes()))
