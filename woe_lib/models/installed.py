"""Looks up the installed versions that an audit's numbers can depend on."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version

from woe_lib.models.libraries import libraries

_OURS = (
    "woe-audit",
    "lime",
    "shap",
    "numpy",
    "scipy",
    "pandas",
    "pyarrow",
    "numba",
    "scikit-learn",
    "great-expectations",
)
_ALWAYS_USED = ("numpy", "pandas")


@cache
def versions() -> dict[str, str]:
    """Returns the version of Python and of each relevant distribution that is installed."""
    found = {"python": platform.python_version()}
    for name in (*_OURS, *(own for each in libraries().values() for own in each.distributions)):
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def versions_of(distributions: Iterable[str]) -> dict[str, str | None]:
    """Returns the versions of these, and of NumPy and pandas, on which every result depends."""
    return {name: versions().get(name) for name in (*_ALWAYS_USED, *distributions)}
