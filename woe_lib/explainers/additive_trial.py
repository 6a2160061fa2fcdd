"""Finds by trial the scale on which a model is a sum of terms in one or two features.

Take two rows, and mix them in the eight ways that three groups of features allow. For such a sum
the third difference of the eight scores is zero. With terms in one feature alone, so are the
second differences.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import logit

from woe_lib.arrays import Bools, Floats
from woe_lib.explainers.margins import Margins
from woe_lib.models.predictor import Predictor

# Most models fail within the first few cubes, and are spared the rest.
_CUBES = (16, 240)
TRIAL_ROWS = 8 * sum(_CUBES)
# (corner, group): whether the corner takes that third of the features from the other row.
_CORNERS = (np.arange(8)[:, None] >> np.arange(3) & 1).astype(bool)
# (difference, corner). The first is zero for terms in up to two features, and all are for one.
_DIFFERENCES = np.array(
    [
        [1, -1, -1, 1, -1, 1, 1, -1],
        [1, -1, -1, 1, 0, 0, 0, 0],
        [1, -1, 0, 0, -1, 1, 0, 0],
        [1, 0, -1, 0, -1, 0, 1, 0],
    ]
)
_SCALES = {
    "probability": ("log_odds", "probability"),
    "margin": ("margin",),
    "value": ("value", "log_odds", "log_value"),
}
_LOOSEST = 1e-3


@dataclass(frozen=True)
class Additive:
    """Describes a model that is a sum of terms on `scale`.

    pairs: whether some terms take two features.
    largest: the largest absolute score that the trial saw.
    margins: a linear model's, which stay exact where its probabilities round to 0 or 1.
    """

    predictor: Predictor
    scale: str
    pairs: bool = False
    largest: float = 0.0
    margins: Margins | None = None

    @classmethod
    def find(cls, predictor: Predictor, training: Floats) -> Self | None:
        """Returns None if the model is no such sum on any scale.

        Two training rows are mixed in the eight ways that three groups of features allow. That
        takes the same number of predictions however many features there are.
        """
        rng, outputs = np.random.default_rng(0), []
        for count in _CUBES:
            first, second = training[rng.integers(len(training), size=(2, count))]
            groups = rng.permuted(np.tile(np.arange(first.shape[1]) % 3, (count, 1)), axis=1)
            cubes = np.where(_CORNERS[:, groups], second, first).swapaxes(0, 1)
            outputs.append(predictor(np.concatenate(cubes)))
            seen = np.concatenate(outputs)
            tried = (cls._on(predictor, scale, seen) for scale in _SCALES[predictor.model.scale])
            if (found := next(filter(None, tried), None)) is None:
                return None
        return found

    @classmethod
    def of_linear(cls, margins: Margins, training: Floats) -> Self:
        largest = float(np.abs(margins(training[:200])).max())
        return cls(margins.predictor, margins.scale, False, largest, margins)

    def scores(self, rows: Floats) -> Floats:
        """Returns the outputs on `scale`, as (row, output). They need not be finite."""
        if self.margins:
            return self.margins.by_output(rows)
        return self._scaled(self.predictor(rows))

    def rounding(self, scores: Floats) -> Floats:
        """Returns how far rounding alone can move a signed sum of the scores on the last axis."""
        single, sizes = self.predictor.model.float32, np.abs(scores)
        largest = np.maximum(self.largest, sizes.max(axis=-1))
        allowed = (1e-5 if single else 1e-10) * largest
        if self.scale == "log_odds" and not self.margins:
            # A probability near 1 keeps few digits of its log-odds.
            lost = np.exp(np.minimum(sizes, 50)).sum(axis=-1) * (2.4e-7 if single else 4.4e-16)
            allowed += np.minimum(lost, _LOOSEST * largest)
        return np.asarray(allowed)

    def is_rounding(self, gaps: Floats, scores: Floats) -> Bools:
        """Returns where the gaps between sums of `scores` are no more than their rounding."""
        return np.asarray((np.abs(gaps) <= self.rounding(scores)) & np.isfinite(gaps))

    @classmethod
    def _on(cls, predictor: Predictor, scale: str, outputs: Floats) -> Self | None:
        scores = cls(predictor, scale)._scaled(outputs)
        if not np.isfinite(scores).all():
            return None
        largest = float(np.abs(scores).max())
        cubes = scores.T.reshape(-1, 1, 8)
        gaps = cubes[:, 0] @ _DIFFERENCES.T
        zero = cls(predictor, scale, largest=largest).is_rounding(gaps, cubes)
        return cls(predictor, scale, not zero.all(), largest) if zero[:, 0].all() else None

    def _scaled(self, outputs: Floats) -> Floats:
        model = self.predictor.model
        if self.scale == model.scale:
            return outputs
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(outputs)
            if self.scale == "log_value":
                return logs
            if outputs.shape[1] == 1 or model.one_vs_all:
                return np.asarray(logit(outputs))
            if outputs.shape[1] == 2:
                return logs - logs[:, ::-1]
            # The margins under a softmax are known only up to a shift that they all share.
            return np.asarray(logs - logs.mean(axis=1, keepdims=True))
