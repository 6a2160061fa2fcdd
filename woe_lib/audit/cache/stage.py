"""Declares what a stage is. Its cache key, its worker's job and its Prefect task all follow.

A stage is a frozen dataclass whose fields are its arguments. A flow runs one like this:

    model = runner.run(TrainModel(options, training, seed))
"""

import json
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from woe_lib.audit.cache.keys import cache_key
from woe_lib.models.installed import versions_of
from woe_lib.models.sources import Caller
from woe_lib.progress import Progress
from woe_lib.spec.model import ModelOptions
from woe_lib.store.cache import creating
from woe_lib.time_limit import model_timeout

ResultT = TypeVar("ResultT")
SummaryT = TypeVar("SummaryT")
_SUMMARY = "about.json"


@dataclass(frozen=True)
class Stage(ABC, Generic[ResultT]):
    """One step of a flow. It runs in the flow's own process, and is tried again if that may help.

    name: the name of its Prefect task, in lowercase letters.
    title: what the progress display says while it runs.
    """

    name: ClassVar[str]
    title: ClassVar[str]

    @property
    def label(self) -> str:
        """The name of this run of the stage, in Prefect and in messages."""
        return self.title.lower()

    @property
    def upstream(self) -> list[object]:
        """The stage's inputs. Those that earlier tasks returned become edges in Prefect's graph."""
        return [getattr(self, each.name) for each in fields(self)]

    @abstractmethod
    def run(self, runner: "Runner") -> ResultT:
        """Does the work, and returns the result."""


@dataclass(frozen=True)
class CachedStage(Stage[ResultT]):
    """A stage that fills a cache folder in a worker process, unless that folder exists already.

    The folder's name is a hash of all the fields, so `compute` must read nothing else.

    version: raise it when a change to the code alters what `compute` writes.
    libraries: the distributions that the output depends on, besides NumPy and pandas. Those of a
        model or an explainer are in that argument's own key.
    explains: whether it goes to the Dask cluster, if there is one.
    """

    version: ClassVar[int] = 1
    libraries: ClassVar[tuple[str, ...]] = ()
    explains: ClassVar[bool] = False

    @abstractmethod
    def compute(self, folder: Path) -> None:
        """Fills an empty folder. This runs in a worker process."""

    @abstractmethod
    def read(self, folder: Path) -> ResultT:
        """Returns the result from a folder that `compute` filled."""

    def run(self, runner: "Runner") -> ResultT:
        return runner.compute(self)

    @property
    def folder_name(self) -> str:
        """The name of its folder in the cache."""
        return f"{self.name}-{cache_key(self.version, versions_of(self.libraries), self)[:32]}"

    @property
    def timeout(self) -> float | None:
        """The time-out in seconds for one call of the first model among the arguments, if any."""
        return next((options.timeout for options in _model_options(self)), None)

    @property
    def shared_libraries(self) -> tuple[str, ...]:
        """The distributions whose versions must match ours on a machine that computes it."""
        return self.libraries


class Runner(Protocol):
    """Runs stages. `woe_lib.tasks` provides it, with Prefect or without."""

    cache: Path
    progress: Progress

    @property
    def caller(self) -> Caller:
        """The nonce and the resume id of this command, and how many workers explain for it."""

    def run(self, stage: Stage[ResultT], after: Sequence[object] = ()) -> ResultT:
        """Runs a stage as one task. `after` has results that it follows but does not take."""

    def map(
        self,
        stages: Sequence[Stage[ResultT]],
        sizes: Sequence[int] | None = None,
        after: Sequence[object] = (),
    ) -> list[ResultT]:
        """Runs stages side by side. `sizes` are their shares of the progress."""

    def compute(self, stage: CachedStage[ResultT]) -> ResultT:
        """Inside a task, returns a stage's result from the cache or else from a worker."""

    def mark_cached(self) -> None:
        """Inside a task, records that its result was in the cache."""

    def was_computed(self, folder: Path) -> bool:
        """Returns whether this command had to compute a cache folder."""

    def claim(self, folders: Iterable[Path]) -> None:
        """Keeps cache folders from being pruned while this command runs."""

    def scratch(self) -> AbstractContextManager[Path]:
        """Gives an empty folder that workers can see, for the length of a `with` block."""


def produce(output: Path, stage: CachedStage[Any]) -> None:
    """Computes a stage in this process, on one thread, and puts its folder at `output`."""
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
        model_timeout(stage.timeout),
        creating(output) as folder,
    ):
        stage.compute(folder)


def write_summary(folder: Path, summary: Any) -> None:
    """Saves a dataclass of plain values beside a stage's files."""
    (folder / _SUMMARY).write_text(json.dumps(asdict(summary)))


def read_summary(folder: Path, kind: type[SummaryT]) -> SummaryT:
    """Returns the dataclass that `write_summary` saved."""
    return TypeAdapter(kind).validate_python(json.loads((folder / _SUMMARY).read_bytes()))


def _model_options(value: Any) -> Iterator[ModelOptions]:
    if isinstance(value, ModelOptions):
        yield value
    elif is_dataclass(value):
        for each in fields(value):
            yield from _model_options(getattr(value, each.name))
