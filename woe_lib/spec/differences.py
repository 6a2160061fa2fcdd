"""The keys in which two recorded specs differ."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple


class Difference(NamedTuple):
    """The values are JSON, and None where that spec does not set the key."""

    key: str
    before: str | None
    after: str | None


def spec_differences(before: str, after: str) -> list[Difference]:
    """Between two values of the column `audits.spec`."""
    return list(_differences((), json.loads(before), json.loads(after)))


def _differences(path: tuple[str, ...], before: Any, after: Any) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from _differences((*path, key), before.get(key), after.get(key))
    elif before != after:
        yield Difference(".".join(path), _shown(before), _shown(after))


def _shown(value: Any) -> str | None:
    if isinstance(value, dict):
        value = {key: item for key, item in value.items() if item is not None}
    return None if value is None else json.dumps(value, ensure_ascii=False)
