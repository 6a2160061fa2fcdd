"""Keeps the user's model to one thread while it predicts or is refitted."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from joblib import parallel_config
from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Iterator[None]:
    """Limits joblib and the native thread pools to one thread within the block."""
    with parallel_config(backend="sequential"), _thread_pools().limit(limits=1):
        yield


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()
