"""Where the reasons fail: the regions that a search finds, and the segments that the spec names."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from woe_lib.analyses.regions.findings import Condition, RegionSearch, WeakRegion
from woe_lib.analyses.regions.rules import Coded, rule_of, segment_condition
from woe_lib.arrays import Bools
from woe_lib.audit.analysis import Scrutiny, files_of, lines_of
from woe_lib.audit.cache.stage import Job, cache_name
from woe_lib.audit.data import Data
from woe_lib.audit.measurements import Measured
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.extract import Extracted
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import findings_of
from woe_lib.spec.audit import Spec
from woe_lib.stats.regions import (
    FEWEST_ROWS,
    MOST_REGIONS,
    SIGNIFICANCE,
    Box,
    Contrast,
    candidates,
    confirmed,
)

VERSION = 1
_PREDICTION = "prediction"


@dataclass(frozen=True)
class _Work:
    """`confidences` has each hypothesis's."""

    data: Data
    model: Examined | None
    extracted: list[Extracted]
    confidences: dict[str, float]
    where: str | None
    seed: int


class _Result(NamedTuple):
    """One explainer under one hypothesis. Both arrays are (row,)."""

    explainer: str
    hypothesis: str
    applies: Bools
    short: Bools


class _Candidate(NamedTuple):
    result: _Result
    contrast: Contrast
    conditions: Callable[[], list[Condition]]
    segment: str | None = None


def regions_job(spec: Spec, measured: Measured) -> Job[Scrutiny]:
    data, model, extracted = measured.data, measured.model, measured.extracted
    confidences = {name: each.confidence for name, each in measured.hypotheses.by_name.items()}
    work = _Work(data, model, extracted, confidences, spec.data.where, spec.seed)
    inputs = (data.folder.name, model and model.folder.name, extracted[0].series, spec.seed)
    name = cache_name("regions", VERSION, ["scipy"], inputs)
    return Job(name, "find regions", _find, (work,), _read)


def _read(folder: Path) -> Scrutiny:
    checks = read_checks(folder)
    lines = [_line(check) for check in checks if isinstance(check, WeakRegion)]
    return Scrutiny("regions", lines, findings_of(checks))


def _line(region: WeakRegion) -> dict[str, Any]:
    copied = ("explainer", "hypothesis", "rule", "p_value", "segment", "sentence")
    return {key: getattr(region, key) for key in copied} | {
        "row_count": region.contrast.rows,
        "short_share": region.contrast.share,
        "short_low": region.interval[0],
        "short_high": region.interval[1],
        "rest_share": region.contrast.rest_share,
    }


def _find(output: Path, work: _Work) -> None:
    if not (results := list(_mixed_results(work.extracted))):
        write_checks(output, [])
        return
    columns = _columns(work.data, work.model)
    searched, named = list(_searched(results, columns, work.seed)), list(_named(results, work.data))
    # The chance of any false report is shared between the two kinds.
    level = SIGNIFICANCE / 2 if searched and named else SIGNIFICANCE
    regions = [*_confirm(searched, level, work), *_confirm(named, level, work)]
    rows = max(int(result.applies.sum()) for result in results)
    write_checks(output, [*regions, RegionSearch(rows, len(columns), bool(named), len(regions))])


def _mixed_results(extracted: list[Extracted]) -> Iterator[_Result]:
    """Those with both supported rows and others."""
    names = ["explainer", "hypothesis"]
    lines = lines_of(files_of(extracted, "evidence"), [*names, "verdict"]).to_pandas()
    for (explainer, hypothesis), evidence in lines.groupby(names, sort=False):
        applies = (evidence["verdict"] != "not_applicable").to_numpy()
        short = applies & (evidence["verdict"] != "supported").to_numpy()
        if 0 < short.sum() < applies.sum():
            yield _Result(explainer, hypothesis, applies, short)


def _columns(data: Data, model: Examined | None) -> list[Coded]:
    """The features that a rule can name, and the prediction."""
    about = data.summary()
    if about.unusual_rows is None:
        return []
    # DuckDB ignores the case of a name, and `prediction` hides a column that is called so.
    uses = Counter(name.lower() for name in [*about.features, *[_PREDICTION] * bool(model)])
    columns = [
        Coded.of(str(name), values, categorical=name in about.categorical)
        for name, values in data.frame("rows").items()
        if uses[str(name).lower()] == 1
    ]
    if model:
        columns.append(Coded.of(_PREDICTION, pd.Series(model.predictions()), categorical=False))
    return columns


def _searched(results: list[_Result], columns: list[Coded], seed: int) -> Iterator[_Candidate]:
    def conditions(box: Box) -> list[Condition]:
        return [columns[at].condition(allowed) for at, allowed in box.items()]

    if not columns:
        return
    codes = np.column_stack([column.codes for column in columns])
    ordered = np.array([column.cuts is not None for column in columns])
    for result in results:
        if (rows := result.applies).sum() >= FEWEST_ROWS:
            for box, contrast in candidates(codes[rows], ordered, result.short[rows], seed):
                yield _Candidate(result, contrast, partial(conditions, box))


def _named(results: list[_Result], data: Data) -> Iterator[_Candidate]:
    """Each value of each segment column. They were named in advance, so all rows test them."""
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
                if 0 < count < total:
                    described = partial(conditions, name, partial(np.equal, codes, code))
                    contrast = Contrast(count, own, total - count, fell - own)
                    yield _Candidate(result, contrast, described, name)


def _confirm(tested: list[_Candidate], level: float, work: _Work) -> Iterator[WeakRegion]:
    """The clearest few for each result, and for each segment column."""
    shown: Counter[tuple[str, str, str | None]] = Counter()
    for at, p_value in confirmed([each.contrast for each in tested], level).items():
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
                confidence=work.confidences[hypothesis],
                segment=segment,
                where=work.where,
            )
