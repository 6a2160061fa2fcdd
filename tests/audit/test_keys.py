"""A stage's cache key comes from all of its arguments."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np
import pytest

from woe_lib.audit.cache.keys import NOT_IN_KEY, cache_key


@dataclass(frozen=True)
class Arguments:
    seed: int = 0
    options: dict = field(default_factory=lambda: {"a": 1, "b": 2})
    rows: np.ndarray = field(default_factory=lambda: np.zeros((2, 3)))
    label: str = field(default="first", metadata=NOT_IN_KEY)


def test_every_argument_moves_the_key_unless_it_is_declared_not_to():
    changes = {"seed": 1, "options": {"b": 2, "a": 1}, "rows": np.zeros((3, 2)), "label": "other"}
    assert [*changes] == [each.name for each in fields(Arguments)]
    usual = cache_key(Arguments())
    moved = [k for k, v in changes.items() if cache_key(replace(Arguments(), **{k: v})) != usual]
    assert moved == ["seed", "options", "rows"]


def test_a_path_is_no_key():
    with pytest.raises(TypeError, match="checksum of its content"):
        cache_key([Path("model.joblib")])
