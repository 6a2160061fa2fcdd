"""Finds which features trade places in a result, and tries a grouping before it is advised."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.extract import TRIED_ROWS, ExtractedSets, files_of
from woe_lib.audit.weighing import read_observed
from woe_lib.checks.result import RemedyHints
from woe_lib.hypotheses.block import forecast_block
from woe_lib.hypotheses.hypothesis import Hypothesis, resolve
from woe_lib.hypotheses.regrouping import (
    Figures,
    Pair,
    Regrouping,
    correlated_pairs,
    joined,
    swapped_pairs,
)
from woe_lib.hypotheses.summary import main_cause
from woe_lib.stats.verdicts import SUPPORTED
from woe_lib.store.schemas import lines_of

# The causes for which the runs have more to say.
HINTED_CAUSES = ("near_tie", "input", "model")

_Hints = dict[str, dict[str, RemedyHints]]


@dataclass(frozen=True)
class _Saved:
    hints: _Hints


@dataclass(frozen=True)
class FindHints(CachedStage[_Hints]):
    """Returns the hints for some results, by explainer and then by hypothesis.

    wanted: the explainer and the hypothesis of each result.
    groupable: false where some explainer's values cannot be summed.
    """

    name = "remedies"
    title = "Looking for remedies"
    label = "find remedies"
    libraries = ("scipy",)

    wanted: list[tuple[str, str]]
    totals: Totals
    extracted: list[ExtractedSets]
    hypotheses: Hypotheses
    data: Data
    groupable: bool

    def compute(self, folder: Path) -> None:
        hints: _Hints = {}
        for explainer, name in self.wanted:
            hints.setdefault(explainer, {})[name] = self._hints(explainer, name)
        write_summary(folder, _Saved(hints))

    def read(self, folder: Path) -> _Hints:
        return read_summary(folder, _Saved).hints

    def _hints(self, explainer: str, name: str) -> RemedyHints:
        summary, hypothesis = self.totals.summaries[explainer][name], self.hypotheses.by_name[name]
        cause, _ = main_cause(summary, hypothesis)
        if cause == "near_tie":
            tied = (
                [(summary.tied_features[0], summary.tied_features[1])]
                if summary.tied_features
                else []
            )
            return RemedyHints(regrouping=self._regrouping(explainer, hypothesis, tied))
        files = files_of(self.extracted, "evidence")
        lines = lines_of(files, ["swaps"], explainer=explainer, hypothesis=name, cause=cause)
        if not (pairs := swapped_pairs(lines["swaps"])) or cause == "input":
            return RemedyHints(pairs[0] if pairs else ())
        correlated = correlated_pairs(pairs, hypothesis.grouping, self.data.features("training"))
        return RemedyHints(pairs[0], self._regrouping(explainer, hypothesis, correlated))

    def _regrouping(
        self, explainer: str, hypothesis: Hypothesis, pairs: list[Pair]
    ) -> Regrouping | None:
        grouping = self.hypotheses.grouping
        if not self.groupable or hypothesis.grouping != grouping:
            return None
        groups = joined(pairs, grouping, [h.options for h in self.hypotheses.by_name.values()])
        own = grouping.groups()
        if not (new := {k: columns for k, columns in groups.items() if own.get(k) != columns}):
            return None
        if not hypothesis.about_variation:
            return Regrouping(groups=new)
        regrouped = resolve(hypothesis.options, grouping.columns, groups)
        tried = np.concatenate(list(self._tried(explainer, [hypothesis, regrouped])), axis=1)
        before, after = (Figures(*map(float, np.nanmean(each, axis=0))) for each in tried)
        if not after.agreement > before.agreement:
            return None
        return Regrouping(groups=new, rows=tried.shape[1], before=before, after=after)

    def _tried(self, explainer: str, hypotheses: list[Hypothesis]) -> Iterator[Any]:
        """Yields (hypothesis, row, 2) for the first rows: the agreement, and 1 if supported."""
        for each in self.extracted:
            if each.tiles:
                part = slice(each.part.start, min(each.part.stop, TRIED_ROWS))
                observed = read_observed(each.tiles, explainer, each.weighings[explainer], part)
                results = (forecast_block(observed, stated, factors=[1]) for stated in hypotheses)
                yield [np.c_[found.agreement, found.verdicts == SUPPORTED] for found in results]
