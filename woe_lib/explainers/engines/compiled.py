"""The decorator for hot loops."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])


def compiled(function: FunctionT) -> FunctionT:
    """Compile on first call, and keep the machine code on disk for later processes."""
    return cast(FunctionT, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
