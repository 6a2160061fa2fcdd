"""Tells a table's header from the titles above it and the data below it."""

import re
from collections.abc import Sequence

from woe_lib.data.numbers import NOT_AVAILABLE
from woe_lib.data.read.table import Hints
from woe_lib.errors import InputError, listed
from woe_lib.names import fold

HEAD_ROWS = 100
_NUMBER = re.compile(r"[+-]?[.,]?\d[\d.,\s]*([eE][+-]?\d+)?")

Rows = Sequence[Sequence[str]]


class NoHeaderError(InputError):
    """The file starts with data instead of a header. `width` is its number of columns."""

    def __init__(self, label: str, unit: str, row: Sequence[str]) -> None:
        super().__init__(
            f"{label} seems to have no header: its first {unit} holds data ({listed(row, 3)}). "
            f"Add a header, or name its {len(row)} columns in data.columns."
        )
        self.width = len(row)

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)


def find_header(head: Rows, hints: Hints) -> int | None:
    """Returns the position of the header among a file's first rows, or None if it has none.

    Of the rows above the first row of data, it is the one with most of the expected names,
    then with most distinct cells, then the first.
    """
    if hints.columns:
        given = {fold(name) for name in hints.columns}
        return next((i for i, row in enumerate(head) if 2 * _hits(row, given) > len(given)), None)
    expected = {fold(name) for name in hints.names}
    filled = [sum(map(bool, row)) for row in head]
    wide = [i for i, count in enumerate(filled) if 2 * count > max(filled)]
    below = [head[i] for i in wide[1:]]
    numeric = [j for j in range(max(map(len, head))) if _mostly_numbers(_column(below, j))]
    if numeric:
        data = (i for i in wide if _is_data(head[i], head[i + 1 :], numeric, expected))
        end = next(data, wide[0] + 1)
    else:
        # All text: only expected names can show that the header is not the first wide row.
        end = max(wide[:3], key=lambda i: _hits(head[i], expected)) + 1
        if 2 * len(_recurring(head[end - 1], head[end:])) > filled[end - 1]:
            return None
    candidates = [i for i in range(end) if 2 * filled[i] >= max(filled)]
    return max(
        candidates, key=lambda i: (_hits(head[i], expected), len(set(head[i]) - {""})), default=None
    )


def _hits(row: Sequence[str], expected: set[str]) -> int:
    return len(expected & {fold(cell) for cell in row})


def _column(rows: Rows, j: int) -> list[str]:
    return [row[j] for row in rows if j < len(row) and row[j]]


def _mostly_numbers(cells: Sequence[str]) -> bool:
    return bool(cells) and 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= len(cells)


def _recurring(row: Sequence[str], below: Rows) -> set[str]:
    return {cell for j, cell in enumerate(row) if cell in _column(below, j)}


def _is_data(row: Sequence[str], below: Rows, numeric: list[int], expected: set[str]) -> bool:
    """Returns whether `row` has numbers, and no word, where the rows below have numbers."""
    cells = [row[j] for j in numeric if j < len(row) and row[j].lower() not in NOT_AVAILABLE]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    if not numbers or any(re.search(r"\w", cell) for cell in set(cells) - set(numbers)):
        return False
    # Names can be numbers too: pandas writes 0, 1, 2 for an array, and a model may name years.
    counts = len(numbers) > 1 and numbers == [str(j) for j in range(len(numbers))]
    return not counts and not _hits(list(set(row) - _recurring(row, below)), expected)
