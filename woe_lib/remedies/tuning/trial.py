"""A spec with some lines changed, and what the audit makes of it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self

import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.audit.measurements import Measured
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.checks.result import Setting
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.summary import Summary, main_cause
from woe_lib.spec.audit import Spec
from woe_lib.spec.edits import Edit, merged
from woe_lib.store.schemas import read_table

Key = tuple[str, str]
"""An explainer and a hypothesis."""
Kind = Literal["budget", "exact", "method", "grouping", "cut"]
"""exact: the explainer's own exact form. method: an exact form of another."""


@dataclass(frozen=True)
class Option:
    """Some edits to today's spec. With none, it is today's."""

    label: str = "today"
    edits: tuple[Edit, ...] = ()
    kinds: frozenset[Kind] = frozenset()

    def then(self, label: str, kind: Kind, edits: Iterable[Edit]) -> "Option":
        whole = f"{self.label}, {label}" if self.edits else label
        return Option(whole, tuple(merged([*self.edits, *edits])), self.kinds | {kind})


@dataclass(frozen=True)
class Result:
    """One explainer under one hypothesis that counts.

    `forecast` has, by multiple of the budget, the mean agreement and the share of rows supported.
    """

    summary: Summary
    hypothesis: Hypothesis
    setting: Setting
    forecast: dict[float, tuple[float, float]]

    @property
    def short(self) -> bool:
        return self.summary.status in ("warn", "fail")

    @property
    def cause(self) -> str:
        return main_cause(self.summary, self.hypothesis)[0]

    @property
    def by_construction(self) -> bool:
        return self.hypothesis.kind == "mean" and self.summary.deterministic == self.summary.rows

    @property
    def most_supported(self) -> int:
        """The rows that the largest budget could support. None mends what a `vary` causes."""
        mended = ["sampling_noise", "background"]
        if getattr(self.setting.options, "resample_background", False):
            # Such a tie is only too close to call at this size of background.
            mended.append("near_tie")
        return self.summary.verdicts["supported"] + sum(self.summary.causes[c] for c in mended)

    def forecast_at(self, factor: float) -> tuple[float, float] | None:
        """The forecast is of more samples alone, so a resampled background has none."""
        resampled = getattr(self.setting.options, "resample_background", False)
        return None if resampled else self.forecast.get(factor)

    def within_reach(self, factor: float) -> bool:
        """Whether `factor` times the budget could bring a pass."""
        forecast = self.forecast_at(factor)
        supported = forecast[1] if forecast else self.most_supported / self.summary.rows
        return bool(round(1 - supported, 9) <= self.hypothesis.tolerance)


@dataclass(frozen=True, eq=False)
class Trial:
    """`reweighed` if it was weighed on runs that were made for another option."""

    option: Option
    spec: Spec
    measured: Measured
    results: dict[Key, Result]
    reweighed: bool

    @classmethod
    def of(
        cls, option: Option, spec: Spec, found: tuple[Measured, Totals], base: Self | None = None
    ) -> Self:
        """Results that were not weighed again are those of `base`."""
        measured, totals = found
        lines = read_table(totals.folder / "forecast.parquet").to_pylist()
        results = {
            (explainer, name): Result(
                summary,
                measured.hypotheses.by_name[name],
                totals.settings[explainer][name],
                {
                    line["factor"]: (line["agreement"], line["supported_share"])
                    for line in lines
                    if (line["explainer"], line["hypothesis"]) == (explainer, name)
                },
            )
            for explainer, summaries in totals.summaries.items()
            for name, summary in summaries.items()
            if measured.hypotheses.by_name[name].gate
        }
        return cls(option, spec, measured, (base.results if base else {}) | results, bool(base))

    def short(self, keys: Iterable[Key]) -> list[Result]:
        return [self.results[key] for key in keys if self.results[key].short]

    def passes(self, keys: Iterable[Key]) -> bool:
        """None falls short, and one at least was tested."""
        statuses = {self.results[key].summary.status for key in keys}
        return statuses - {"skipped"} == {"pass"}

    def supported(self, keys: Iterable[Key]) -> float:
        """The least share of rows that is supported in any of these results."""
        summaries = (self.results[key].summary for key in keys)
        return min((1 - each.short / each.rows for each in summaries if each.rows), default=0)

    def same_reasons(self, today: "Trial", key: Key) -> float | None:
        """How often a run gives a row the reasons that it usually gets today, in the first rows.

        A new group stands for its members.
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
