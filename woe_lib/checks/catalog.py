"""Looks up any type of finding by its code, and any cached check by its tag."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from pydantic import TypeAdapter

from woe_lib import checks
from woe_lib.analyses import analyses, analysis_module
from woe_lib.checks.check import CHECK_TYPES, Check
from woe_lib.checks.finding import FINDING_TYPES, FindingType

_FILE = "checks.json"


def finding_types() -> dict[str, FindingType]:
    """Returns every type of finding that the product gives, by its code."""
    _import_every_check()
    return FINDING_TYPES


def finding_type(code: str) -> FindingType:
    """Returns the topic and the title for a code. An unknown code is spelled out as both."""
    spelled_out = code.replace("_", " ").capitalize()
    return finding_types().get(code) or FindingType(spelled_out, spelled_out)


def write_checks(folder: Path, found: Iterable[Check]) -> None:
    """Saves the checks' facts in a cache folder. Their wording is not saved."""
    (folder / _FILE).write_text(json.dumps([(each.tag, asdict(each)) for each in found]))


def read_checks(folder: Path) -> list[Check]:
    """Returns the checks that `write_checks` saved in a folder."""
    _import_every_check()
    saved = json.loads((folder / _FILE).read_bytes())
    return [TypeAdapter(CHECK_TYPES[tag]).validate_python(facts) for tag, facts in saved]


@cache
def _import_every_check() -> None:
    """Imports every module of checks, since a check registers itself on import."""
    for module in iter_modules(checks.__path__):
        import_module(f"{checks.__name__}.{module.name}")
    for name in analyses():
        analysis_module(name, "findings")
