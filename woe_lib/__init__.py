"""Audits whether explanations repeat, by weight of evidence.

The names in `api.py`, and `woe_lib.flows.audit`, are the public Python interface.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from woe_lib.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """Import the interface on first use, so that the command line starts without pandas."""
    # `from woe_lib import limits` asks here before it looks for a module of that name.
    if name == "__all__" or (name.isidentifier() and not name.startswith("_")):
        api = None if find_spec(f"{__name__}.{name}") else import_module(f"{__name__}.api")
        if api and name in ("__all__", *api.__all__):
            return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
