"""Choosing each explainer's engine, and explaining tiles of rows by runs."""

from collections.abc import Sequence
from pathlib import Path

from prefect import task

from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.tiling import Tile
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.explain import tile_job
from woe_lib.audit.stages.plan import Planned, count_job, plan_job
from woe_lib.explainers.run import Run
from woe_lib.spec.method import MethodOptions
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Checking the engines", task_run_name="check engine of {name}", **STAGE)
def plan(
    session: Session,
    name: str,
    options: MethodOptions,
    model: Examined,
    runs: list[Run],
    folder: Path,
) -> Planned:
    return session.make(plan_job(name, options, model, runs, folder, session.fresh))


@task(description="Counting the rows to send", task_run_name="count rows for {name}", **STAGE)
def count_rows(
    session: Session,
    name: str,
    options: MethodOptions,
    model: Examined,
    runs: list[Run],
    folder: Path,
) -> int:
    return session.make(count_job(name, options, model, runs, folder, session.fresh))


@task(description="Explaining", task_run_name="explain {tile.label}", **STAGE)
def explain(session: Session, tile: Tile, series: Series, after: Sequence[object]) -> Tile:
    """`after` has what the series was made from: its plan or its data, and any refits."""
    if tile.stored:
        return session.cached(tile)
    return session.make(tile_job(series, tile), on=session.explainers if series.method else None)
