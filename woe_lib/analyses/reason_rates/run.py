"""Counts the reasons by segment, and tries each reason as a proxy for the prohibited columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from woe_lib.analyses.reason_rates.findings import Proxies, Proxy
from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import CachedStage, Runner
from woe_lib.audit.data import Data, WholeTable
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.census import BatchChecked
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.extract import ExtractedSets, files_of
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check, findings_of
from woe_lib.checks.codes import UncodedReasons
from woe_lib.explainers.approved import approved_medians
from woe_lib.hypotheses.codes import Codebook
from woe_lib.stats.drift import holm
from woe_lib.stats.rates import (
    LEAST_DIFFERENCE,
    LEAST_STRENGTH,
    SIGNIFICANCE,
    compare_rates,
    revealed,
)
from woe_lib.store.schemas import lines_of, read_table, write_lines

_PROXY_ROWS = 20_000
_BINS, _MOST_CATEGORIES = 10, 30


def run(runner: Runner, audit: RunningAudit) -> list[AnalysisResult]:
    """Runs where the spec has segments, prohibited columns or reason codes."""
    measured, spec = audit.measured, audit.spec
    prohibited = sorted(
        {name for each in measured.hypotheses.by_name.values() for name in each.prohibited}
    )
    if not (prohibited or spec.data.segments or spec.data.reasons):
        return []
    # Varied twins give the same people the same reasons, and a challenger gives nobody any.
    own = [
        name
        for name, each in spec.explainers.items()
        if not each.model and measured.hypotheses.of(name)
    ]
    plain = [name for name in own if not spec.explainers[name].vary] or own[:1]
    places = {name: [*spec.explainers].index(name) for name in plain}
    given = (measured.hypotheses, measured.extracted, measured.whole.batches)
    stage = CountReasons(
        measured.data, audit.inputs.table, places, *given, prohibited, measured.model, spec.output
    )
    return [runner.run(stage, after=[measured.totals])] if plain else []


class _Given(NamedTuple):
    """The reasons (row, feature) of some rows, their segments, and a reader of their features."""

    reasons: Bools
    segments: pd.DataFrame
    rows: Callable[[], pd.DataFrame]


@dataclass(frozen=True)
class CountReasons(CachedStage[AnalysisResult]):
    """Uses every row's reasons where an explainer gave them, and otherwise the sample's.

    explainers: each one's position in the spec.
    """

    name = "rates"
    title = "Counting who gets which reason"
    libraries = ("scipy",)

    data: Data
    table: WholeTable | None
    explainers: dict[str, int]
    hypotheses: Hypotheses
    extracted: list[ExtractedSets]
    batches: list[BatchChecked]
    prohibited: list[str]
    model: CheckedModel | None
    output: Any

    def compute(self, folder: Path) -> None:
        given = {name: self._given(name) for name in self.explainers}
        found = [
            lines.assign(explainer=name)
            for name, own in given.items()
            for lines in self._rates(own)
        ]
        if found:
            rates = pd.concat(found, ignore_index=True)
            rates["p_value"] = holm(rates["p_value"].to_numpy())
            large = (rates["rate"] - rates["rest_rate"]).abs() >= LEAST_DIFFERENCE
            found = [rates.assign(differs=large & (rates["p_value"] < SIGNIFICANCE))]
        lines = [line for each in found for line in each.to_dict("records")]
        write_lines(folder / "rates.parquet", "reason_rates", lines)
        reasons = (first := next(iter(given.values()))).reasons
        counts = dict(
            zip(self.hypotheses.grouping.features, reasons.sum(axis=0).tolist(), strict=True)
        )
        proxies = self._proxies({name: n for name, n in counts.items() if n}, len(reasons))
        write_checks(folder, [*self._uncoded(first), *proxies])

    def read(self, folder: Path) -> AnalysisResult:
        lines = read_table(folder / "rates.parquet").to_pylist()
        return AnalysisResult(findings_of(read_checks(folder)), lines)

    def _given(self, explainer: str) -> _Given:
        segments, grouping = self.data.frame("segments"), self.hypotheses.grouping
        parts = [batch.reasons(self.explainers[explainer]) for batch in self.batches]
        if (table := self.table) and (whole := [part for part in parts if part is not None]):
            meets = self.table.frame("ids")["meets"].to_numpy()
            cells = self.table.frame("segments")[meets] if len(segments.columns) else segments
            return _Given(np.concatenate(whole)[meets], cells, lambda: table.features()[meets])
        name = next(iter(self.hypotheses.of(explainer)))
        files = files_of(self.extracted, "evidence")
        named = lines_of(files, ["mean_set"], explainer=explainer, hypothesis=name)["mean_set"]
        places, reasons = grouping.positions(), np.zeros((len(named), len(grouping.features)), bool)
        for row, own in enumerate(named.to_pylist()):
            reasons[row, [places[each] for each in own]] = True
        return _Given(reasons, segments, lambda: self.data.features("rows"))

    def _rates(self, given: _Given) -> Iterator[pd.DataFrame]:
        used = given.reasons.any(axis=0)
        names = np.array(self.hypotheses.grouping.features)[used]
        for segment, labels in given.segments.items() if used.any() else ():
            groups, values = pd.factorize(labels, use_na_sentinel=False)
            if len(values) > 1:
                rates = compare_rates(groups, given.reasons[:, used])
                pairs = {
                    "value": np.repeat(values, len(names)),
                    "reason": np.tile(names, len(values)),
                }
                figures = {key: each.ravel() for key, each in rates._asdict().items()}
                yield pd.DataFrame(pairs | figures).assign(segment=segment)

    def _uncoded(self, given: _Given) -> Iterator[Check]:
        if codes := self.data.summary().codes:
            grouping, rows = self.hypotheses.grouping, given.rows()
            medians = (
                approved_medians(self.model.on_data.open().problem, self.output)
                if self.model
                else {}
            )
            book = Codebook(codes, grouping.groups(), medians)
            by_reason = zip(grouping.features, given.reasons.T, strict=True)
            counts = {name: book.without_a_code(name, rows[own]) for name, own in by_reason}
            yield UncodedReasons({name: n for name, n in counts.items() if n}, len(rows))

    def _proxies(self, counts: dict[str, int], rows: int) -> Iterator[Check]:
        groups = self.hypotheses.grouping.groups()
        columns = {name: groups.get(name, [name]) for name in counts}
        if self.table is None or not self.prohibited:
            return
        some = slice(None, None, -(-len(self.table) // _PROXY_ROWS))
        features = self.table.features(some)
        known = self.table.frame("cells", some) if self.table.has("cells") else features[[]]
        known = pd.concat([known.drop(columns=features.columns, errors="ignore"), features], axis=1)
        tried = [
            (Proxy(column, target, strength, counts[name]), p_value)
            for target in self.prohibited
            if target in known
            for name in counts
            for column in columns[name]
            if column not in self.prohibited
            for strength, p_value in [how_well_it_reveals(features[column], known[target])]
        ]
        adjusted = holm(np.array([p_value for _, p_value in tried]))
        found = [
            each
            for (each, _), p in zip(tried, adjusted, strict=True)
            if p < SIGNIFICANCE and each.strength >= LEAST_STRENGTH
        ]
        yield Proxies(sorted(found, key=lambda each: -each.strength), len(tried), rows)


def how_well_it_reveals(feature: pd.Series, column: pd.Series) -> tuple[float, float]:
    """Returns the share of a column's variance that a feature explains on held-out rows, and p."""
    known = column.notna().to_numpy()
    if not known.any():
        return 0.0, 1.0
    fitting = np.random.default_rng(0).random(known.sum()) < 0.5
    return revealed(_bins(feature[known]), _as_numbers(column[known]), fitting)


def _bins(values: pd.Series) -> Ints:
    if values.dtype.kind in "iuf" and values.nunique() > _MOST_CATEGORIES:
        values = pd.qcut(values.rank(), _BINS, labels=False, duplicates="drop")
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0], dtype=np.int64)


def _as_numbers(values: pd.Series) -> Floats:
    """Returns the ranks of a quantity, or a column for each of the commonest categories."""
    numbers = pd.to_numeric(values.astype(object), errors="coerce")
    if numbers.notna().all() and numbers.nunique() > _BINS:
        return np.asarray(numbers.rank())[:, None]
    commonest = values.value_counts().index[:_MOST_CATEGORIES]
    return np.column_stack([(values == each).to_numpy(dtype=float) for each in commonest])
