"""Timing an explainer."""

from prefect import task

from woe_lib.audit.stages.plan import Planned
from woe_lib.remedies.tuning.timing import timing_job
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Timing a decision", task_run_name="time {planned.name}", **STAGE)
def time_decision(session: Session, planned: Planned) -> float:
    return session.make(timing_job(planned, session.fresh))
