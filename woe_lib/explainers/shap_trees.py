"""Runs shap's TreeExplainer, either on the estimator itself or on trees that we have read."""

import threading
import warnings
from typing import Any

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.errors import InputError
from woe_lib.models.calls import quoted
from woe_lib.models.model import Trees
from woe_lib.models.trees.ensemble import Ensemble

# With a background, shap numbers a tree's nodes in 16 bits and reads out of bounds past that.
_MOST_NODES = 2**15 - 1
# shap refuses a node that no training row reached.
_LEAST_COVER = 1e-30
# As a share of the largest sum of the trees. Some boosters add their values in single precision.
_SUM_ROUNDING = 1e-4


class OnEstimator:
    """Has shap read the estimator itself, as it does for its users.

    shap misreads some models. So InputError is raised unless the values add up to the sum of the
    trees less one base value, on the `probe` rows and on every row that is explained.
    """

    def __init__(self, trees: Trees, background: Floats | None, probe: Floats) -> None:
        self._native = trees.native if background is None else np.asarray
        self._explainer, self._margins = _explainer(trees.estimator, background), trees.margins
        values, margins = self._unchecked(probe), trees.margins(probe)
        self._largest = float(np.abs(margins).max())
        if background is None:
            self._base = np.median(margins - values.sum(axis=1), axis=0)
        else:
            self._base = trees.margins(background).mean(axis=0)
        self._checked(values, margins)

    def values(self, rows: Floats) -> Floats:
        """Returns shap's values, as (row, column, margin)."""
        return self._checked(self._unchecked(rows), self._margins(rows))

    def _checked(self, values: Floats, margins: Floats) -> Floats:
        gaps = np.abs(margins - self._base - values.sum(axis=1)).max(axis=1)
        allowed = _SUM_ROUNDING * max(self._largest, np.abs(margins).max())
        if wrong := int((~(gaps <= allowed)).sum()):
            raise refusal(
                f"shap misreads this model: on {wrong:,} of {len(gaps):,} rows, its values miss "
                f"the model's output by up to {gaps.max():.3g}, where they should add up to it"
            )
        return values

    def _unchecked(self, rows: Floats) -> Floats:
        return _values(self._explainer, self._native(rows), rows.shape)


class OnEnsemble:
    """Gives shap the trees that we read, for a model that it cannot read or that runs elsewhere.

    Its form for them has no category sets, so each node is told which way the rows go: the
    explained row as a gap, which takes a node's default, and a background row by the threshold.
    """

    def __init__(self, ensemble: Ensemble, background: Floats | None, columns: int) -> None:
        self._nodes, self._background = ensemble.nodes, background
        nodes, self._lock = ensemble.nodes, threading.Lock()
        sizes = np.diff(nodes.roots, append=len(nodes.left))
        self._held = np.arange(sizes.max()) < sizes[:, None]
        trees = []
        for root, size, first in zip(nodes.roots, sizes, ensemble.first_margin, strict=True):
            own, values = slice(root, root + size), np.zeros((size, len(ensemble.base)))
            values[:, first : first + nodes.value.shape[1]] = nodes.value[own] / ensemble.stretch
            leaf = nodes.left[own] < 0
            left = np.where(leaf, -1, nodes.left[own] - root)
            trees.append(
                {
                    "children_left": left,
                    "children_right": np.where(leaf, -1, nodes.right[own] - root),
                    "children_default": left,
                    "features": np.where(leaf, -1, nodes.column[own]),
                    "thresholds": np.zeros(size),
                    "values": values,
                    "node_sample_weight": np.maximum(nodes.cover[own], _LEAST_COVER),
                }
            )
        zeros = None if background is None else np.zeros((1, columns))
        self._explainer = _explainer({"trees": trees}, zeros)

    def values(self, rows: Floats) -> Floats:
        """Returns shap's values, as (row, column, margin)."""
        with self._lock:
            return np.stack([self._one(row) for row in rows])

    def _one(self, row: Floats) -> Floats:
        model, gaps = self._explainer.model, np.full((1, len(row)), np.nan)
        model.children_default[:] = np.where(
            self._left(row), model.children_left, model.children_right
        )
        if self._background is None:
            return np.asarray(_values(self._explainer, gaps, gaps.shape)[0])
        found = []
        for other in self._background:
            model.thresholds[:] = np.where(self._left(other), 1, -1)
            found.append(_values(self._explainer, gaps, gaps.shape)[0])
        return np.asarray(np.mean(found, axis=0))

    def _left(self, row: Floats) -> Any:
        from woe_lib.explainers.engines.tree_walk import row_directions

        left = np.zeros_like(self._held)
        left[self._held] = row_directions(self._nodes, np.array(row, dtype=np.float64))
        return left


def refusal(reason: str, fix: str = "Use") -> InputError:
    """Returns the InputError that says why `tree_shap` does not apply, and what to use instead."""
    return InputError(f"tree_shap does not apply: {reason}. {fix} `method: kernel_shap`.")


def _explainer(model: Any, background: Floats | None) -> Any:
    import shap

    masker = None
    if background is not None:
        # Given a plain array, shap would keep only 100 of its rows.
        masker = shap.maskers.Independent(background, max_samples=len(background))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            explainer = shap.TreeExplainer(model, masker)
    except MemoryError:
        raise
    except Exception as error:
        raise refusal(f"shap fails on this model ({quoted(error)})") from error
    if masker is not None and explainer.model.values.shape[1] > _MOST_NODES:
        raise refusal(
            f"shap takes no background for trees of more than {_MOST_NODES:,} nodes",
            "Remove `background`, or use",
        )
    return explainer


def _values(explainer: Any, data: Any, shape: tuple[int, ...]) -> Floats:
    try:
        values = explainer.shap_values(data, check_additivity=False, from_call=True)
    except MemoryError:
        raise
    except Exception as error:
        raise refusal(f"shap fails on this model ({quoted(error)})") from error
    return np.asarray(values, dtype=np.float64).reshape(*shape, -1)
