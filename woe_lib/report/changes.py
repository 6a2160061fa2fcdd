"""Finds the keys in which two recorded specs differ."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from woe_lib.spec.hypotheses import HypothesisOptions
from woe_lib.spec.stored import from_stored

# For each of a hypothesis's limits, the direction in which it asks less.
_EASIER = {
    "tolerance": 1,
    "min_agreement": -1,
    "confidence": -1,
    "at_least": -1,
    "share": -1,
    "gate": -1,
}


class SpecChange(NamedTuple):
    """One changed key. `loosened` is true if a threshold was eased or a hypothesis removed."""

    key: str
    before: str
    now: str
    loosened: bool


def spec_changes(before: dict[str, Any], now: dict[str, Any]) -> list[SpecChange]:
    """Returns the changes between two parsed values of `audits.spec`, loosened ones first."""
    changes = [
        SpecChange(".".join(path), spec_value(old), spec_value(new), _loosened(path, before, now))
        for path, old, new in _differences((), before, now)
    ]
    return sorted(changes, key=lambda change: not change.loosened)


def _differences(
    path: tuple[str, ...], before: Any, now: Any
) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differences((*path, key), before.get(key), now.get(key))
    elif before != now:
        yield path, before, now


def _loosened(path: tuple[str, ...], before: dict[str, Any], now: dict[str, Any]) -> bool:
    match path:
        case ("hypotheses", name):
            return name not in now["hypotheses"]
        case ("hypotheses", name, key) if key in _EASIER:
            old, new = (
                from_stored(HypothesisOptions, spec["hypotheses"][name]).limits()[key]
                for spec in (before, now)
            )
            return (new - old) * _EASIER[key] > 0
    return False


def spec_value(value: Any) -> str:
    """Returns a value as a spec would have it on one line, without the keys that are not set."""
    if isinstance(value, dict):
        stated = (f"{key}: {spec_value(item)}" for key, item in value.items() if item is not None)
        return "{" + ", ".join(stated) + "}"
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
