"""Turns attributions into verdicts, for the real runs and for each forecast or variant of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.references import listed_reference, mean_reference
from woe_lib.run_array import RunArray
from woe_lib.stats.forecast import rescale_noise
from woe_lib.stats.looks import RUN_LOOKS, RUNS_FOR_EVERY_RUN, level_per_look
from woe_lib.stats.matching import matches
from woe_lib.stats.selection import Selection, count, mean_of, ranks, select, tied_inside, to_shares
from woe_lib.stats.types import Sets
from woe_lib.stats.verdicts import is_degenerate, row_verdicts, runs_needed


@dataclass(frozen=True, eq=False)
class RowVerdicts:
    """Holds each row's verdict, with the shares and the sets that led to it.

    shares, selected: (row, run, feature).
    mean, own_set, reference: (row, feature). `own_set` is selected from `mean`, the mean shares.
    matched: (row, run).
    verdicts: (row,), positions in `VERDICTS`.
    Sets are ranks where the hypothesis is `ordered`, and else masks.
    """

    shares: Floats
    selected: Sets
    mean: Floats
    own_set: Sets
    reference: Sets
    matched: Bools
    verdicts: Ints


@dataclass(frozen=True, eq=False)
class RowsToJudge:
    """Holds rows that have the same number of runs, with all that is needed to judge them.

    `values` and `fixed_background` are grouped. `reference` is None for each row's own mean set.
    `tested` is false where the comparison would show nothing, so that no row applies.
    """

    hypothesis: Hypothesis
    values: Floats
    predictions: Floats
    deterministic: Bools
    reference: Sets | None
    fixed_background: Floats | None
    sequential: bool
    tested: bool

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
            tested,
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
        """Selects each run's reasons, matches them with the reference, and returns the verdicts."""
        hypothesis, options = self.hypothesis, self.hypothesis.options
        shares = to_shares(self.values, options.sign, self.predictions)
        mean = mean_of(shares)
        selection = select(shares, top_k=hypothesis.top_k, tau=hypothesis.tau)
        selected: Sets = selection.selected
        own_set: Sets = select(mean, top_k=hypothesis.top_k, tau=hypothesis.tau).selected
        if options.ordered:
            selection = Selection(selected, selection.tied | tied_inside(shares, selected))
            selected, own_set = ranks(shares, selected), ranks(mean, own_set)
        reference = own_set if self.reference is None else self.reference
        applicable = self._applicable(mean, mask(reference))
        matched = matching(selected, reference, hypothesis) & applicable[:, None]
        verdicts = row_verdicts(
            count(matched),
            matched.shape[1],
            deterministic=self.deterministic,
            degenerate=is_degenerate(selection, mask(reference), options.match),
            applicable=applicable,
            min_agreement=hypothesis.min_agreement,
            confidence=self.confidence,
            fewest_runs=self.fewest_runs,
        )
        return RowVerdicts(shares, selected, mean, own_set, reference, matched, verdicts)

    def _applicable(self, mean: Floats, reference: Bools) -> Bools:
        named = count(reference) > 0
        applicable: Bools = (named | (self.hypothesis.kind != "columns")) & self.tested
        if self.hypothesis.options.match == "excludes":
            # An explanation of all zeros holds no prohibited reason only because it holds nothing.
            empty = np.flatnonzero(named & ~mean.any(axis=1))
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


def matching(selected: Sets, reference: Sets, hypothesis: Hypothesis) -> Bools:
    """Returns whether each set (row, run, feature) matches its row's reference, as (row, run)."""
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
