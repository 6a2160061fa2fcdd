"""Encodes columns for the region search, and turns regions into rules for `data.where`."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import duckdb
import numpy as np
import pandas as pd

from woe_lib.analyses.regions.findings import Condition
from woe_lib.arrays import Bools, Ints
from woe_lib.stats.regions import GAP, cuts_of

_CUT_FROM_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class CodedColumn:
    """Holds one column as the small integer codes that the region search splits on.

    A number's code is the count of `cuts` at or below it. A category's code is its position in
    `levels`, and all rarer categories share the next code.
    """

    name: str
    codes: Ints
    cuts: list[float] | None
    levels: list[Any]

    @classmethod
    def of(cls, name: str, values: pd.Series, *, categorical: bool) -> Self:
        """Encodes a column, by bins for numbers and by frequency for categories."""
        cuts, levels = None, list[Any]()
        if categorical or values.dtype.kind not in "iuf" or _two_valued(values):
            codes, levels = _commonest(values)
        else:
            # DuckDB compares a single-precision column in that precision.
            single = values.dtype.kind == "f" and values.dtype.itemsize == 4
            numbers = values.to_numpy(np.float32 if single else np.float64, na_value=np.nan)
            found = cuts_of(numbers[:: -(-len(numbers) // _CUT_FROM_ROWS)])
            codes = np.searchsorted(found.astype(numbers.dtype), numbers, side="right")
            cuts = found.tolist()
        return cls(name, np.where(values.isna(), GAP, codes).astype(np.uint8), cuts, levels)

    def condition(self, allowed: Bools) -> Condition:
        """Returns the condition that describes the values whose codes are `allowed`."""
        gaps = bool(allowed[GAP])
        if self.cuts is None:
            others, own = bool(allowed[len(self.levels)]), allowed[: len(self.levels)]
            # Where no rarer level was met, the shorter of the two lists says the same.
            if not (self.codes == len(self.levels)).any():
                others = bool(own.sum() > (~own).sum())
            levels = [level for level, kept in zip(self.levels, own, strict=True) if kept != others]
            return Condition(self.name, levels=levels, others=others, gaps=gaps)
        if not len(bins := np.flatnonzero(allowed[: len(self.cuts) + 1])):
            return Condition(self.name, gaps=gaps)
        ends = [None, *self.cuts, None]
        low, high = ends[bins[0]], ends[bins[-1] + 1]
        return Condition(self.name, low, high, others=low is None and high is None, gaps=gaps)


def segment_condition(name: str, labels: pd.Series, cells: pd.Series, inside: Bools) -> Condition:
    """Returns the condition for the rows `inside`, which share one of a segment's `labels`.

    `cells` has the segment column's own values.
    """
    label = labels[inside].iloc[0]
    if pd.isna(label):
        return Condition(name, gaps=True)
    if (cells[inside] == label).all():
        # DuckDB reads a quoted value as the column's own type.
        return Condition(name, levels=[label])
    numbers = cells.astype(float)
    own = numbers[inside]
    above = numbers[numbers > own.max()]
    low = float(own.min()) if (numbers < own.min()).any() else None
    high = float(above.min()) if len(above) else None
    return Condition(name, low, high, others=low is None and high is None)


def rule_of(conditions: Iterable[Condition]) -> str:
    """Returns the conditions as one SQL expression, which can be pasted as `data.where`."""
    rule = " and ".join(map(_sql, conditions))
    # YAML would take a leading quote for the start of a string.
    return f"({rule})" if rule.startswith('"') else rule


def _two_valued(values: pd.Series) -> bool:
    return bool(values.dropna().isin([0, 1]).all())


def _commonest(values: pd.Series) -> tuple[Ints, list[Any]]:
    found, distinct = pd.factorize(values)
    kept = np.argsort(-np.bincount(found[found >= 0]), kind="stable")[: GAP - 1]
    # The last place is for the gaps' -1.
    codes = np.full(len(distinct) + 1, len(kept))
    codes[kept] = np.arange(len(kept))
    return codes[found], [_plain(level) for level in distinct.take(kept).tolist()]


def _plain(level: Any) -> Any:
    if isinstance(level, float) and level.is_integer():
        return int(level)
    finite = isinstance(level, int) or (isinstance(level, float) and math.isfinite(level))
    return level if finite else str(level)


def _sql(condition: Condition) -> str:
    name, levels = _identifier(condition.column), ", ".join(map(_literal, condition.levels))
    ends = {">=": condition.low, "<": condition.high}
    tests = [f"{name} {sign} {_literal(end)}" for sign, end in ends.items() if end is not None]
    if len(condition.levels) == 1:
        tests.append(f"{name} {'<>' if condition.others else '='} {levels}")
    elif levels:
        tests.append(f"{name} {'not ' if condition.others else ''}in ({levels})")
    if not tests:
        return f"{name} is {'not ' if condition.others else ''}null"
    values = " and ".join(tests)
    return f"({values} or {name} is null)" if condition.gaps else values


def _literal(value: float | str) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    text = repr(value).lower().removesuffix(".0")
    # Unquoted, a long number would be read as a decimal, and rounded on its way to a float.
    return f"'{text}'" if isinstance(value, float) and not _short(text) else text


def _short(number: str) -> bool:
    return number.lstrip("-").isdigit() or bool(re.fullmatch(r"-?[\d.]{1,8}", number))


def _identifier(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _keywords():
        return name
    return '"' + name.replace('"', '""') + '"'


@cache
def _keywords() -> set[str]:
    query = "select keyword_name from duckdb_keywords() where keyword_category != 'unreserved'"
    with duckdb.connect() as connection:
        return {word for (word,) in connection.execute(query).fetchall()}
