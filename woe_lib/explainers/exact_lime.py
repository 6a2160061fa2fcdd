"""Computes LIME's limit as its samples grow, in closed form.

lime draws each feature's bin independently, by the bin's share of the training rows, and then a
truncated normal inside the bin. Let z_j be 1 when feature j falls in the row's own bin. lime fits
a ridge regression of the model's output f on z, and weighs each sample by

    c ^ (the number of features with z_j = 0),    c = exp(-1 / (2 width^2))

That weight is a product over the features, so under it they are still independent. Call the
weighted distribution q. If the row's bin holds a share s_j of the training rows, q gives it

    p_j = s_j / (s_j + c (1 - s_j))

As the samples grow the penalty vanishes, and the fit becomes least squares under q. With
independent columns, each coefficient is cov(f, z_j) / var(z_j), which is

    coefficient_j = E_q[f | z_j = 1] - E_q[f | z_j = 0]

`engines/linear_limit.py` and `engines/tree_limit.py` compute those means. Dropping a feature
leaves the other coefficients as they are, so lime's forward selection is a ranking by
coefficient^2 p_j (1 - p_j).
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.checks.check import Check
from woe_lib.checks.explainers import CLOSED_FORM, ImpossibleValues
from woe_lib.errors import InputError
from woe_lib.explainers.base import Explainer, Problem
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.run import Run
from woe_lib.models.model import Columnwise, Linear
from woe_lib.spec.explainers import ExactLimeOptions
from woe_lib.stats.selection import select, to_shares

if TYPE_CHECKING:
    from woe_lib.explainers.engines.bins import Bins
    from woe_lib.explainers.engines.limit import Kernel, Limit

# lime selects forward up to this many features, and past it by the size of a trial fit.
_FORWARD_MOST = 6
_TRIAL_PENALTY, _PENALTY = 0.01, 1.0


class ExactLime(Explainer[ExactLimeOptions]):
    """Explains the model's margin, which for a boosted or logistic classifier is in log-odds.

    No library computes it, so `stock` is its definition, one feature at a time.
    """

    version = 2
    libraries = ("lime", "numba", "scipy", "scikit-learn")

    def __init__(self, problem: Problem, options: ExactLimeOptions) -> None:
        super().__init__(problem, options)
        margins = Margins.read(problem)
        if margins is None:
            raise InputError(
                f"exact_lime does not apply: this {problem.predictor.model.description} is not "
                "known to be a sum of trees or of weights, on columns that each come from one "
                "feature. Use `method: lime` with more `samples`."
            )
        self._margins = margins

    @staticmethod
    def applies(columnwise: Columnwise | None) -> bool:
        """Returns whether the model is known to be a sum of trees or of weighted columns."""
        return columnwise is not None and (columnwise.linear or columnwise.ensemble) is not None

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        (margin,), _ = self._margins.of(np.array([output]))
        own = self._own(row[None])
        shares, inside, outside = self._kernel.distributions(own[0])
        effects = self._limit.contrasts(shares, inside, outside, margin)
        mean = np.array([self._limit.expectation(shares, margin)])
        return np.asarray(self._fit(row[None], np.array([output]), own, effects[None], mean)[0])

    @property
    def fast_engine(self) -> str:
        return CLOSED_FORM

    @property
    def fast_block_rows(self) -> int:
        return 2000

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        margins, _ = self._margins.of(outputs)
        own = self._own(rows)
        effects, means = np.empty(rows.shape), np.empty(len(rows))
        for margin in set(margins.tolist()):
            which = margins == margin
            effects[which], means[which] = self._limit.effects(own[which], margin)
        values = self._fit(rows, outputs, own, effects, means)
        return np.repeat(values[:, None], len(runs), axis=1)

    def deterministic(self, rows: Floats) -> Bools:
        return np.ones(len(rows), dtype=bool)

    @property
    def scale(self) -> str:
        return self._margins.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        return self._margins.explained(rows, outputs)

    def checks(self) -> list[Check]:
        from woe_lib.explainers.engines.bins import misplaced_values

        features, faults = self.problem.predictor.encoding.features, misplaced_values(self._bins)
        return [
            ImpossibleValues(
                {features[column]: fault for column, fault in faults.items()}, len(features)
            )
        ]

    def _fit(
        self, rows: Floats, outputs: Ints, own: Ints, effects: Floats, means: Floats
    ) -> Floats:
        """Applies lime's selection and ridge fit to the margins' `effects` and weighted `means`."""
        _, signs = self._margins.of(outputs)
        effects = signs[:, None] * effects
        inside, outside = self._kernel.masses(own)
        # No sample falls in a bin that no training row has. The row alone then decides the
        # coefficient, so the penalty stays, and such features share what the others leave.
        # One that the model does not use has no part in that.
        alone = (inside == 0) & self._used
        above = np.zeros(len(rows))
        if (strange := alone.any(axis=1)).any():
            predictions = self.predictions(rows[strange], outputs[strange])
            above[strange] = predictions - (signs * means)[strange]

        def ridge(chosen: Bools, penalty: float) -> Floats:
            left = above - (effects * outside * chosen).sum(axis=1)
            each = left / ((alone & chosen).sum(axis=1) + penalty)
            return np.where(chosen, np.where(alone, each[:, None], effects), 0.0)

        chosen, kept = np.ones(rows.shape, dtype=bool), self.options.kept(rows.shape[1])
        if kept < rows.shape[1]:
            forward = kept <= _FORWARD_MOST
            merit = (
                effects * np.sqrt(inside * outside) if forward else ridge(chosen, _TRIAL_PENALTY)
            )
            chosen = select(to_shares(merit), top_k=kept).selected
        return ridge(chosen, _PENALTY)

    def _own(self, rows: Floats) -> Ints:
        from woe_lib.explainers.engines.bins import bin_positions

        return bin_positions(self._bins, rows)

    @cached_property
    def _used(self) -> Bools:
        predictor = self.problem.predictor
        unused = predictor.model.unused_features(self.problem.training_frame)
        return ~np.isin(predictor.encoding.features, unused or [])

    @cached_property
    def _bins(self) -> list["Bins"]:
        from woe_lib.explainers.engines.bins import GapDiscretizer, feature_bins

        training, categorical = self.problem.training, self.problem.predictor.encoding.categorical
        name, unused = self.options.discretizer, np.random.RandomState(0)
        return feature_bins(GapDiscretizer(training, categorical, name, unused), training)

    @cached_property
    def _kernel(self) -> "Kernel":
        from woe_lib.explainers.engines.limit import Kernel

        return Kernel(self._bins, self.options.kernel_width(len(self._bins)))

    @cached_property
    def _limit(self) -> "Limit":
        from woe_lib.explainers.engines.limit import Probe
        from woe_lib.explainers.engines.linear_limit import LinearLimit
        from woe_lib.explainers.engines.tree_limit import TreeLimit

        margins = self._margins
        probe = Probe(margins.columns, margins.columnwise.owner, self.problem.training[0])
        if isinstance(margins.form, Linear):
            return LinearLimit(margins.form, self._kernel, probe)
        return TreeLimit(margins.form, self._kernel, probe)
