"""Computes TreeSHAP as shap's TreeExplainer does, summed back to the user's columns."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, softmax

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.errors import InputError
from woe_lib.explainers.background import BackgroundExplainer
from woe_lib.explainers.base import Problem
from woe_lib.explainers.margins import estimator_columns
from woe_lib.explainers.run import Run
from woe_lib.explainers.shap_trees import OnEnsemble, OnEstimator, refusal
from woe_lib.models.model import Columnwise, Trees
from woe_lib.models.trees.ensemble import Ensemble
from woe_lib.spec.explainers import TreeShapOptions

if TYPE_CHECKING:
    from woe_lib.explainers.engines.tree_shapley import TreeShapley

_CHUNK_CELLS = 4_000_000
_PROBE_ROWS = 3


class TreeShap(BackgroundExplainer[TreeShapOptions]):
    """Explains the sum of the trees, which for a boosted classifier is in log-odds."""

    version = 3
    libraries = ("shap", "numba")

    def __init__(self, problem: Problem, options: TreeShapOptions) -> None:
        super().__init__(problem, options)
        model = problem.predictor.model
        trees, columnwise = model.trees(), model.columnwise(problem.training_frame)
        unread = trees is None or trees.estimator is None
        if unread and (columnwise is None or columnwise.ensemble is None):
            raise refusal(f"shap cannot read the trees of a {model.description}, if it has any")
        if columnwise is None:
            raise refusal("the model's preprocessing is not known to work column by column")
        blocked = trees is not None and trees.obstacle and options.background is not None
        if trees is not None and blocked and columnwise.ensemble is None:
            raise refusal(
                f"shap takes no background for this {model.description}, with {trees.obstacle}",
                "Remove `background`, or use",
            )
        self._trees, self._columnwise = trees, columnwise
        # With a background, shap rounds thresholds and has one rule for gaps. Ours are exact.
        ours = options.background is not None and columnwise.ensemble is not None
        self._read_by_shap = None if ours or unread else trees
        if options.background is not None or columnwise.ensemble is None:
            self._shap(self.fixed_run.background)

    @staticmethod
    def applies(trees: Trees | None, columnwise: Columnwise | None) -> bool:
        """Returns whether the method can explain such a model, at least with no background."""
        read_by_shap = trees is not None and trees.estimator is not None
        return columnwise is not None and (read_by_shap or columnwise.ensemble is not None)

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        by_column = self._by_shap(self._columns(row[None]), np.array([output]), self._seed(run))
        return np.asarray(self._by_feature(by_column)[0])

    @property
    def fast_engine(self) -> str:
        return "batched" if self._ensemble is None else "tree_tables"

    @property
    def fast_block_rows(self) -> int:
        if self._ensemble is None:
            return 50
        return int(np.clip(2e7 // len(self._ensemble.nodes.left), 50, 2000))

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        if self.fixed_background:
            return np.repeat(self._explain(rows, outputs, runs[0])[:, None], len(runs), axis=1)
        return np.stack([self._explain(rows, outputs, run) for run in runs], axis=1)

    def rounding(self, rows: Floats) -> float:
        """Returns the tolerance, which is wider with a background: shap then works in float32."""
        probe = np.concatenate([rows, self.problem.training[:200]])
        single = self.problem.predictor.model.float32 or self.options.background is not None
        return float((1e-5 if single else 1e-9) * np.abs(self._margins(self._columns(probe))).max())

    def deterministic(self, rows: Floats) -> Bools:
        return np.full(len(rows), self.fixed_background)

    @property
    def scale(self) -> str:
        if self._trees is not None:
            return self._trees.scale
        return self._own.scale if self._own.stretch == 1 else "margin"

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        """Returns the explained margins. Raises InputError if they miss the model's own output."""
        margins, own = self._margins(self._columns(rows)), self.problem.predictor(rows)
        single = self.problem.predictor.model.float32
        allowed = (1e-4 if single else 1e-7) * np.abs(own).max(initial=0)
        gap = min(
            (np.abs(linked - own).max(axis=1) for linked in self._linked(margins, rows)),
            key=lambda gaps: gaps.max(initial=0),
        )
        if wrong := int((~(gap <= allowed)).sum()):
            raise refusal(
                f"on {wrong:,} of {len(rows):,} rows, the sum of the trees misses the model's own "
                f"output, by up to {gap.max():.3g}"
            )
        return self._pick(margins, outputs)

    @property
    def _own(self) -> Ensemble:
        assert self._columnwise.ensemble is not None
        return self._columnwise.ensemble

    @property
    def _ensemble(self) -> Ensemble | None:
        return self._columnwise.ensemble

    def _seed(self, run: Run) -> int:
        return (self.fixed_run if self.fixed_background else run).background

    def _background_columns(self, seed: int) -> Floats | None:
        if self.options.background is None:
            return None
        return self._columns(self.background(Run(0, background=seed)))

    @cached_property
    def _shap(self) -> Callable[[int], OnEstimator | OnEnsemble]:
        @lru_cache(maxsize=1)
        def shap(seed: int) -> OnEstimator | OnEnsemble:
            if self._read_by_shap is not None:
                try:
                    # Where ours can take over from shap at any row, nothing need be refused early.
                    count = _PROBE_ROWS if self._ensemble is None else 1
                    probe = self._columns(self.problem.training[:count])
                    return OnEstimator(self._read_by_shap, self._background_columns(seed), probe)
                except InputError:
                    if self._ensemble is None:
                        raise
            return self._on_ensemble(seed)

        return shap

    @cached_property
    def _on_ensemble(self) -> Callable[[int], OnEnsemble]:
        width = len(self._columnwise.owner)
        return lru_cache(maxsize=1)(
            lambda seed: OnEnsemble(self._own, self._background_columns(seed), width)
        )

    @cached_property
    def _engines(self) -> Callable[[int], dict[int, "TreeShapley"]]:
        """Returns a function from a background's seed to its engines by margin. It caches one."""
        return lru_cache(maxsize=1)(lambda _: {})

    def _explain(self, rows: Floats, outputs: Ints, run: Run) -> Floats:
        """Returns one run's attributions, as (row, feature)."""
        by = self._by_shap if self._ensemble is None else self._by_engine
        values, step = np.empty(rows.shape), max(1, _CHUNK_CELLS // len(self._columnwise.owner))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            by_column = by(self._columns(rows[part]), outputs[part], self._seed(run))
            values[part] = self._by_feature(by_column)
        return values

    def _by_shap(self, columns: Floats, outputs: Ints, seed: int) -> Floats:
        try:
            return self._pick(self._shap(seed).values(columns), outputs)
        except InputError:  # shap may misread only rows that are unlike those of the probe.
            if self._ensemble is None:
                raise
            return self._pick(self._on_ensemble(seed).values(columns), outputs)

    def _by_engine(self, columns: Floats, outputs: Ints, seed: int) -> Floats:
        from woe_lib.explainers.engines.tree_shapley import TreeShapley

        ensemble, engines = self._ensemble, self._engines(seed)
        assert ensemble is not None
        # Both classes of a binary model share one margin, or two that add up to 1.
        classes = len(self.problem.predictor.model.classes or ())
        mirrored = classes == 2 and (len(ensemble.base) == 1 or self.scale == "probability")
        margins = np.full(len(outputs), len(ensemble.base) - 1) if mirrored else outputs
        values = np.empty(columns.shape)
        for margin in set(margins.tolist()):
            if margin not in engines:
                engines[margin] = TreeShapley(ensemble, margin, self._background_columns(seed))
            own = slice(None) if mirrored else margins == margin
            values[own] = engines[margin].values(columns[own])
        signs = 2 * outputs - 1 if mirrored else np.ones(len(outputs))
        values *= (signs / ensemble.stretch)[:, None]
        return values

    def _by_feature(self, by_column: Floats) -> Floats:
        if np.array_equal(self._columnwise.owner, np.arange(self.problem.training.shape[1])):
            return by_column + 0.0  # A mirrored zero loses its sign.
        values = np.zeros((self.problem.training.shape[1], len(by_column)))
        for feature, column in zip(self._columnwise.owner, by_column.T, strict=True):
            values[feature] += column
        return values.T

    def _columns(self, rows: Floats) -> Floats:
        return estimator_columns(self._columnwise, self.problem.predictor.encoding, rows)

    def _margins(self, columns: Floats) -> Floats:
        """Returns the sums of the trees, as (row, margin). They are the engine's, if it has any."""
        if self._trees is not None and self._ensemble is None:
            return self._trees.margins(columns)
        return self._sums(columns) / self._own.stretch

    @cached_property
    def _sums(self) -> Callable[[Floats], Floats]:
        from woe_lib.explainers.engines.tree_sums import TreeSums

        return TreeSums(self._own)

    def _linked(self, margins: Floats, rows: Floats) -> list[Floats]:
        """Returns the outputs that `margins` stand for, under each link that their scale allows."""
        scale, ensemble = self.scale, self._columnwise.ensemble
        if ensemble is not None:
            scale, margins = ensemble.scale, margins * ensemble.stretch
        if scale == "margin":  # No link is known, but the estimator must still be the model.
            return [self._columnwise.predict(self._columns(rows))]
        if scale == "log_odds":
            margins = self._by_class(margins)
            return [expit(margins), softmax(margins, axis=1)]
        return [np.exp(margins) if scale == "log_value" else margins]

    def _by_class(self, values: Floats) -> Floats:
        """Adds the first class to the last axis, since a boosted binary classifier omits it."""
        if values.shape[-1] == 1 and self.problem.predictor.model.classes is not None:
            return np.concatenate([-values, values], axis=-1)
        return values

    def _pick(self, values: Floats, outputs: Ints) -> Floats:
        """Returns each row's own output, from the last axis."""
        return self._by_class(values)[np.arange(len(values)), ..., outputs]
