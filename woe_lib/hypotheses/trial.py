"""One pass from attributions to verdicts, for the real runs and for each what-if."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.stats.forecast import rescale_noise
from woe_lib.stats.matching import matches
from woe_lib.stats.selection import count, mean_set, select, to_shares
from woe_lib.stats.verdicts import is_degenerate, row_verdicts


@dataclass(frozen=True, eq=False)
class Outcome:
    """`shares` and `selected` are (row, run, feature), `matched` is (row, run), `own_set` and
    `reference` are (row, feature), and `verdicts` are positions in `VERDICTS`."""

    shares: Floats
    selected: Bools
    own_set: Bools
    reference: Bools
    matched: Bools
    verdicts: Ints


@dataclass(frozen=True, eq=False)
class Trial:
    """Rows to judge. `values` are grouped, and `reference` is None for each row's own mean set.

    `fixed_background` holds the same runs with a resampled background held fixed.
    """

    hypothesis: Hypothesis
    values: Floats
    predictions: Floats
    deterministic: Bools
    reference: Bools | None
    fixed_background: Floats | None

    @classmethod
    def of(
        cls,
        values: Floats,
        hypothesis: Hypothesis,
        predictions: Floats | None,
        deterministic: Bools | None,
        reference: Bools | None,
        fixed_background: Floats | None,
    ) -> Self:
        """Group the attributions (row, run, column), and fill in what was not given."""
        rows = len(values)
        if (reference is None) != (hypothesis.kind in ("mean", "list")):
            raise TypeError(
                "a mask goes with model, explainer and columns references, and no other"
            )
        if hypothesis.kind == "list":
            reference = mask_of(hypothesis.named, hypothesis)
        if reference is not None:
            reference = np.broadcast_to(reference, (rows, len(hypothesis.features)))
        grouped = hypothesis.grouping.apply(np.asarray(values, dtype=np.float64))
        if fixed_background is not None:
            fixed_background = np.broadcast_to(
                hypothesis.grouping.apply(fixed_background), grouped.shape
            )
        return cls(
            hypothesis,
            grouped,
            np.full(rows, np.nan) if predictions is None else predictions,
            np.zeros(rows, dtype=np.bool_) if deterministic is None else deterministic,
            reference,
            fixed_background,
        )

    def only(self, rows: Ints) -> Self:
        return replace(
            self,
            values=self.values[rows],
            predictions=self.predictions[rows],
            deterministic=self.deterministic[rows],
            reference=None if self.reference is None else self.reference[rows],
            fixed_background=None if self.fixed_background is None else self.fixed_background[rows],
        )

    def at_budget(self, factor: float) -> Self:
        """These rows as forecast for `factor` times the samples."""
        return replace(self, values=rescale_noise(self.values, factor, self.fixed_background))

    def judge(self) -> Outcome:
        hypothesis, match = self.hypothesis, self.hypothesis.options.match
        shares = to_shares(self.values, hypothesis.options.sign, self.predictions)
        selection = select(shares, top_k=hypothesis.top_k, tau=hypothesis.tau)
        own_set = mean_set(shares, top_k=hypothesis.top_k, tau=hypothesis.tau)
        reference = own_set if self.reference is None else self.reference
        applicable = (count(reference) > 0) | (hypothesis.kind != "columns")
        matched = matches(selection.selected, reference, match) & applicable[:, None]
        verdicts = row_verdicts(
            count(matched),
            matched.shape[1],
            deterministic=self.deterministic,
            degenerate=is_degenerate(selection, reference, match),
            applicable=applicable,
            min_agreement=hypothesis.min_agreement,
            confidence=hypothesis.confidence,
        )
        return Outcome(shares, selection.selected, own_set, reference, matched, verdicts)


def mask_of(positions: tuple[int, ...], hypothesis: Hypothesis) -> Bools:
    """A set of the hypothesis's features, as a (feature,) mask."""
    return np.isin(np.arange(len(hypothesis.features)), positions)
