"""Aggregates the rows into verdicts with intervals, segments, and the measures beside WoE."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats
from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages import result_lines
from woe_lib.audit.stages.extract import ExtractedSets, files_of
from woe_lib.checks.explainers import UnusedReasons
from woe_lib.hypotheses.census import Census
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.summary import SUMMARY_COLUMNS, Summary, summarise, with_census
from woe_lib.stats.disagreement import MEASURES
from woe_lib.stats.looks import RUN_LOOKS
from woe_lib.stats.stability import dispersion, stability_scores
from woe_lib.store.schemas import Line, lines_of, matrix_of, write_lines, write_tables

_LINE_TABLES = (
    "verdicts",
    "segments",
    "reasons",
    "forecast",
    "dispersion",
    "feature_stability",
    "disagreement",
)
TABLES = (*_LINE_TABLES, "audited_rows")


@dataclass(frozen=True)
class _Facts:
    """The part of `Totals` that is cached as JSON."""

    summaries: dict[str, dict[str, Summary]]

    unused: dict[str, UnusedReasons]


@dataclass(frozen=True)
class Totals:
    """Each result, added up over the rows.

    folder: has a file for each of `TABLES`.
    summaries: by explainer, and then by hypothesis.
    unused: by explainer, the check on reasons that the model never uses.
    """

    folder: Path
    summaries: dict[str, dict[str, Summary]]
    unused: dict[str, UnusedReasons]

    @property
    def cache_key(self) -> str:
        return self.folder.name


@dataclass(frozen=True)
class Aggregate(CachedStage[Totals]):
    """Sums the ranges of rows into totals.

    `unused_features` has, by explainer, the features that its model never uses.
    """

    name = "aggregate"
    title = "Aggregating"
    label = "aggregate WoE"
    version = 2
    libraries = ("scipy",)

    extracted: list[ExtractedSets]
    hypotheses: Hypotheses
    data: Data
    unused_features: dict[str, list[str] | None]
    censuses: dict[tuple[str, str], Census]

    def compute(self, folder: Path) -> None:
        extracted, hypotheses, data = self.extracted, self.hypotheses, self.data
        weighings, drawn = extracted[0].weighings, hypotheses.sample_of(data)
        tables: dict[str, list[Line]] = defaultdict(list)
        facts = _Facts({e: {} for e in weighings}, {})
        grouping, segments = hypotheses.grouping, data.frame("segments")
        evidence_files = files_of(extracted, "evidence")
        for e, (explainer, weighing) in enumerate(weighings.items()):
            sample = replace(drawn, first_runs=RUN_LOOKS[0] if weighing.sequential else None)
            ever_selected = np.zeros((1, len(grouping.features)), dtype=bool)
            for h, (name, hypothesis) in enumerate(hypotheses.of(explainer).items()):
                names = {"explainer": explainer, "hypothesis": name}
                read = partial(lines_of, evidence_files, explainer=explainer, hypothesis=name)
                evidence, matched = read(SUMMARY_COLUMNS), _matched(extracted, e, h)
                frequency = _joined(extracted, "frequency", e, h)
                grouped = (
                    frequency if hypothesis.grouping == grouping else grouping.apply(frequency)
                )
                ever_selected = ever_selected | (grouped > 0)
                summary = summarise(evidence, matched, hypothesis, sample)
                if census := self.censuses.get((explainer, name)):
                    summary = with_census(summary, census, hypothesis)
                facts.summaries[explainer][name] = summary
                forecast: list[Line] = []
                if weighing.forecast and weighing.samples and name not in weighing.untested:
                    by_row = _joined(extracted, "forecast", e, h)
                    forecast += result_lines.forecast(by_row, weighing.samples, summary, hypothesis)
                lines = {
                    "verdicts": [result_lines.terms(hypothesis) | result_lines.counts(summary)],
                    "segments": result_lines.by_segment(
                        segments, evidence, matched, hypothesis, sample
                    ),
                    "reasons": result_lines.by_feature(
                        hypothesis.features, frequency=frequency.mean(axis=0)
                    ),
                    "forecast": forecast,
                }
                for table, found in lines.items():
                    tables[table] += [names | line for line in found]

            shares = explainer_shares(files_of(extracted, "shares"), explainer)
            spread = result_lines.by_feature(
                grouping.features, share=shares.mean(0), dispersion=dispersion(shares)
            )
            tables["dispersion"] += [{"explainer": explainer} | line for line in spread]
            tables["feature_stability"].append({"explainer": explainer, **stability_scores(shares)})
            selecting = _rows_selecting(
                self.unused_features.get(explainer), grouping, ever_selected
            )
            facts.unused[explainer] = UnusedReasons(selecting, len(shares))

        tables["disagreement"] = list(
            _disagreement(extracted, list(weighings), hypotheses.compared_reasons)
        )
        for name in _LINE_TABLES:
            write_lines(folder / f"{name}.parquet", name, tables[name])
        write_tables(
            folder / "audited_rows.parquet",
            "audited_rows",
            [result_lines.audited_rows(data, segments)],
        )
        write_summary(folder, facts)

    def read(self, folder: Path) -> Totals:
        facts = read_summary(folder, _Facts)
        return Totals(folder, facts.summaries, facts.unused)


def explainer_shares(files: list[Path], explainer: str) -> Floats:
    """Returns an explainer's attribution shares as (row, feature), from `shares` files."""
    return np.asarray(matrix_of(lines_of(files, ["shares"], explainer=explainer)["shares"]))


def _joined(extracted: list[ExtractedSets], *name: str | int) -> Any:
    """Returns one named array, concatenated over all the ranges of rows."""
    return np.concatenate([each.array(*name) for each in extracted])


def _matched(extracted: list[ExtractedSets], explainer: int, hypothesis: int) -> Bools:
    """Returns which runs matched, as (row, run). It is false past a row's own number of runs."""
    parts = [each.array("matched", explainer, hypothesis) for each in extracted]
    most = max(part.shape[1] for part in parts)
    return np.concatenate([np.pad(part, [(0, 0), (0, most - part.shape[1])]) for part in parts])


def _rows_selecting(
    unused: list[str] | None, grouping: Grouping, selected: Bools
) -> dict[str, int] | None:
    """Returns how many rows selected each feature that is made only of unused columns."""
    if unused is None:
        return None
    idle = set(unused)
    return {
        feature: int(selected[:, at].sum())
        for at, (feature, members) in enumerate(
            zip(grouping.features, grouping.members, strict=True)
        )
        if idle.issuperset(grouping.columns[member] for member in members)
    }


def _disagreement(
    extracted: list[ExtractedSets], explainers: list[str], top_k: int
) -> Iterator[Line]:
    for (a, first), (b, second) in combinations_with_replacement(enumerate(explainers), 2):
        means = pd.DataFrame(_joined(extracted, "disagreement", a, b), columns=MEASURES).mean()
        yield {"explainer": first, "other": second, "top_k": top_k, **means.to_dict()}
