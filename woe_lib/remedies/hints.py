"""Finding what a result's advice may offer, and trying a grouping before it is offered."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib import limits
from woe_lib.audit.data import Data, DataSummary
from woe_lib.audit.hypotheses import Hypotheses
from woe_lib.audit.stages.extract import TRIED_ROWS, Extracted
from woe_lib.audit.stages.plan import Planned
from woe_lib.audit.weighing import Weighing, read_observed
from woe_lib.checks.result import Setting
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
from woe_lib.hypotheses.summary import Summary, main_cause
from woe_lib.spec.explainers import KernelShapOptions, LimeOptions
from woe_lib.stats.selection import ROUNDING
from woe_lib.stats.verdicts import SUPPORTED

_USUAL_VARY: dict[str | None, dict[str, Any]] = {
    "input": {"input": 0.02},
    "model": {"model": "bootstrap"},
}


@dataclass(frozen=True)
class Leads:
    """What the runs suggest, for a result that falls short. The fields are those of `Setting`."""

    swapped: tuple[str, ...] = ()
    regrouping: Regrouping | None = None
    passing_samples: int | None = None


@dataclass(frozen=True)
class Adviser:
    """`groupable` is false where some explainer's values cannot be summed."""

    extracted: list[Extracted]
    hypotheses: Hypotheses
    data: Data
    groupable: bool

    def leads(
        self,
        explainer: str,
        hypothesis: Hypothesis,
        summary: Summary,
        evidence: Callable[[list[str]], pa.Table],
        forecast: list[dict[str, Any]],
    ) -> Leads:
        """`evidence` reads some columns of this result's lines. `forecast` has its lines there."""
        if summary.status not in ("warn", "fail"):
            return Leads()
        cause, _ = main_cause(summary, hypothesis)
        if cause == "sampling_noise":
            enough = 1 - hypothesis.tolerance - ROUNDING
            passing = (f for f in forecast if f["factor"] > 1 and f["supported_share"] >= enough)
            return Leads(passing_samples=next((line["samples"] for line in passing), None))
        if cause == "near_tie" and summary.tied_features:
            first, second = summary.tied_features
            return Leads(regrouping=self._regrouping(explainer, hypothesis, [(first, second)]))
        if cause not in ("input", "model"):
            return Leads()
        lines = evidence(["cause", "swaps"]).filter(pc.field("cause") == cause)
        if not (pairs := swapped_pairs(lines["swaps"])) or cause == "input":
            return Leads(pairs[0] if pairs else ())
        correlated = correlated_pairs(pairs, hypothesis.grouping, self.data.frame("training"))
        return Leads(pairs[0], self._regrouping(explainer, hypothesis, correlated))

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
        """For each leading range, (hypothesis, row, 2): its agreement, and 1 if it is supported."""
        for each in self.extracted:
            if each.tiles:
                part = slice(each.part.start, min(each.part.stop, TRIED_ROWS))
                observed = read_observed(each.tiles, explainer, each.weighings[explainer], part)
                results = (forecast_block(observed, stated, factors=[1]) for stated in hypotheses)
                yield [np.c_[found.agreement, found.verdicts == SUPPORTED] for found in results]


def setting_of(
    explainer: Planned,
    hypothesis: str,
    weighing: Weighing,
    leads: Leads,
    planned: list[Planned],
    hypotheses: Hypotheses,
    data: DataSummary,
) -> Setting:
    options, model = explainer.options, explainer.model and explainer.model.summary
    from_files = explainer.method is None or bool(options.vary and options.vary.files)
    twins = {
        other.name: other.options
        for other in planned
        if other is not explainer
        and other.options.model_copy(update={"vary": options.vary}) == options
    }
    varied = (name for name, own in twins.items() if own.vary and not options.vary)
    return Setting(
        explainer=explainer.name,
        hypothesis=hypothesis,
        options=options,
        untested=weighing.untested.get(hypothesis),
        runs_from="files" if from_files else "auto" if weighing.sequential else "spec",
        most_samples=_most_samples(explainer, len(data.features)),
        exact_methods=model.exact_methods if model else (),
        possible_vary=_USUAL_VARY.get(model.can_vary) if model else None,
        classifier=bool(model and model.classes),
        twins=twins,
        varied_twin=next((twin for twin in varied if hypotheses.of(twin)), None),
        taken=[*(each.name for each in planned), *hypotheses.by_name],
        passing_samples=leads.passing_samples,
        swapped=leads.swapped,
        regrouping=leads.regrouping,
    )


def _most_samples(explainer: Planned, features: int) -> int:
    """One call of lime or of KernelSHAP sends the model all its samples at once."""
    options = explainer.options
    if isinstance(options, KernelShapOptions):
        return min(limits.SAMPLES, limits.CELLS_PER_CALL // (features * options.background))
    if isinstance(options, LimeOptions):
        return min(limits.SAMPLES, limits.CELLS_PER_CALL // features)
    return limits.SAMPLES
