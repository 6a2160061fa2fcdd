"""Writes parts of a spec as lines that a user can paste."""

import io
import sys
from collections.abc import Container
from itertools import count
from typing import Any

from ruamel.yaml import YAML

from woe_lib.spec.options import Options

_LONGEST_STEM = 100


def spec_line(key: str, value: dict[str, Any] | list[str]) -> str:
    """Returns `key: value` on one line of YAML, quoted where it must be."""
    return f"{_inline([key])[1:-1]}: {_inline(value)}"


def stated(options: Options) -> dict[str, Any]:
    """Returns what a spec must state for these options: the method, and any non-default values."""
    method = {"method": options.method} if hasattr(options, "method") else {}
    return method | options.model_dump(exclude_defaults=True)


def unused_name(stem: str, suffix: str, taken: Container[str]) -> str:
    """Returns `stem_suffix`, with a number added if that name is taken."""
    names = (f"{stem[:_LONGEST_STEM]}_{suffix}{n if n > 1 else ''}" for n in count(1))
    return next(name for name in names if name not in taken)


def _inline(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.dump(value, text)
    return text.getvalue().strip()
