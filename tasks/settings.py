"""What every task has in common."""

from typing import Any

from prefect.cache_policies import NO_CACHE

from woe_lib.tasks.execution.retries import RETRY_DELAYS, is_transient

# The store is the cache, and it can tell a damaged file from a whole one. Prefect's could not.
STAGE: dict[str, Any] = {
    "cache_policy": NO_CACHE,
    "persist_result": False,
    "retries": len(RETRY_DELAYS),
    "retry_delay_seconds": list(RETRY_DELAYS),
    "retry_condition_fn": lambda task, run, state: is_transient(state.data),
}
