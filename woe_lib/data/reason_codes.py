"""Reads `data.reasons`, the lender's sheet of reason codes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, get_args

import pandas as pd

from woe_lib.data.columns.cells import ColumnReader
from woe_lib.data.read.table import Table
from woe_lib.errors import InputError, suggest
from woe_lib.hypotheses.codes import Direction, ReasonCode
from woe_lib.names import Matcher, fold

CODE_COLUMNS = ("code", "feature", "wording", "direction")


def read_codes(
    sheet: Table,
    features: pd.DataFrame,
    groups: Mapping[str, Sequence[str]],
    *others: Collection[str],
) -> list[ReasonCode]:
    """Returns a line for each code and column. A line that names a group stands for its columns.

    `others` are the columns of the user's tables. A line may be about a column that none of them
    has, unless it looks like a misspelled feature. Raises InputError with the line at fault.
    """
    known = Matcher.of_tables(features.columns, groups, *others)
    found: dict[int, list[ReasonCode]] = {}
    for at, (code, feature, wording, direction) in enumerate(_cells(sheet)):
        if not code or not feature:
            raise _refusal(sheet, at, "needs both a code and a feature. Fill it in, or remove it.")
        name = known.find(feature)
        if name is None and (hint := suggest(feature, [*features.columns, *groups])).startswith(
            "Did"
        ):
            raise _refusal(sheet, at, f'names "{feature}", which is no column or group. {hint}')
        name = name or feature
        said: Any = direction and direction.lower()
        if said not in (None, *get_args(Direction)):
            fault = (
                f'has the direction "{direction}". Write low, high or missing, or leave it empty.'
            )
            raise _refusal(sheet, at, fault)
        columns = groups.get(name, [name])
        words = [c for c in columns if c in features and features[c].dtype.kind not in "biuf"]
        if words and said in ("low", "high"):
            raise _refusal(
                sheet,
                at,
                f'calls "{words[0]}" {said}, but it holds no numbers. Leave the direction empty.',
            )
        found[at] = [ReasonCode(code, column, wording, said) for column in columns]
    _check_consistent(sheet, found)
    lines = [line for own in found.values() for line in own]
    wordings = {line.code: line.wording for line in lines if line.wording}
    worded = (ReasonCode(x.code, x.feature, wordings.get(x.code), x.direction) for x in lines)
    return list(dict.fromkeys(worded))


def with_code_groups(
    groups: Mapping[str, Sequence[str]], codes: list[ReasonCode], features: Sequence[str]
) -> dict[str, list[str]]:
    """Returns the groups with the features that share a code joined, under the first such code."""
    joined = {name: list(columns) for name, columns in groups.items()}
    for code in dict.fromkeys(line.code for line in codes):
        own = {line.feature for line in codes if line.code == code} & set(features)
        touched = [name for name, columns in joined.items() if own & set(columns)]
        if len(own) > 1:
            own = own.union(*(joined.pop(name) for name in touched))
            name = touched[0] if touched else code
            joined[name] = [column for column in features if column in own]
    return joined


def _cells(sheet: Table) -> Iterator[tuple[str | None, ...]]:
    reader, known = ColumnReader(sheet), Matcher(sheet.columns)
    for name in CODE_COLUMNS[:2]:
        known.resolve(name, "data.reasons", f"a column of {sheet.label}")
    columns = [
        reader.text(own) if (own := known.find(n)) else [None] * len(sheet.frame)
        for n in CODE_COLUMNS
    ]
    for line in zip(*columns, strict=True):
        yield tuple(cell if isinstance(cell, str) else None for cell in line)


def _check_consistent(sheet: Table, lines: dict[int, list[ReasonCode]]) -> None:
    seen: dict[tuple[object, ...], tuple[object, int]] = {}
    for at, line in ((at, line) for at, own in lines.items() for line in own):
        code, wording = fold(line.code), line.wording and fold(line.wording)
        claims: dict[tuple[object, ...], tuple[object, str]] = {
            ("spelling", code): (line.code, f'spells the code "{line.code}" in another way'),
            ("direction", code, line.feature): (
                line.direction,
                f'gives "{line.code}" another direction',
            ),
            ("code", line.feature, line.direction): (
                code,
                f'gives "{line.feature}" a second code with the same direction',
            ),
        }
        if wording:
            claims["wording", code] = (wording, f'gives "{line.code}" another wording')
            claims["meaning", wording] = (code, "gives the same wording to another code")
        for key, (value, fault) in claims.items():
            first, where = seen.setdefault(key, (value, at))
            if first != value:
                earlier = sheet.place(where).removeprefix(f"{sheet.label}: ")
                raise _refusal(sheet, at, f"contradicts {earlier}: it {fault}. Keep one of them.")


def _refusal(sheet: Table, at: int, fault: str) -> InputError:
    return InputError(f"data.reasons: {sheet.place(at)} {fault}")
