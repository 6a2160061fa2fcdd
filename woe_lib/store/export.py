"""Writes the result of a connection's last query as a terminal table, CSV, JSON or a workbook."""

import csv
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import chain
from typing import IO, Any, TextIO

from duckdb import DuckDBPyConnection
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from woe_lib.errors import InputError, listed
from woe_lib.text import printable

_MOST_TABLE_LINES = 500
MOST_SHEET_LINES = 1_048_575
_FORMULA_STARTS = ("=", "+", "-", "@")


def write_table(result: DuckDBPyConnection, out: TextIO) -> None:
    """Writes the first lines of a result as a table, and says so if there are more."""
    lines = result.fetchmany(_MOST_TABLE_LINES + 1)
    print_table(_names(result), lines[:_MOST_TABLE_LINES], out)
    if len(lines) > _MOST_TABLE_LINES:
        print(f"Only the first {_MOST_TABLE_LINES} lines. For all, use --format csv.", file=out)


def print_table(names: Sequence[str], lines: Sequence[tuple[Any, ...]], out: TextIO) -> None:
    """Prints lines under their column names, with numbers aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, name in enumerate(names):
        numeric = any(type(line[at]) in (int, float, Decimal) for line in lines)
        table.add_column(
            Text(printable(name)), justify="right" if numeric else "left", overflow="fold"
        )
    for line in lines:
        table.add_row(*(Text(printable(_shown(value))) for value in line))
    console = Console(file=out, width=None if out.isatty() else 100_000)
    console.print(table)


def write_csv(result: DuckDBPyConnection, out: TextIO, *, in_words: bool = False) -> None:
    """Writes a result as CSV, escaping text that a spreadsheet would run as a formula.

    Lists and infinities are written for a program to read, or else `in_words`.
    """
    writer = csv.writer(out)
    writer.writerow(map(_cell, _names(result)))
    for line in _lines(result):
        writer.writerow(map(_cell, map(_for_people, line) if in_words else line))


def write_json(result: DuckDBPyConnection, out: TextIO) -> None:
    """Writes a result as an array of objects. Infinities become the strings "+inf" and "-inf"."""
    names = _names(result)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"the result repeats the column {listed(repeated)}. Rename it with AS.")
    out.write("[")
    for at, line in enumerate(_lines(result)):
        record = _plain(dict(zip(names, line, strict=True)))
        out.write((",\n " if at else "") + json.dumps(record, allow_nan=False))
    out.write("]\n")


def write_xlsx(result: DuckDBPyConnection, out: IO[bytes]) -> None:
    """Writes a result as a workbook. Its text is never taken for a formula or a number."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Rows")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        if not isinstance(shown := _for_people(value), str):
            return shown
        text = WriteOnlyCell(sheet, printable(shown))
        text.data_type, text.number_format = "s", "@"
        return text

    for line in chain([_names(result)], _lines(result)):
        sheet.append([cell(value) for value in line])
    book.save(out)


WRITERS: dict[str, Callable[[DuckDBPyConnection, TextIO], None]] = {
    "table": write_table,
    "csv": write_csv,
    "json": write_json,
}


def _names(result: DuckDBPyConnection) -> list[str]:
    return [column[0] for column in result.description]


def _lines(result: DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while batch := result.fetchmany(10_000):
        yield from batch


def _plain(value: Any) -> Any:
    """Returns `value` in the types that strict JSON has."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "nan" if math.isnan(value) else f"{value:+}"
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return value if value is None or isinstance(value, str | int | float) else str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, float) and value == -math.inf:
        # A spreadsheet takes -inf for a formula. This is a plain numeral, which pandas, DuckDB
        # and float() all read as minus infinity.
        return "-1e999"
    if value is None or isinstance(value, int | float | Decimal):
        return value
    plain = _plain(value)
    text = plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
    dangerous = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r"))
    return f"'{text}" if dangerous else text


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_shown, value)) + "]"
    if isinstance(value, float) and math.isfinite(value):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "NULL" if value is None else str(_plain(value))


def _for_people(value: Any) -> Any:
    """Returns a finite number or None as it is, and anything else as words."""
    if isinstance(value, float) and math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    return _in_words(value) if isinstance(value, dict | list) else _plain(value)


def _in_words(value: Any, between: str = "; ") -> str:
    if isinstance(value, dict):
        stated = (f"{key}: {_in_words(item, ' + ')}" for key, item in value.items())
        return between.join(stated)
    if isinstance(value, list):
        return between.join(_in_words(item, ", ") for item in value)
    return "none" if value is None else str(_for_people(value))
