"""Reads Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from woe_lib.data.read.grid import Grid, Record
from woe_lib.data.read.header import HEAD_ROWS
from woe_lib.data.read.table import Hints, Table, check_size
from woe_lib.data.text import spell
from woe_lib.errors import InputError
from woe_lib.names import fold


def read_workbook(path: Path, label: str, hints: Hints, cells: int | None) -> Iterator[Table]:
    """Yields, whole, the first visible sheet that holds a table with most of the expected names."""
    from openpyxl import load_workbook

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            closing(load_workbook(path, read_only=True)) as formulas,
            closing(load_workbook(path, read_only=True, data_only=True)) as results,
        ):
            sheets = [sheet for sheet in formulas.worksheets if sheet.sheet_state == "visible"]
            for sheet in (*sheets, *results.worksheets):
                sheet.reset_dimensions()  # Some writers record a wrong size.
            sheet = max(sheets, key=lambda sheet: _promise(sheet, hints))
            records = list(_records(sheet, results[sheet.title], label))
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{label} cannot be read as a workbook: {error}. Save it again as .xlsx or CSV."
        ) from error
    width = max((len(row) for _, row in records), default=0)
    check_size(label, width * len(records))
    padded = ((number, row + [""] * (width - len(row))) for number, row in records)
    table = Grid(padded, label, "row").table(hints)
    if len(sheets) > 1:
        note = f'{label}: of {len(sheets)} sheets, only "{sheet.title}" was read.'
        table = replace(table, notes=(note, *table.notes))
    yield table


def _promise(sheet: Any, hints: Hints) -> tuple[bool, int]:
    head = [
        [fold(str(value)) for value in row if value is not None]
        for row in islice(sheet.values, HEAD_ROWS)
    ]
    expected = {fold(name) for name in hints.names}
    is_table = sum(len(row) > 1 for row in head) > 1
    return is_table, max((len(expected.intersection(row)) for row in head), default=0)


def _records(formulas: Any, results: Any, label: str) -> Iterator[Record]:
    # Results are a second pass over the file, which goes only as far as the last formula.
    computed = enumerate(results.iter_rows(), 1)
    for number, row in enumerate(formulas.iter_rows(), 1):
        if any(cell.data_type == "f" for cell in row):
            saved = next(cells for other, cells in computed if other == number)
            for cell, result in zip(row, saved, strict=True):
                if cell.data_type == "f" and result.value is None and result.data_type == "n":
                    raise InputError(
                        f"{label}: cell {cell.coordinate} has a formula with no saved result. "
                        "Open the workbook in a spreadsheet program and save it."
                    )
            row = saved
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield number, cells


def _text(cell: Any) -> str:
    # Excel keeps the id 007 as the number 7 with the format 000.
    if type(cell.value) is int and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return spell(cell.value)
