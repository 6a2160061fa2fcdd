"""Runs the published paper's experiments as a Prefect flow, and shows how its claims fare."""

from prefect import flow
from prefect.artifacts import create_table_artifact

from woe_lib.flows.paper.design import Experiment, Setup
from woe_lib.flows.paper.results import Result
from woe_lib.flows.paper.running import run_experiment
from woe_lib.flows.serving.server import prefect_api
from woe_lib.flows.sessions import open_session, working_on
from woe_lib.store.layout import Store


def run_as_flows(
    experiments: list[Experiment], setup: Setup, store: Store, workers: int | None
) -> list[Result]:
    """Runs the experiments under Prefect, and returns their results."""
    with working_on(workers) as pool, prefect_api(store, meanwhile=pool.warm):
        return [_run_as_flow(experiment, setup, store) for experiment in experiments]


def _run_as_flow(experiment: Experiment, setup: Setup, store: Store) -> Result:
    # The store caches the work, so Prefect keeps no results. To retry, rerun the command.
    @flow(
        name=f"paper-{experiment.name}",
        description=experiment.title,
        persist_result=False,
        retries=0,
    )
    def run() -> Result:
        with open_session() as session:
            result = run_experiment(experiment, setup, store, session)
        lines = [
            {
                "claim": graded.claim.statement,
                "result": graded.result,
                "checks": graded.tally,
                "paper": graded.claim.paper,
                "ours": graded.ours,
            }
            for graded in result.claims
        ]
        create_table_artifact(lines, f"paper-{experiment.name}", experiment.title)
        return result

    return run()
