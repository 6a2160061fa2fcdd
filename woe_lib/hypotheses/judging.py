"""Turns attributions into verdicts, for the real runs and for each forecast or variant of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.references import listed_reference, mean_reference
from woe_lib.run_array import RunArray
from woe_lib.stats.forecast import rescale_noise
from woe_lib.stats.intervals import count_contenders
from woe_lib.stats.looks import RUN_LOOKS, RUNS_FOR_EVERY_RUN, level_per_look
from woe_lib.stats.matching import coverage, matches
from woe_lib.stats.selection import (
    LEVEL,
    ROUNDING,
    Selection,
    count,
    mean_of,
    ranks,
    select,
    tied_inside,
    to_shares,
)
from woe_lib.stats.types import Sets
from woe_lib.stats.verdicts import is_degenerate, row_verdicts, runs_needed


@dataclass(frozen=True, eq=False)
class RowVerdicts:
    """Holds each row's verdict, with the shares and the sets that led to it.

    shares, selected: (row, run, feature).
    mean, own_set, reference: (row, feature). `own_set` is selected from `mean`, the mean shares.
    matched: (row, run).
    verdicts: (row,), positions in `VERDICTS`.
    contenders: (row,), how many sets could have been the reference, where these runs chose it.
    Sets are ranks where the hypothesis is `ordered`, and else masks.
    """

    shares: Floats
    selected: Sets
    mean: Floats
    own_set: Sets
    reference: Sets
    matched: Bools
    verdicts: Ints
    contenders: Ints


@dataclass(frozen=True, eq=False)
class RowsToJudge:
    """Holds rows that have the same number of runs, with all that is needed to judge them.

    `values` and `fixed_background` are grouped. `reference` is None for each row's own mean set.
    `tested` is false for the rows on which the comparison would show nothing.
    """

    hypothesis: Hypothesis
    values: Floats
    predictions: Floats
    deterministic: Bools
    reference: Sets | None
    fixed_background: Floats | None
    sequential: bool
    tested: Bools

    @classmethod
    def of(
        cls, observed: RunArray, hypothesis: Hypothesis, reference: Ints | None, tested: bool = True
    ) -> Self:
        """Groups the runs' values for a hypothesis. `reference` comes from `reference_for`."""
        grouped = hypothesis.grouping.apply(np.asarray(observed.values, dtype=np.float64))
        fixed = observed.fixed_background
        if fixed is not None:
            fixed = np.broadcast_to(hypothesis.grouping.apply(fixed), grouped.shape)
        return cls(
            hypothesis,
            grouped,
            observed.predictions,
            observed.deterministic,
            None if reference is None else as_sets(reference, hypothesis),
            fixed,
            observed.sequential,
            tested & (observed.varied | (not hypothesis.about_variation)),
        )

    @property
    def confidence(self) -> float:
        """Returns the confidence level of a row's interval, adjusted for sequential looks."""
        return level_per_look(self.hypothesis.confidence, len(RUN_LOOKS) if self.sequential else 1)

    @property
    def fewest_runs(self) -> int:
        """Returns the fewest runs that can support a row that is not deterministic."""
        if self.sequential and self.hypothesis.min_agreement == 1:
            return RUNS_FOR_EVERY_RUN
        # One run is its own mean.
        return 2 if self.reference is None else 1

    @property
    def too_few_runs(self) -> bool:
        """Returns whether even a row that always matches is undecided, unless deterministic."""
        needed = runs_needed(self.hypothesis.min_agreement, self.confidence)
        return bool(self.values.shape[1] < max(needed, self.fewest_runs))

    def only(self, rows: Ints) -> Self:
        """Returns only the rows at these positions."""
        return replace(
            self,
            values=self.values[rows],
            predictions=self.predictions[rows],
            deterministic=self.deterministic[rows],
            tested=self.tested[rows],
            reference=None if self.reference is None else self.reference[rows],
            fixed_background=None if self.fixed_background is None else self.fixed_background[rows],
        )

    def at_budget(self, factor: float) -> Self:
        """Returns these rows as forecast for `factor` times the samples."""
        if factor == 1:
            return self
        return self.with_values(rescale_noise(self.values, factor, self.fixed_background))

    def with_values(self, values: Floats) -> Self:
        """Returns these rows with other attributions, which also choose any `mean` reference."""
        own = self.hypothesis.kind == "mean"
        return replace(self, values=values, reference=None if own else self.reference)

    def judge(self) -> RowVerdicts:
        """Selects each run's set, matches it with the reference, and gives each row its verdict."""
        hypothesis, options = self.hypothesis, self.hypothesis.options
        shares = to_shares(self.values, options.sign, self.predictions)
        mean, ranked = mean_of(shares), shares
        if hypothesis.kind == "columns" and self.reference is not None:
            ranked = _favouring(shares, self.reference)
        selection = select(ranked, top_k=hypothesis.top_k, tau=hypothesis.tau)
        selected: Sets = selection.selected
        if options.ordered:
            selection = Selection(selected, selection.tied | tied_inside(ranked, selected))
            selected = ranks(ranked, selected)
        own_set = self._cut(mean)
        reference = own_set if self.reference is None else self.reference
        applicable = self._applicable(mean, mask(reference))
        matched = matching(shares, selected, reference, hypothesis) & applicable[:, None]
        contenders = np.ones(len(shares), dtype=np.int64)
        if self.reference is None and (wavering := ~matched.all(axis=1)).any():
            contenders[wavering] = count_contenders(shares[wavering], self._cut)
        verdicts = row_verdicts(
            count(matched),
            matched.shape[1],
            deterministic=self.deterministic,
            degenerate=is_degenerate(selection, mask(reference), options.match),
            applicable=applicable,
            min_agreement=hypothesis.min_agreement,
            confidence=self.confidence,
            fewest_runs=self.fewest_runs,
            contenders=contenders,
        )
        return RowVerdicts(
            shares, selected, mean, own_set, reference, matched, verdicts, contenders
        )

    def _cut(self, mean: Floats) -> Sets:
        chosen = select(mean, top_k=self.hypothesis.top_k, tau=self.hypothesis.tau).selected
        return ranks(mean, chosen) if self.hypothesis.options.ordered else chosen

    def _applicable(self, mean: Floats, reference: Bools) -> Bools:
        """Marks the rows on which the hypothesis could have failed."""
        applicable: Bools = self.tested & ~reference.all(axis=1)
        if self.hypothesis.kind == "columns":
            applicable &= reference.any(axis=1)
        elif self.hypothesis.options.match in ("excludes", "covers"):
            # An explanation of all zeros matches only because it holds nothing.
            empty = np.flatnonzero(~mean.any(axis=1))
            shares = to_shares(self.values[empty], "absolute", self.predictions[empty])
            applicable[empty] &= shares.any(axis=(1, 2))
        return applicable


def reference_for(observed: RunArray, hypothesis: Hypothesis, given: Ints | None) -> Ints | None:
    """Returns each row's reference as ranks (row, feature), or None for its own runs' mean set.

    given: (row, feature) or (feature,), for a model, explainer or columns reference.
    """
    if (given is None) == (hypothesis.kind in ("model", "explainer", "columns")):
        raise TypeError("ranks go with model, explainer and columns references, and no other")
    if hypothesis.kind == "list":
        given = listed_reference(hypothesis.named, hypothesis)
    elif hypothesis.kind == "unvaried" and observed.unvaried is not None:
        given = mean_reference(observed.unvaried.values, hypothesis, observed.predictions)
    elif hypothesis.kind == "mean" and observed.held_out is not None:
        given = mean_reference(observed.held_out, hypothesis, observed.predictions)
    if given is None:
        return None
    return np.broadcast_to(given, (len(observed), len(hypothesis.features)))


def matching(shares: Floats, selected: Sets, reference: Sets, hypothesis: Hypothesis) -> Bools:
    """Returns whether each set (row, run, feature) matches its row's reference, as (row, run)."""
    if hypothesis.options.match == "covers":
        return coverage(shares, mask(selected), mask(reference)) >= hypothesis.share - ROUNDING
    if hypothesis.options.ordered:
        same: Bools = (selected == reference[:, None]).all(axis=2)
        return same
    return matches(mask(selected), mask(reference), hypothesis.options.match, hypothesis.at_least)


def as_sets(places: Ints, hypothesis: Hypothesis) -> Sets:
    """Returns the ranks as they are for an `ordered` hypothesis, and else as a mask."""
    return places if hypothesis.options.ordered else mask(places)


def mask(sets: Sets) -> Bools:
    """Returns the sets as a boolean mask, whether they are ranks or a mask already."""
    return sets.astype(np.bool_, copy=False)


def _favouring(shares: Floats, issued: Sets) -> Floats:
    """Returns the shares with those of the issued reasons raised a little, the first the most.

    Reasons that are level are interchangeable, so whichever of them a letter states is selected.
    """
    lead = np.where(issued > 0, issued.max(axis=1, keepdims=True) + 1.0 - issued, 0)
    return np.asarray(shares + LEVEL * lead[:, None] * (shares > 0))
