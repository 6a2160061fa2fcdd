"""Explains one tile of rows by runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from woe_lib.arrays import Ints
from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.stage import CachedStage, Runner, Stage
from woe_lib.audit.cache.tiling import Tile, write_index
from woe_lib.audit.data import Data
from woe_lib.audit.explainer_setup import ExplainerSetup
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.row_keys import Keys
from woe_lib.explainers.run import Run
from woe_lib.models.sources import ModelSource
from woe_lib.run_array import RunArray
from woe_lib.store.tiles import write_tile
from woe_lib.text import counted

_LONG_SECONDS = 30


@dataclass(frozen=True)
class ExplainTile(Stage[Tile]):
    """Computes a tile of a series, unless the cache has it."""

    name = "explain"
    title = "Explaining"

    tile: Tile
    series: Series

    @property
    def label(self) -> str:
        return f"explain {self.tile.label}"

    @property
    def upstream(self) -> list[object]:
        return self.series.made_from(self.tile.cells)

    def run(self, runner: Runner) -> Tile:
        series, cells = self.series, self.tile.cells
        if self.tile.stored:
            runner.mark_cached()
            return self.tile
        span = slice(int(cells.first[0]), int(cells.stop[0]))
        runs = series.runs[span]
        shape = (cells.folder.name, self.label, cells.rows, runs, series.run_keys[span])
        if series.setup is None:
            keys = series.row_keys()[cells.rows]
            runner.compute(_ImportRuns(*shape, series.data, series.planned.name, keys))
        else:
            refits = {run.model: series.models[run.model] for run in runs if run.model}
            runner.compute(_ComputeRuns(*shape, series.setup, series.planned.plan.engine, refits))
        return self.tile


@dataclass(frozen=True)
class _FillTile(CachedStage[None]):
    """Writes a tile, which `tiling.cover` has named by its content. `rows` are the audit's."""

    name = ExplainTile.name
    title = ExplainTile.title

    tile_name: str
    tile_label: str
    rows: Ints
    runs: list[Run]
    run_keys: list[str]

    @property
    def folder_name(self) -> str:
        return self.tile_name

    @property
    def label(self) -> str:
        return self.tile_label

    def read(self, folder: Path) -> None:
        """Later stages read the tile themselves."""


@dataclass(frozen=True)
class _ComputeRuns(_FillTile):
    """Fills a tile by running the explainer. `refits` has the model of each run that names one."""

    explains = True

    setup: ExplainerSetup
    engine: str
    refits: dict[str, ModelSource]

    @property
    def shared_libraries(self) -> tuple[str, ...]:
        of_refits = (name for refit in self.refits.values() for name in refit.libraries)
        return (*self.setup.libraries, *of_refits)

    def compute(self, folder: Path) -> None:
        model = self.setup.model
        rows, outputs = model.on_data.open().rows[self.rows], model.outputs()[self.rows]
        runs = PreparedExplainer(self.setup.open(), self.engine).explain(
            rows,
            outputs,
            self.runs,
            lambda run: model.on_data.open_refit(self.refits[str(run.model)]),
        )
        model.check_unchanged()
        write_tile(folder, self.tile_name, runs, [run.seed for run in self.runs])
        write_index(folder, model.row_keys()[self.rows], self.run_keys)


@dataclass(frozen=True)
class _ImportRuns(_FillTile):
    """Fills a tile from runs that were made elsewhere. A run's seed is its number in the file."""

    data: Data
    explainer: str
    row_keys: Keys

    def compute(self, folder: Path) -> None:
        values = self.data.imported(self.explainer)[self.rows][:, [run.seed for run in self.runs]]
        runs = RunArray(
            values=values,
            predictions=np.full(len(values), np.nan),
            deterministic=np.zeros(len(values), dtype=bool),
            class_labels=[None] * len(values),
        )
        write_tile(folder, self.tile_name, runs, None)
        write_index(folder, self.row_keys, self.run_keys)


def forecast_of_work(stages: Iterable[ExplainTile], workers: int) -> str | None:
    """Returns what to say before a long wait, or None if the wait will be short."""
    new = [(each.series, each.tile.size) for each in stages if not each.tile.stored]
    seconds = sum(series.planned.plan.seconds * size for series, size in new) / workers
    if seconds < _LONG_SECONDS:
        return None
    explanations = sum(size for _, size in new)
    megabytes = max(1, round(explanations * len(new[0][0].data.summary().features) * 9 / 1e6))
    return (
        f"{explanations:,} explanations to compute: up to about {max(1, round(seconds / 60)):,} "
        f"min on {counted(workers, 'worker')}, and {megabytes:,} MB of disk."
    )
