"""Defines the decorator that compiles hot loops with numba."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.extending import intrinsic

FunctionT = TypeVar("FunctionT", bound=Callable[..., object])


def compiled(function: FunctionT) -> FunctionT:
    """Compiles `function` on its first call, and caches the machine code on disk."""
    return cast(
        FunctionT,
        numba.njit(cache=True, nogil=True, error_model="numpy")(_named_by_source(function)),
    )


def in_place(function: FunctionT) -> FunctionT:
    """Compiles a function that makes no array, so that it counts no references and is inlined.

    For one row, that counting and the calls would take longer than the work.
    """
    options: dict[str, Any] = {"_nrt": False, "forceinline": True}
    return cast(
        FunctionT,
        numba.njit(cache=True, nogil=True, error_model="numpy", **options)(
            _named_by_source(function)
        ),
    )


def _count_bits(_: Any, bits: Any) -> Any:
    return numba.int64(numba.int64), lambda _, builder, __, given: builder.ctpop(given[0])


count_bits = cast(Callable[[Any], int], intrinsic(_count_bits))
"""Returns the number of set bits, in one instruction. Only compiled code can call it."""


def _named_by_source(function: FunctionT) -> FunctionT:
    """Puts a checksum of the function's folder in its name, by which numba names its cache.

    numba looks only at the age of the function's own file, though the machine code also holds the
    functions that it calls. And it first unpickles the cache, which fails on a class that has gone.
    """
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):x}"
    return function


@cache
def _checksum(folder: Path) -> int:
    return crc32(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py"))))
