"""Derives a cache key from a stage's arguments, so that no input can be left out of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from woe_lib.hashing import digest

NOT_IN_KEY = {"in_key": False}
"""The metadata of a dataclass field that cannot alter the result. Say why beside each use."""


def cache_key(*values: Any) -> str:
    """Returns a hash of the values' content.

    An object with a `cache_key` property is represented by that, and any other dataclass by all of
    its fields. A bare path raises TypeError, since its name says nothing of its content.
    """
    return digest(_content(values))


def _content(value: Any) -> Any:
    if isinstance(value, str | int | float | None):
        return value
    if hasattr(value, "cache_key"):
        return _content(value.cache_key)
    if is_dataclass(value):
        keyed = (each.name for each in fields(value) if each.metadata != NOT_IN_KEY)
        return [_content(getattr(value, name)) for name in keyed]
    if isinstance(value, Mapping):
        # As a list, since the order of a spec's entries can matter.
        return _content(list(value.items()))
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    if isinstance(value, np.ndarray):
        return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, slice):
        return [value.start, value.stop]
    if isinstance(value, PurePath):
        raise TypeError(f"{value} cannot be part of a cache key. Use a checksum of its content.")
    return value
