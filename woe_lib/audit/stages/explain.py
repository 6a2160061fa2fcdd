"""Explaining one tile of rows by runs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from woe_lib.arrays import Ints
from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.stage import Job
from woe_lib.audit.cache.tiling import Tile, write_index
from woe_lib.audit.data import Data
from woe_lib.audit.model_on_data import open_refit, open_subject
from woe_lib.audit.stages.check_model import Examined, check_canary
from woe_lib.audit.stages.load import ModelSource
from woe_lib.audit.stages.plan import Method, open_explainer
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.run import Run
from woe_lib.run_array import RunArray
from woe_lib.store.tiles import write_tile

_LONG_SECONDS = 30


@dataclass(frozen=True)
class _Work:
    """`rows` are positions among the audit's."""

    name: str
    rows: Ints
    runs: list[Run]
    run_keys: list[str]


def tile_job(series: Series, tile: Tile) -> Job[Tile]:
    cells, planned = tile.cells, series.planned
    span = slice(int(cells.first[0]), int(cells.stop[0]))
    work = _Work(cells.folder.name, cells.rows, series.runs[span], series.run_keys[span])
    label = f"explain {tile.label}"
    if (method := series.method) is None or planned.model is None:
        logged = (work, series.data, planned.name, series.row_keys()[cells.rows])
        return Job(work.name, label, _import, logged, lambda _: tile)
    models = {run.model: series.models[run.model] for run in work.runs if run.model}
    arguments = (work, method, planned.plan.engine, planned.model, models)
    timeout = method.subject.model.options.timeout
    libraries = (*method.libraries, *(name for each in models.values() for name in each.libraries))
    return Job(work.name, label, _explain, arguments, lambda _: tile, timeout, libraries)


def forecast_of_work(tiles: Iterable[tuple[Series, Tile]], workers: int) -> Iterator[str]:
    """What to say before a long wait."""
    new = [(series, tile.size) for series, tile in tiles if not tile.stored]
    seconds = sum(series.planned.plan.seconds * size for series, size in new) / workers
    if seconds < _LONG_SECONDS:
        return
    explanations = sum(size for _, size in new)
    megabytes = max(1, round(explanations * len(new[0][0].data.summary().features) * 9 / 1e6))
    yield (
        f"{explanations:,} explanations to compute: up to about {max(1, round(seconds / 60)):,} "
        f"min on {workers} worker{'s' * (workers != 1)}, and {megabytes:,} MB of disk."
    )


def _explain(
    output: Path,
    work: _Work,
    method: Method,
    engine: str,
    model: Examined,
    refits: Mapping[str, ModelSource],
) -> None:
    prepared, subject = PreparedExplainer(open_explainer(method), engine), method.subject
    problem = prepared.explainer.problem
    rows, outputs = open_subject(subject).rows[work.rows], model.outputs()[work.rows]

    def refit(run: Run) -> Any:
        return open_refit(problem, refits[str(run.model)], subject.spellings)

    block = prepared.explain(rows, outputs, work.runs, refit)
    check_canary(problem, model.summary.canary)
    write_tile(output, work.name, block, [run.seed for run in work.runs])
    write_index(output, model.row_keys()[work.rows], work.run_keys)


def _import(output: Path, work: _Work, data: Data, explainer: str, keys: Any) -> None:
    values = data.imported(explainer)[work.rows][:, [run.seed for run in work.runs]]
    rows = len(values)
    block = RunArray(
        values=values,
        predictions=np.full(rows, np.nan),
        deterministic=np.zeros(rows, dtype=bool),
        class_labels=[None] * rows,
    )
    write_tile(output, work.name, block, None)
    write_index(output, keys, work.run_keys)
