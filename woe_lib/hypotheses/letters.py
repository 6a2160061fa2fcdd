"""Reads the reasons that were issued to each row, and finds the faults in them."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.codes import Meaning, Vocabulary, is_true
from woe_lib.names import Matcher
from woe_lib.spec.hypotheses import ColumnsReference
from woe_lib.stats.selection import LEVEL

NEED_AN_EXPLAINER = ("not_adverse", "main_reason_missing", "differs")


class LetterFault(NamedTuple):
    """The positions of the `rows` whose letters have one fault, and the reason concerned."""

    fault: str
    reason: str | None
    rows: Ints


@dataclass(frozen=True, eq=False)
class Letters:
    """The letters of some rows.

    stated: (row, place), the position of each cell's meaning in `meanings`, or -1 for a blank.
    """

    stated: Ints
    meanings: list[Meaning]
    features: list[str]

    @classmethod
    def read(cls, cells: pd.DataFrame, vocabulary: Vocabulary) -> Self:
        """Reads a table that has a line for each row and a column for each place."""
        codes, distinct = pd.factorize(cells.to_numpy(dtype=object).ravel())
        meanings = [vocabulary.meaning(_text(cell)) for cell in distinct]
        blank = np.array([not each.text.removeprefix("'") for each in meanings] + [True])
        stated = np.where(blank[codes], -1, codes).reshape(cells.shape)
        return cls(stated, meanings, list(vocabulary.grouping.features))

    @property
    def blank(self) -> Bools:
        """Marks the rows that were given no reason."""
        return np.asarray((self.stated < 0).all(axis=1))

    @property
    def unreadable(self) -> Bools:
        """Marks the rows whose letters state something unknown."""
        unknown = np.array([not each.columns for each in self.meanings] + [False])
        return np.asarray(unknown[self.stated].any(axis=1))

    def told(self, row: int) -> list[str]:
        """Returns a row's reasons in the letter's own words and order."""
        return [self.meanings[at].text for at in self.stated[row] if at >= 0]

    def reference(self) -> Ints:
        """Returns the stated features as ranks (row, feature). A repeat keeps its first place."""
        positions = np.array([-1 if m.feature is None else m.feature for m in self.meanings] + [-1])
        issued = np.zeros((len(self.stated), len(self.features)), dtype=np.int64)
        sizes = np.zeros(len(issued), dtype=np.int64)
        for named in positions[self.stated].T:
            rows = np.flatnonzero((named >= 0) & (issued[np.arange(len(issued)), named] == 0))
            sizes[rows] += 1
            issued[rows, named[rows]] = sizes[rows]
        return issued

    def stating(self) -> Iterator[tuple[Meaning, Ints]]:
        """Yields each thing that is stated, with the positions of the rows that state it."""
        cells = pd.Series(self.stated.ravel())
        for at, places in cells.groupby(cells).indices.items():
            if (position := int(str(at))) >= 0:
                yield self.meanings[position], np.unique(np.asarray(places) // self.stated.shape[1])

    def prohibited(self, columns: Collection[str]) -> Iterator[LetterFault]:
        """Yields the letters that state a reason about any of these columns."""
        for meaning, rows in self.stating():
            if not set(columns).isdisjoint(meaning.columns):
                yield LetterFault("prohibited", meaning.text, rows)

    def plain_faults(
        self, values: pd.DataFrame, medians: Mapping[str, float], due: Bools
    ) -> Iterator[LetterFault]:
        """Yields the faults that need no explainer. `due` marks the rows that need a letter."""
        yield LetterFault("blank", None, np.flatnonzero(self.blank & due))
        for meaning, rows in self.stating():
            if not meaning.columns:
                yield LetterFault("unknown", meaning.text, rows)
            elif meaning.feature is not None and any(meaning.directions):
                own = values.iloc[rows]
                claims = zip(meaning.columns, meaning.directions, strict=True)
                true = [is_true(own[c], d, medians.get(c)) for c, d in claims if c in own]
                false = ~np.any(true, axis=0)
                absent = own.filter(items=meaning.columns).isna().all(axis=1).to_numpy()
                yield LetterFault("value_missing", meaning.text, rows[false & absent])
                yield LetterFault("wrong_direction", meaning.text, rows[false & ~absent])

    def faults_against(self, shares: Floats, matched: Bools, skip: Bools) -> Iterator[LetterFault]:
        """Yields the faults that an explainer's `shares` (row, feature) show.

        A letter `differs` if it is not `matched`, has neither other fault and is not in `skip`.
        """
        issued, found = self.reference() > 0, skip | self.blank
        for meaning, rows in self.stating():
            if meaning.columns:
                idle = rows if meaning.feature is None else rows[shares[rows, meaning.feature] == 0]
                found[idle] = True
                yield LetterFault("not_adverse", meaning.text, idle)
        lacking = (shares * issued).max(axis=1) < shares.max(axis=1) - LEVEL
        lacking &= ~self.blank & ~self.unreadable
        main = shares.argmax(axis=1)
        for feature in np.unique(main[lacking]):
            rows = np.flatnonzero(lacking & (main == feature))
            yield LetterFault("main_reason_missing", self.features[feature], rows)
        yield LetterFault("differs", None, np.flatnonzero(~matched & ~found & ~lacking))


def _text(cell: object) -> str:
    # A column of numbered features is read as floats once it has a blank.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def letter_cells(cells: pd.DataFrame, reference: ColumnsReference) -> pd.DataFrame:
    """Returns the columns that hold the issued reasons."""
    known, kind = Matcher(cells.columns), "a column of the audit data"
    return cells[[known.resolve(name, "reference.columns", kind) for name in reference.columns]]
