"""Reads JSON Lines files, which have one object on each line."""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.data.read.table import Hints, RowOrigin, Table, check_size, no_rows
from woe_lib.data.text import spell, tidy_name
from woe_lib.errors import InputError
from woe_lib.text_files import open_text


def read_json_lines(path: Path, label: str, hints: Hints, cells: int | None) -> Iterator[Table]:
    """Yields the whole table. A key that a line leaves out is missing there."""
    columns: dict[str, list[str]] = {}
    numbers: list[int] = []
    with open_text(path, label) as file:
        for number, line in enumerate(file, 1):
            if not line.strip():
                continue
            for name, value in _record(line, f"{label}: line {number}").items():
                own = columns.setdefault(name, [])
                own += [""] * (len(numbers) - len(own))
                own.append(spell(value))
            numbers.append(number)
            check_size(label, len(numbers) * len(columns))
    if not columns:
        raise no_rows(label)
    padded = {name: own + [""] * (len(numbers) - len(own)) for name, own in columns.items()}
    try:
        frame = pd.DataFrame(padded, dtype="str")
    except UnicodeError as error:
        raise InputError(f"{label} has half of a \\u escape pair. Export it again.") from error
    origin = RowOrigin(label, "line", np.array(numbers, dtype=np.int64))
    yield Table(label, frame, (origin,), untyped=frozenset(columns))


def _record(line: str, place: str) -> dict[str, Any]:
    def named(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record = {tidy_name(name): value for name, value in pairs}
        if len(record) < len(pairs):
            ((name, count),) = Counter(tidy_name(name) for name, _ in pairs).most_common(1)
            raise InputError(f'{place} has {count} columns named "{name}". Rename or remove one.')
        return record

    fix = "Write one complete JSON object on each line."
    try:
        record = json.loads(line, object_pairs_hook=named, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{place} is not JSON: {error.msg}, character {error.pos + 1}. {fix}"
        ) from error
    except RecursionError as error:
        raise InputError(f"{place} is nested too deeply. {fix}") from error
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object. {fix}")
    return record
