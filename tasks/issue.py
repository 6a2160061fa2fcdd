"""Reading a whole table, and giving its rows their reasons."""

from pathlib import Path
from typing import Any

from prefect import task

from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.load import ModelSource
from woe_lib.issuing.batches import Batch, Batches, batches_job
from woe_lib.issuing.giving import Giver, give_job
from woe_lib.issuing.spool import Spool, spool_job
from woe_lib.spec.data import DataOptions
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Reading the table", task_run_name="read table", **STAGE)
def spool(session: Session, options: DataOptions, folder: Path, model: ModelSource | None) -> Spool:
    return session.make(spool_job(options, folder, model))


@task(description="Typing the table", task_run_name="type table", **STAGE)
def cut(
    session: Session, table: Spool, options: DataOptions, model: Examined, output: Any
) -> Batches:
    return session.make(batches_job(table, options, model.subject, output))


@task(description="Giving reasons", task_run_name="give reasons, batch {batch.file.stem}", **STAGE)
def give(session: Session, giver: Giver, batch: Batch) -> Path:
    return session.make(give_job(giver, batch))
