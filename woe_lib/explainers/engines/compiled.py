"""Defines the decorator that compiles hot loops with numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])


def compiled(function: FunctionT) -> FunctionT:
    """Compiles `function` on its first call, and caches the machine code on disk."""
    return cast(FunctionT, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def in_place(function: FunctionT) -> FunctionT:
    """Compiles a function that makes no array, so that it counts no references and is inlined.

    For one row, that counting and the calls would take longer than the work.
    """
    options: dict[str, Any] = {"_nrt": False, "forceinline": True}
    return cast(
        FunctionT, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    )


def _count_bits(_: Any, bits: Any) -> Any:
    return numba.int64(numba.int64), lambda _, builder, __, given: builder.ctpop(given[0])


count_bits = cast(Callable[[Any], int], intrinsic(_count_bits))
"""Returns the number of set bits, in one instruction. Only compiled code can call it."""
