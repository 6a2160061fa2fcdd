"""Defines an option, which is a set of edits to a spec, and a trial, which is its results."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.audit.measurements import Measurements
from woe_lib.checks.result import HypothesisResult
from woe_lib.remedies.remedy import Remedy
from woe_lib.spec.audit import Spec
from woe_lib.spec.edits import Edit, merged
from woe_lib.store.schemas import read_table

Key = tuple[str, str]
"""The names of an explainer and of a hypothesis."""


@dataclass(frozen=True)
class Option:
    """Some edits to today's spec, and the remedies that they apply. With none, it is today's.

    An option that gives people fewer reasons is `only_shown`: tune never chooses it.
    """

    label: str = "today"
    edits: tuple[Edit, ...] = ()
    remedies: tuple[Remedy, ...] = ()
    only_shown: bool = False

    def then(self, label: str, remedy: Remedy, edits: Iterable[Edit]) -> "Option":
        """Returns this option with one more remedy."""
        whole = f"{self.label}, {label}" if self.edits else label
        return Option(
            whole, tuple(merged([*self.edits, *edits])), (*self.remedies, remedy), self.only_shown
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """An option, and its results that count.

    `reweighed` is true if it was weighed on runs that were made for another option.
    """

    option: Option
    spec: Spec
    measured: Measurements
    results: dict[Key, HypothesisResult]
    reweighed: bool

    def short(self, keys: Iterable[Key]) -> list[HypothesisResult]:
        """Returns the results among `keys` that fall short."""
        return [self.results[key] for key in keys if self.results[key].short]

    def passes(self, keys: Iterable[Key]) -> bool:
        """Returns whether at least one of these results was tested, and all that were pass."""
        statuses = {self.results[key].summary.status for key in keys}
        return statuses - {"skipped"} == {"pass"}

    def supported(self, keys: Iterable[Key]) -> float:
        """Returns the lowest share of supported rows among these results."""
        summaries = (self.results[key].summary for key in keys)
        return min((1 - each.short / each.rows for each in summaries if each.rows), default=0)

    def same_reasons(self, today: "Trial", key: Key) -> float | None:
        """Returns how often a run gives a row today's usual reasons, or None if not known.

        Only the first range of rows is read. A new group counts as equal to any of its members.
        """
        if key[1] not in self.measured.hypotheses.by_name:
            return None
        old, new = (each.results[key].hypothesis.grouping for each in (today, self))
        places = new.positions()
        renamed = {
            name: new.features[places[old.columns[members[0]]]]
            for name, members in zip(old.features, old.members, strict=True)
        }
        evidence = today._lines("evidence", key, "mean_set")
        usual = {row: {renamed[name] for name in names} for row, names in evidence}
        runs, equal = Counter[str](), Counter[str]()
        for row, names in self._lines("selections", key, "features"):
            if row in usual:
                runs[row] += 1
                equal[row] += set(names) == usual[row]
        return fmean(equal[row] / runs[row] for row in runs) if runs else None

    def _lines(self, table: str, key: Key, column: str) -> Iterable[tuple[str, list[str]]]:
        file = self.measured.extracted[0].folder / f"{table}.parquet"
        own = (pc.field("explainer") == key[0]) & (pc.field("hypothesis") == key[1])
        lines: pa.Table = read_table(file, ["explainer", "hypothesis", "row_id", column])
        lines = lines.filter(own)
        return zip(lines["row_id"].to_pylist(), lines[column].to_pylist(), strict=True)
