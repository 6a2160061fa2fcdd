"""Defines the decorator that compiles hot loops with numba."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])


def compiled(function: FunctionT) -> FunctionT:
    """Compiles `function` on its first call, and caches the machine code on disk."""
    return cast(FunctionT, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
