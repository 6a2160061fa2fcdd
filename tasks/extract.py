"""Extracting each run's reasons, and weighing them."""

from prefect import task

from woe_lib.arrays import Bools
from woe_lib.audit.cache.tiling import Tile
from woe_lib.audit.stages.extract import Extracted, RowRange, extract_job, undecided_job
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Weighing the runs", task_run_name="extract sets, {rows.label}", **STAGE)
def extract(session: Session, rows: RowRange, tiles: list[Tile]) -> Extracted:
    return session.make(extract_job(rows, tiles))


@task(description="Looking at the runs", task_run_name="look at {rows.label}", **STAGE)
def undecided(session: Session, rows: RowRange, tiles: list[Tile]) -> dict[str, Bools]:
    return session.make(undecided_job(rows, tiles))
