"""Holds the entry points: the flows, the command line and the servers. `audit` is the main flow."""

import os
from typing import TYPE_CHECKING, Any

from woe_lib.tasks.execution.environment import NO_TELEMETRY

if TYPE_CHECKING:
    from woe_lib.flows.audit_flow import audit

__all__ = ["audit"]

# Prefect reads these as it is imported, and every import of it by this package comes later.
os.environ.update({key: value for key, value in NO_TELEMETRY.items() if key not in os.environ})


def __getattr__(name: str) -> Any:
    if name != "audit":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from woe_lib.flows.audit_flow import audit

    return audit
