"""Makes a Prefect task from a stage's declaration."""

from collections.abc import Callable
from functools import cache
from typing import Any

from prefect import Task
from prefect.cache_policies import NO_CACHE

from woe_lib.audit.cache.stage import Stage
from woe_lib.tasks.execution.retries import RETRY_DELAYS, is_transient


@cache
def task_for(kind: type[Stage[Any]]) -> Task[..., Any]:
    """Returns the task that runs stages of this class.

    Call it with the run's label, a function that does the work, and the states of the tasks whose
    results the stage takes, which draw the edges of the graph.
    """

    def run(label: str, work: Callable[[], Any], upstream: list[Any]) -> Any:
        return work()

    run.__qualname__ = kind.__qualname__
    return Task(
        run,
        name=kind.name,
        description=kind.title,
        task_run_name="{label}",
        # The store is the cache, and it can tell a damaged file from a whole one. Prefect's cannot.
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=len(RETRY_DELAYS),
        retry_delay_seconds=list(RETRY_DELAYS),
        retry_condition_fn=lambda task, run, state: is_transient(state.data),
    )
