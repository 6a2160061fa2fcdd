"""Reading the user's model and data into the cache."""

from pathlib import Path

from prefect import task

from woe_lib.audit.data import Data, sample_job
from woe_lib.audit.stages.load import (
    ModelSource,
    code_source,
    endpoint_source,
    load_job,
    model_path,
)
from woe_lib.audit.stages.validate import DataRequest, Validated, validate_job
from woe_lib.spec.model import ModelOptions
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Loading the model", task_run_name="load {key}", **STAGE)
def load(
    session: Session, key: str, options: ModelOptions, folder: Path, kept: Path | None = None
) -> ModelSource:
    """From the user's `folder`, or from a copy that the store has `kept`."""
    if options.url:
        return endpoint_source(options, session.explainers.workers, session.epoch)
    if options.python:
        return code_source(options, folder, session.fresh)
    with session.scratch() as scratch:
        path = kept or model_path(options, folder, scratch)
        return session.make(load_job(options, path, folder, session.fresh))


@task(description="Validating the data", task_run_name="validate data", **STAGE)
def validate(session: Session, request: DataRequest, model: ModelSource | None) -> Validated:
    with session.scratch() as copies:
        return session.make(validate_job(request, model, copies, session.fresh))


@task(description="Taking more rows", task_run_name="take {rows} rows", **STAGE)
def sample(session: Session, data: Data, rows: int) -> Data:
    return session.make(sample_job(data, rows))
