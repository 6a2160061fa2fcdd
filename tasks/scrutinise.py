"""What is asked of the results: do the reasons matter, where do they fail, and have they moved?

`after` is there to draw the edge in Prefect's graph.
"""

from prefect import task

from woe_lib.analyses.deletion.run import deletion_job
from woe_lib.analyses.drift.causes import shares_job
from woe_lib.analyses.drift.compare import Comparison, compare_with_baselines
from woe_lib.analyses.regions.run import regions_job
from woe_lib.audit.analysis import Scrutiny
from woe_lib.audit.cache.series import Series
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.check_model import Examined
from woe_lib.hypotheses.groups import Grouping
from woe_lib.spec.audit import Spec
from woe_lib.stats.drift import Shares
from woe_lib.store.attempts import Attempt
from woe_lib.store.races import despite_removals
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.settings import STAGE


@task(description="Deleting the reasons", task_run_name="delete reasons of {explainer}", **STAGE)
def delete_reasons(session: Session, measured: Measured, explainer: str, after: Totals) -> Scrutiny:
    return session.make(deletion_job(measured, explainer))


@task(description="Finding weak regions", task_run_name="find regions", **STAGE)
def find_regions(session: Session, spec: Spec, measured: Measured, after: Totals) -> Scrutiny:
    return session.make(regions_job(spec, measured))


@task(description="Testing for drift", task_run_name="test drift", **STAGE)
def compare(
    session: Session,
    attempt: Attempt,
    spec: Spec,
    inputs: Inputs,
    measured: Measured,
    totals: Totals,
) -> list[Comparison | Scrutiny]:
    """Never cached, since the baseline may have changed."""
    return despite_removals(
        attempt.store, lambda: compare_with_baselines(attempt, spec, inputs, measured, totals)
    )


@task(
    description="Explaining with both models",
    task_run_name="explain {series.planned.name} with the {which} model",
    **STAGE,
)
def explain_again(
    session: Session,
    series: Series,
    which: str,
    model: Examined,
    grouping: Grouping,
    opposite: str | None,
) -> Shares:
    return session.make(shares_job(series, model, grouping, opposite))
