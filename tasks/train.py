"""Training, refitting and checking models."""

from typing import Any

from prefect import task

from woe_lib.arrays import Floats
from woe_lib.audit.data import Data
from woe_lib.audit.stages.check_model import Examined, examine_job, importance_job
from woe_lib.audit.stages.load import ModelSource
from woe_lib.audit.stages.train import compare_job, refit_job, train_job
from woe_lib.checks.check import Check
from woe_lib.hypotheses.groups import Grouping
from woe_lib.spec.method import Vary
from woe_lib.spec.model import ModelOptions
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Training the model", task_run_name="train {options.train}", **STAGE)
def train(session: Session, options: ModelOptions, data: Data, seed: int) -> ModelSource:
    return session.make(train_job(options, data, seed))


@task(description="Checking the model", task_run_name="check model", **STAGE)
def examine(
    session: Session,
    model: ModelSource,
    data: Data,
    output: Any,
    seed: int,
    audited: Examined | None = None,
) -> Examined:
    return session.make(examine_job(model, data, output, seed, session.fresh, audited))


@task(description="Ranking the features", task_run_name="{kind} importance", **STAGE)
def rank_features(session: Session, model: Examined, kind: str, grouping: Grouping) -> Floats:
    return session.make(importance_job(model, kind, grouping.members))


@task(description="Refitting the model", task_run_name="refit by {how}, seed {seed}", **STAGE)
def refit(session: Session, model: Examined, data: Data, how: str, seed: int) -> ModelSource:
    source, behaviour = model.subject.model, model.summary.key
    return session.make(refit_job(source, data, how == "bootstrap", seed, behaviour))


@task(description="Comparing the refits", task_run_name="compare refits", **STAGE)
def compare_refits(
    session: Session, model: Examined, refits: list[ModelSource], vary: Vary
) -> list[Check]:
    return session.make(compare_job(model, refits, vary))
