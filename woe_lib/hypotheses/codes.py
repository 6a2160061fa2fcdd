"""The lender's reason codes, and what the words of a letter stand for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools
from woe_lib.hypotheses.groups import Grouping
from woe_lib.names import fold

Direction = Literal["low", "high", "missing"]
NEEDS_A_SIGN = (
    "gives reasons in words, and with no `sign` those could name what counted in a person's "
    "favour. Set `sign` to positive for what raised the `output`, to negative for what lowered "
    "it, or to absolute if the words suit both."
)
# What exports put in a place that holds no reason, unless the sheet gives it a meaning.
_FILLERS = ("null", "n/a", "na", "nan", "none", "-", "--", "0", "00", "000", "\\n")


@dataclass(frozen=True)
class ReasonCode:
    """One line of `data.reasons`. `feature` is a column, which the model need not take."""

    code: str
    feature: str
    wording: str | None = None
    direction: Direction | None = None


@dataclass(frozen=True)
class Meaning:
    """What one cell of a letter states.

    text: the cell, as it was written.
    feature: the position of the reason among the grouped features, or None if the model has none.
    columns: those that it is about. With none, the cell is no code, wording, group or column.
    directions: what its code says of each of those columns.
    """

    text: str
    feature: int | None = None
    columns: tuple[str, ...] = ()
    directions: tuple[Direction | None, ...] = ()


class Vocabulary:
    """Reads codes, wordings, groups and column names, in any letter case.

    `others` are columns that the model does not take, which a letter may name all the same.
    """

    def __init__(
        self, grouping: Grouping, codes: Sequence[ReasonCode] = (), others: Iterable[str] = ()
    ) -> None:
        self.grouping, self._positions = grouping, grouping.positions()
        groups, lines = grouping.groups(), defaultdict(list)
        for line in codes:
            both = (f"{line.code}{gap}{line.wording}" for gap in (" ", ": ", " - ") if line.wording)
            for key in {line.code, line.wording or line.code, *both}:
                lines[key].append((line.feature, line.direction))
        named = (*others, *(line.feature for line in codes), *self._positions)
        self._exact: dict[str, list[tuple[str, Direction | None]]] = {
            name: [(column, None) for column in groups.get(name, [name])] for name in named
        }
        self._exact |= lines
        self._loose: dict[str, list[str]] = defaultdict(list)
        for name in self._exact:
            self._loose[_loosely(name)].append(name)

    def spellings(self, text: str) -> list[str]:
        """Returns the known names that a cell could stand for."""
        # In a CSV file, an apostrophe keeps a spreadsheet from running `=name`.
        name = text if text in self._exact else text.removeprefix("'")
        return [name] if name in self._exact else self._loose.get(_loosely(name), [])

    def meaning(self, text: str) -> Meaning:
        """Returns what a cell states. One that could be several reasons states none."""
        found = [self._exact[name] for name in self.spellings(text)]
        if not found and fold(text) in _FILLERS:
            return Meaning("")
        features = {self._positions.get(own[0][0], own[0][0]) for own in found}
        if len(features) != 1:
            return Meaning(text)
        columns, directions = zip(*found[-1], strict=True)
        return Meaning(text, self._positions.get(columns[0]), columns, directions)


def _loosely(name: str) -> str:
    """A spreadsheet drops the zeros before a code that is a number."""
    return str(int(name)) if name.isascii() and name.isdigit() else fold(name)


def is_true(values: pd.Series, direction: Direction | None, median: float | None) -> Bools:
    """Marks the rows of which a code's direction is true, or at least not known to be false."""
    gaps = np.asarray(values.isna())
    if direction == "missing":
        return gaps
    if direction is None or median is None:
        return np.asarray(~gaps | (direction is None))
    numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    return np.asarray(numbers <= median if direction == "low" else numbers >= median)


@dataclass(frozen=True)
class Codebook:
    """Words reasons as the lender does. `medians` are of the approved training rows."""

    codes: list[ReasonCode]
    groups: Mapping[str, Sequence[str]]
    medians: Mapping[str, float]

    def lines_for(self, reason: str) -> list[ReasonCode]:
        """Returns the lines of the sheet that are about a feature or a group."""
        return [line for line in self.codes if line.feature in self.groups.get(reason, [reason])]

    def worded(self, reasons: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
        """Returns the `code` and the `wording` of each row's reason, empty where none is true."""
        found = np.full((len(rows), 2), None, dtype=object)
        for reason in reasons.dropna().unique():
            given = (reasons == reason).to_numpy(dtype=bool, na_value=False)
            # A code with a direction says more, so it is written last.
            for line in sorted(self.lines_for(reason), key=lambda line: bool(line.direction)):
                true = is_true(rows[line.feature], line.direction, self.medians.get(line.feature))
                found[given & true] = line.code, line.wording
        return pd.DataFrame(found, columns=["code", "wording"], index=reasons.index, dtype="string")

    def without_a_code(self, reason: str, rows: pd.DataFrame) -> int:
        """Returns for how many of these rows no code of a reason is true."""
        return int(self.worded(pd.Series([reason] * len(rows)), rows)["code"].isna().sum())

    def added_to(self, reasons: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """Returns a reasoner's result with `code_1`, `wording_1` and so on after its columns."""
        places = [name.removeprefix("reason") for name in reasons if name.startswith("reason_")]
        more = (self.worded(reasons[f"reason{at}"], rows).add_suffix(at) for at in places)
        return pd.concat([reasons, *more], axis=1)

    def as_told(self, reasons: list[list[str]], rows: pd.DataFrame) -> list[list[str]]:
        """Returns each row's reasons as its code and wording, or by name where there is no code."""
        places = pd.DataFrame(reasons, dtype="string")
        for _, names in places.items() if self.codes else ():
            found = self.worded(names, rows)
            said = (found["code"] + " " + found["wording"].fillna("")).str.rstrip()
            places[names.name] = said.fillna(names)
        lines = places.to_numpy(dtype=object)
        return [line[: len(own)].tolist() for line, own in zip(lines, reasons, strict=True)]
