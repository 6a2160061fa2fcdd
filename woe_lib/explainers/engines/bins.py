"""lime's bins, with one more for missing numbers."""

from typing import Any

import numpy as np
from lime.discretize import BaseDiscretizer, DecileDiscretizer, QuartileDiscretizer

from woe_lib.arrays import Floats, Ints
from woe_lib.checks.explainers import Misplaced

_LIBRARY = {"quartile": QuartileDiscretizer, "decile": DecileDiscretizer}


class GapDiscretizer(BaseDiscretizer):  # type: ignore[misc]
    """Bins each column as lime bins its present values. A gap goes in, and comes out of, the last.

    On data with no gaps it draws the same numbers as lime's own discretizer.
    """

    def __init__(
        self, training: Floats, categorical: list[int], name: str, generator: np.random.RandomState
    ) -> None:
        self.random_state = generator
        self.columns: dict[int, Any] = {}
        for column in sorted(set(range(training.shape[1])) - set(categorical)):
            values = training[:, column]
            present = values[~np.isnan(values), None]
            self.columns[column] = _LIBRARY[name](present, [], [""], random_state=generator)
        self.names = {j: [*one.names[0], "missing"] for j, one in self.columns.items()}
        self.lambdas = {j: self._binner(j) for j in self.columns}
        self.means = {j: one.means[0] for j, one in self.columns.items()}

    def gap_bin(self, column: int) -> int:
        return len(self.means[column])

    def _binner(self, column: int) -> Any:
        present = self.columns[column].lambdas[0]
        return lambda values: np.where(np.isnan(values), self.gap_bin(column), present(values))

    def get_undiscretize_values(self, feature: int, values: Ints) -> Floats:
        numbers = np.full(values.shape, np.nan)
        present = values != self.gap_bin(feature)
        numbers[present] = self.columns[feature].get_undiscretize_values(0, values[present])
        return numbers


def misplaced_values(library: Any) -> dict[int, Misplaced]:
    """The columns in which lime replaces a training value by another.

    For a bin of zero width lime hands the model the value's z-score within the bin, about 0,
    instead of the value.
    """
    faults = {}
    for column, one in library.discretizer.columns.items():
        low, high = one.mins[0], one.maxs[0]
        frequencies = library.feature_frequencies[column]
        for code, share in zip(library.feature_values[column], frequencies, strict=True):
            at = int(code)
            if at < len(low) and low[at] == high[at]:
                sent = (low[at] - one.means[0][at]) / one.stds[0][at]
                if not np.isclose(sent, low[at]):
                    faults[column] = Misplaced(float(low[at]), float(sent), float(share))
    return faults
