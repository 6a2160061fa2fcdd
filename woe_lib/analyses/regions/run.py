"""Finds where the reasons fail, among searched regions and the segments that the spec names."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from woe_lib.analyses.regions.findings import Condition, RegionSearch, WeakRegion
from woe_lib.analyses.regions.rules import CodedColumn, rule_of, segment_condition
from woe_lib.arrays import Bools
from woe_lib.audit.analysis import AnalysisResult, RunningAudit
from woe_lib.audit.cache.stage import CachedStage, Runner
from woe_lib.audit.data import Data
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.extract import ExtractedSets, files_of
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import findings_of
from woe_lib.stats.regions import (
    FEWEST_ROWS,
    MOST_REGIONS,
    SIGNIFICANCE,
    Box,
    Contrast,
    adjusted_p_values,
    candidate_regions,
)
from woe_lib.store.schemas import lines_of

_PREDICTION = "prediction"


class _Result(NamedTuple):
    """Holds one explainer's result under one hypothesis. Both arrays are (row,)."""

    explainer: str
    hypothesis: str
    applies: Bools
    short: Bools


class _Candidate(NamedTuple):
    result: _Result
    contrast: Contrast
    conditions: Callable[[], list[Condition]]
    segment: str | None = None


def run(runner: Runner, audit: RunningAudit) -> list[AnalysisResult]:
    """Searches every result for weak regions, in one stage."""
    spec, measured = audit.spec, audit.measured
    confidences = {name: each.confidence for name, each in measured.hypotheses.by_name.items()}
    stage = FindRegions(
        measured.data, measured.model, measured.extracted, confidences, spec.data.where, spec.seed
    )
    return [runner.run(stage, after=[measured.totals])]


@dataclass(frozen=True)
class FindRegions(CachedStage[AnalysisResult]):
    """Finds the regions and segments whose rows fall short more often than chance would explain.

    confidences: by hypothesis, the level of its intervals.
    where: the spec's `data.where`, which a rule to paste must keep.
    """

    name = "regions"
    title = "Looking for weak regions"
    label = "find regions"
    version = 2
    libraries = ("scipy",)

    data: Data
    model: CheckedModel | None
    extracted: list[ExtractedSets]
    confidences: dict[str, float]
    where: str | None
    seed: int

    def compute(self, folder: Path) -> None:
        if not (results := list(_mixed_results(self.extracted))):
            write_checks(folder, [])
            return
        columns = _columns(self.data, self.model)
        searched, named = [*_searched(results, columns, self.seed)], [*_named(results, self.data)]
        # The chance of any false report is shared between the two kinds.
        level = SIGNIFICANCE / 2 if searched and named else SIGNIFICANCE
        regions = [*self._confirm(searched, level), *self._confirm(named, level)]
        rows = max(int(result.applies.sum()) for result in results)
        write_checks(
            folder, [*regions, RegionSearch(rows, len(columns), bool(named), len(regions))]
        )

    def read(self, folder: Path) -> AnalysisResult:
        checks = read_checks(folder)
        lines = [_line(check) for check in checks if isinstance(check, WeakRegion)]
        return AnalysisResult(findings_of(checks), lines)

    def _confirm(self, tested: list[_Candidate], level: float) -> Iterator[WeakRegion]:
        """Yields the few most significant regions for each result and each segment column."""
        shown: Counter[tuple[str, str, str | None]] = Counter()
        for at, p_value in adjusted_p_values([each.contrast for each in tested], level).items():
            (explainer, hypothesis, *_), contrast, describe, segment = tested[at]
            shown[explainer, hypothesis, segment] += 1
            if shown[explainer, hypothesis, segment] <= MOST_REGIONS:
                conditions = describe()
                yield WeakRegion(
                    explainer=explainer,
                    hypothesis=hypothesis,
                    conditions=conditions,
                    rule=rule_of(conditions),
                    contrast=contrast,
                    p_value=p_value,
                    confidence=self.confidences[hypothesis],
                    segment=segment,
                    where=self.where,
                )


def _line(region: WeakRegion) -> dict[str, Any]:
    copied = ("explainer", "hypothesis", "rule", "p_value", "segment", "sentence")
    return {key: getattr(region, key) for key in copied} | {
        "row_count": region.contrast.rows,
        "short_share": region.contrast.share,
        "short_low": region.interval[0],
        "short_high": region.interval[1],
        "rest_share": region.contrast.rest_share,
    }


def _mixed_results(extracted: list[ExtractedSets]) -> Iterator[_Result]:
    """Yields the results in which some rows are supported and some are not."""
    names = ["explainer", "hypothesis"]
    lines = lines_of(files_of(extracted, "evidence"), [*names, "verdict"]).to_pandas()
    for (explainer, hypothesis), evidence in lines.groupby(names, sort=False):
        applies = (evidence["verdict"] != "not_applicable").to_numpy()
        short = applies & (evidence["verdict"] != "supported").to_numpy()
        if 0 < short.sum() < applies.sum():
            yield _Result(explainer, hypothesis, applies, short)


def _columns(data: Data, model: CheckedModel | None) -> list[CodedColumn]:
    """Returns the features that a rule can name, and the prediction."""
    about = data.summary()
    if about.unusual_rows is None:
        return []
    # DuckDB ignores the case of a name, and `prediction` hides a column that is called so.
    rows = data.frame("rows")
    uses = Counter(name.lower() for name in [*rows.columns, *[_PREDICTION] * bool(model)])
    columns = [
        CodedColumn.of(str(name), values, categorical=name in about.categorical)
        for name, values in rows.items()
        if uses[str(name).lower()] == 1
    ]
    if model:
        columns.append(
            CodedColumn.of(_PREDICTION, pd.Series(model.predictions()), categorical=False)
        )
    return columns


def _searched(
    results: list[_Result], columns: list[CodedColumn], seed: int
) -> Iterator[_Candidate]:
    def conditions(box: Box) -> list[Condition]:
        return [columns[at].condition(allowed) for at, allowed in box.items()]

    if not columns:
        return
    codes = np.column_stack([column.codes for column in columns])
    ordered = np.array([column.cuts is not None for column in columns])
    for result in results:
        if (rows := result.applies).sum() >= FEWEST_ROWS:
            for box, contrast in candidate_regions(codes[rows], ordered, result.short[rows], seed):
                yield _Candidate(result, contrast, partial(conditions, box))


def _named(results: list[_Result], data: Data) -> Iterator[_Candidate]:
    """Yields each value of each segment column.

    They were named in advance, so all rows test them. A single row is a person, and is left out.
    """
    segments = data.frame("segments")

    def conditions(name: str, inside: Any) -> list[Condition]:
        cells = pd.read_feather(data.file("cells"), columns=[name])[name]
        return [segment_condition(name, segments[name], cells, inside())]

    for name in map(str, segments):
        codes, values = pd.factorize(segments[name], use_na_sentinel=False)
        for result in results:
            rows, short = (
                np.bincount(codes[which], minlength=len(values)).tolist()
                for which in (result.applies, result.short)
            )
            total, fell = sum(rows), sum(short)
            for code, (count, own) in enumerate(zip(rows, short, strict=True)):
                if 1 < count < total:
                    described = partial(conditions, name, partial(np.equal, codes, code))
                    contrast = Contrast(count, own, total - count, fell - own)
                    yield _Candidate(result, contrast, described, name)
