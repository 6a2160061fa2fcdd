"""Finds the keys in which two recorded specs differ."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from woe_lib.spec.audit import Spec
from woe_lib.store.records import AuditRecord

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


def spec_changes(before: AuditRecord, now: AuditRecord) -> list[SpecChange]:
    """Returns the changes between two audits' specs, loosened ones first."""
    changes = []
    for path, *values in _differences((), json.loads(before.spec_json), json.loads(now.spec_json)):
        shown, loosened = [*map(spec_value, values)], False
        match path:
            case ("hypotheses", name):
                loosened = name not in now.spec.hypotheses
            case ("hypotheses", name, key) if key in _EASIER:
                limits = [each.spec.limits_of(name)[key] for each in (before, now)]
                loosened = key in eased_limits(before.spec, now.spec, name)
                shown = [
                    spec_value(limit) + (" (the default)" if value is None else "")
                    for value, limit in zip(values, limits, strict=True)
                ]
        changes.append(SpecChange(".".join(path), shown[0], shown[1], loosened))
    return sorted(changes, key=lambda change: not change.loosened)


def eased_limits(before: Spec, now: Spec, hypothesis: str) -> set[str]:
    """Returns the limits of a hypothesis that ask less `now` than `before`."""
    old, new = before.limits_of(hypothesis), now.limits_of(hypothesis)
    return {key for key, way in _EASIER.items() if (new[key] - old[key]) * way > 0}


def _differences(
    path: tuple[str, ...], before: Any, now: Any
) -> Iterator[tuple[tuple[str, ...], Any, Any]]:
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before | now:
            yield from _differences((*path, key), before.get(key), now.get(key))
    elif before != now:
        yield path, before, now


def spec_value(value: Any) -> str:
    """Returns a value as a spec would have it on one line, without the keys that are not set."""
    if isinstance(value, dict):
        stated = (f"{key}: {spec_value(item)}" for key, item in value.items() if item is not None)
        return "{" + ", ".join(stated) + "}"
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
