"""Reaching the verdict, and publishing the audit with its report."""

from prefect import task

from woe_lib.audit.analysis import Scrutiny
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.publish import Outcome, publish
from woe_lib.spec.audit import Spec
from woe_lib.store.attempts import Attempt
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Reporting", task_run_name="report", **STAGE)
def report(
    session: Session,
    attempt: Attempt,
    spec: Spec,
    inputs: Inputs,
    measured: Measured,
    totals: Totals,
    scrutinies: list[Scrutiny],
    page: bool,
) -> Outcome:
    """Never cached: findings are worded anew."""
    return publish(attempt, spec, inputs, measured, totals, scrutinies, session.made, page)
