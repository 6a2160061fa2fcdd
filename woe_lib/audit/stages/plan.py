"""Chooses each explainer's engine by comparing it with the library, and sizes its work."""

import json
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.cache.keys import NOT_IN_KEY
from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.explainer_setup import ExplainerSetup
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.checks.catalog import write_checks
from woe_lib.checks.explainers import SpotCheck
from woe_lib.errors import located
from woe_lib.explainers.base import Explainer
from woe_lib.explainers.model_rows import model_rows
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.repeat import STOCK, tolerance
from woe_lib.explainers.run import Run
from woe_lib.models.swap import fixed_rows
from woe_lib.spec.method import MethodOptions

_STOCK_TILE_ROWS = 2
_TIMED_RUNS = 8
_FIRST_VARIED = "first_varied.npy"
ResultT = TypeVar("ResultT")


@dataclass(frozen=True)
class Plan:
    """How an explainer is to be run.

    tile_rows: about how many rows make a few seconds of work.
    seconds: a rough upper estimate of one worker's time for one row and run.
    tolerance: how far rounding alone may move an attribution.
    """

    engine: str
    scale: str
    tile_rows: int
    seconds: float = 0
    tolerance: float = 0
    samples: int | None = None
    slopes: bool = False
    spot: SpotCheck | None = None


@dataclass(frozen=True)
class FirstVaried:
    """Reads `RunArray.first_varied` for the audited rows, from the folder of a nudged plan."""

    folder: Path

    @property
    def cache_key(self) -> str:
        return self.folder.name

    def of(self, rows: slice) -> Ints:
        """Returns it for some consecutive rows."""
        return np.array(np.load(self.folder / _FIRST_VARIED, mmap_mode="r")[rows])


@dataclass(frozen=True)
class PlannedExplainer:
    """One explainer of the spec, ready to run. Imported runs have no `setup` or `folder`."""

    name: str
    options: MethodOptions
    plan: Plan
    setup: ExplainerSetup | None = None
    folder: Path | None = None

    @classmethod
    def imported(cls, name: str, options: MethodOptions, data: Data) -> Self:
        return cls(name, options, Plan("imported", "unknown", data.summary().rows))

    @property
    def cache_key(self) -> object:
        return self.name, self.folder and self.folder.name

    @property
    def model(self) -> CheckedModel | None:
        return self.setup.model if self.setup else None

    def background_rows(self) -> list[list[int]] | None:
        """Returns the background of each planned run, or one where all runs have the same."""
        return json.loads((self.folder / "backgrounds.json").read_bytes()) if self.folder else None


@dataclass(frozen=True)
class _OnExplainer(CachedStage[ResultT]):
    """A stage about one explainer and all of its counted runs."""

    # Its name in the spec appears only in messages.
    explainer: str = field(metadata=NOT_IN_KEY)
    setup: ExplainerSetup
    runs: list[Run]

    @property
    def upstream(self) -> list[object]:
        return [self.setup.model]

    def _open(self) -> tuple[Explainer[Any], Floats]:
        """Returns the explainer and the encoded rows."""
        rows = self.setup.model.on_data.open().rows
        with located(f"explainers.{self.explainer}: "):
            return self.setup.open(), rows


@dataclass(frozen=True)
class PlanExplainer(_OnExplainer[PlannedExplainer]):
    """Runs the explainer's guards on the audited rows, and estimates how long it will take."""

    name = "plan"
    title = "Checking the engines"
    version = 2

    @property
    def label(self) -> str:
        return f"check engine of {self.explainer}"

    def compute(self, folder: Path) -> None:
        (explainer, rows), outputs = self._open(), self.setup.model.outputs()
        key, runs = f"explainers.{self.explainer}", self.runs
        prepared = PreparedExplainer.prepare(explainer, rows, outputs, runs, key)
        spot = prepared.spot_check
        tile_rows = _STOCK_TILE_ROWS if prepared.engine == STOCK else explainer.fast_block_rows
        if self.setup.model.source.rows_are_costly:
            each = _sent_rows(explainer, rows, runs) / (len(rows) * len(runs))
            seconds = each * _seconds_per_sent_row(explainer)
        else:
            few = max(1, tile_rows // 10)
            with located(f"{key}." if self.setup.options.vary else ""):
                seconds = _seconds_per_run(prepared, rows[:few], outputs[:few], runs, few == 1)
        plan = Plan(
            engine=prepared.engine,
            scale=explainer.scale,
            tile_rows=tile_rows,
            seconds=seconds,
            tolerance=spot.tolerance if spot else tolerance(explainer, rows[:1]),
            samples=explainer.samples,
            slopes=explainer.slopes,
            spot=spot,
        )
        write_summary(folder, plan)
        np.save(folder / _FIRST_VARIED, prepared.first_varied(rows, runs))
        write_checks(folder, prepared.checks(rows, outputs))
        backgrounds = explainer.backgrounds(runs)
        if backgrounds and all(chosen == backgrounds[0] for chosen in backgrounds):
            backgrounds = backgrounds[:1]
        (folder / "backgrounds.json").write_text(json.dumps(backgrounds))

    def read(self, folder: Path) -> PlannedExplainer:
        plan = read_summary(folder, Plan)
        return PlannedExplainer(self.explainer, self.setup.options, plan, self.setup, folder)


@dataclass(frozen=True)
class CountRowsToSend(_OnExplainer[int]):
    """Returns the most rows that the model is asked for, to check the engine and to explain."""

    name = "count"
    title = "Counting the rows to send"

    @property
    def label(self) -> str:
        return f"count rows for {self.explainer}"

    def compute(self, folder: Path) -> None:
        explainer, rows = self._open()
        with located(f"explainers.{self.explainer}: "):
            (folder / "count").write_text(str(_sent_rows(explainer, rows, self.runs)))

    def read(self, folder: Path) -> int:
        return int((folder / "count").read_text())


def _sent_rows(explainer: Explainer[Any], rows: Floats, runs: list[Run]) -> int:
    step = explainer.fast_block_rows
    return sum(
        model_rows(explainer, rows[at : at + step], runs) for at in range(0, len(rows), step)
    )


def _seconds_per_sent_row(explainer: Explainer[Any]) -> float:
    """From one small request. Timing real explanations would load the endpoint for nothing."""
    rows, start = fixed_rows(explainer.problem.training), time.perf_counter()
    explainer.problem.predictor(rows)
    return (time.perf_counter() - start) / len(rows)


def _seconds_per_run(
    prepared: PreparedExplainer, rows: Floats, outputs: Ints, runs: list[Run], slow: bool
) -> float:
    """Times a few runs of a few rows. The work that all runs share makes this an overestimate."""
    timed = 1 if prepared.engine == STOCK else _TIMED_RUNS
    some = [replace(run, model=None) for run in runs[:timed]]
    # The first pass pays for what later rows reuse. A slow one is not worth repeating.
    for _ in range(2):
        start = time.perf_counter()
        deterministic = prepared.explain(rows, outputs, some).deterministic
        if (taken := time.perf_counter() - start) > 2 and slow:
            break
    if not deterministic.all():
        return taken / len(rows) / len(some)
    return taken / len(rows) / (1 if runs[0].model else len(runs))
