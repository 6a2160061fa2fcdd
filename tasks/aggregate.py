"""Adding the rows up to a result for each explainer and hypothesis."""

from prefect import task

from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.aggregate import Totals, aggregate_job
from woe_lib.audit.stages.extract import Extracted
from woe_lib.audit.stages.plan import Planned
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Aggregating", task_run_name="aggregate WoE", **STAGE)
def aggregate(
    session: Session,
    extracted: list[Extracted],
    planned: list[Planned],
    hypotheses: Hypotheses,
    data: Data,
) -> Totals:
    return session.make(aggregate_job(extracted, planned, hypotheses, data))
