"""Audit whether explanations repeat, by weight of evidence.

The names in `__all__`, and `woe_lib.flows.audit`, are the public Python interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from woe_lib.errors import InputError

if TYPE_CHECKING:
    from woe_lib.evidence.bounds import agreement_tail
    from woe_lib.evidence.stability import feature_stability
    from woe_lib.explaining import explain
    from woe_lib.runs import Runs
    from woe_lib.store.views import connect
    from woe_lib.weighing.api import weigh

__all__ = [
    "InputError",
    "Runs",
    "agreement_tail",
    "connect",
    "explain",
    "feature_stability",
    "weigh",
]

# Imported on first use, so that the command line starts without NumPy and pandas.
_HOMES = {
    "Runs": "runs",
    "agreement_tail": "evidence.bounds",
    "connect": "store.views",
    "explain": "explaining",
    "feature_stability": "evidence.stability",
    "weigh": "weighing.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
