"""Computes exact SHAP values for a sum of terms in one or two features, by calling the model.

With v a coalition's mean score over the background, and N all features:

    value_j = (v({j}) - v({}) + v(N) - v(N without j)) / 2
"""

from functools import cached_property

import numpy as np
import pandas as pd

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError
from woe_lib.explainers.additive_trial import TRIAL_ROWS, Additive
from woe_lib.explainers.background import BackgroundExplainer
from woe_lib.explainers.base import Problem
from woe_lib.explainers.margins import Margins
from woe_lib.explainers.run import Run
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.models.swap import fixed_rows
from woe_lib.spec.explainers import AdditiveShapOptions

_CALL_CELLS = 2_000_000
_MASKS = 64
_OTHERS = "Use `method: tree_shap` for trees, or `method: kernel_shap`."


class AdditiveShap(BackgroundExplainer[AdditiveShapOptions]):
    """Explains scorecards, GAMs and EBMs. It refuses any row on which the model is no such sum."""

    libraries = ("scipy",)

    def __init__(self, problem: Problem, options: AdditiveShapOptions) -> None:
        super().__init__(problem, options)
        columnwise = problem.predictor.model.columnwise(problem.training_frame)
        margins = Margins.read(problem) if columnwise and columnwise.linear else None
        form = (
            Additive.of_linear(margins, problem.training)
            if margins
            else Additive.find(problem.predictor, problem.training)
        )
        if form is None:
            raise self._refusal("")
        self._form, self._best = form, options.relative_to == "best"
        if form.pairs and self._best:
            raise self._needs_single_terms()
        self._has_classes = problem.predictor.model.classes is not None
        if self._best and not (options.best or self._has_classes or form.scale != "log_odds"):
            raise InputError(
                "`relative_to: best` cannot tell which end of this probability is favourable. Add "
                "`best: lowest` for the chance of a bad outcome, or `best: highest` for a good one."
            )
        self._known: dict[int, tuple[Floats, Floats, bool]] = {}

    @staticmethod
    def applies(model: Model, training: pd.DataFrame) -> bool:
        """Returns whether the trial holds. It calls the model once for most that fail."""
        rows = fixed_rows(training)
        encoding = Encoding.fit(rows, rows, model.inputs.categorical)
        try:
            return Additive.find(Predictor(model, encoding), encoding.encode(rows)) is not None
        except InputError:  # It takes no mixture of two rows.
            return False

    def stock(self, row: Floats, output: int, run: Run) -> Floats:
        if not self._best:
            return np.asarray(self._by_coalitions(row[None], np.array([output]), run)[0])
        self._relative_to_best(row[None], np.array([output]))
        bettered = np.where(np.eye(len(row)), self._favourable[0][:, output], row)
        scores = self._scores(np.vstack([row, bettered]))[:, output]
        return np.asarray(scores[0] - scores[1:])

    @property
    def fast_engine(self) -> str:
        return "pair_terms" if self._form.pairs else "single_terms"

    @property
    def fast_block_rows(self) -> int:
        return 200 if self._form.pairs else 5000

    def fast(self, rows: Floats, outputs: Ints, runs: list[Run]) -> Floats:
        if self._best:
            return np.repeat(self._relative_to_best(rows, outputs)[:, None], len(runs), axis=1)
        if self._form.pairs:
            return np.stack([self._by_coalitions(rows, outputs, run) for run in runs], axis=1)
        own, values = np.arange(len(rows)), []
        terms = self._terms(rows)
        for run in runs:
            background, theirs, single = self._background_terms(run)
            found = (terms - theirs.mean(axis=0))[own, :, outputs]
            # A term in two features may be too rare for the trial to have met it.
            paired = ~(single & self._are_single(rows, terms, background, theirs))
            if paired.any():
                found[paired] = self._by_coalitions(rows[paired], outputs[paired], run)
            values.append(found)
        return np.stack(values, axis=1)

    def model_rows(self, rows: Floats, runs: list[Run]) -> int:
        """Returns about how many rows the model is asked for, to check the engine and explain."""
        width: int = rows.shape[1]
        size = len(self._pool if self._best else self.background(runs[0]))
        by_coalitions = 2 * width * (1 + (0 if self._best else size)) + 1
        inputs, backgrounds = (
            len({getattr(r, key) for r in runs}) for key in ("nudge", "background")
        )
        explained = (len(rows) + 3) * max(inputs, backgrounds)
        if self._form.pairs or self.options.engine == "stock":
            return TRIAL_ROWS + (explained + 3) * (by_coalitions + 2 * width + size)
        return TRIAL_ROWS + 3 * by_coalitions + (explained + backgrounds * size) * (width + 3)

    def rounding(self, rows: Floats) -> float:
        return float(rows.shape[1] * self._form.rounding(self._scores(rows).ravel()))

    def deterministic(self, rows: Floats) -> Bools:
        return np.full(len(rows), self.fixed_background)

    def background_rows(self, run: Run) -> Ints | None:
        return None if self._best else super().background_rows(run)

    @property
    def scale(self) -> str:
        return self._form.scale

    def predictions(self, rows: Floats, outputs: Ints) -> Floats:
        return self._scores(rows)[np.arange(len(rows)), outputs]

    def _by_coalitions(self, rows: Floats, outputs: Ints, run: Run) -> Floats:
        """Returns (row, feature) by the formula, having checked it against every background row."""
        background, width = self.background(run), rows.shape[1]
        alone = np.eye(width, dtype=bool)
        masks, base = np.vstack([alone, ~alone]), self._scores(background)
        values = np.empty(rows.shape)
        step = max(1, _CALL_CELLS // (masks.size * len(background)))
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            some, output = rows[part], outputs[part]
            # (row, background row, coalition)
            mixed = self._mixed_scores(some, output, background, masks)
            ends = np.broadcast_arrays(base.T[output], self.predictions(some, output)[:, None])
            none, every = (end[:, :, None] for end in ends)
            each = (mixed[:, :, :width] - none + every - mixed[:, :, width:]) / 2
            seen = np.concatenate([mixed, none, every], axis=2)
            adds_up = self._form.is_rounding(each.sum(axis=2) - (every - none)[:, :, 0], seen)
            ordered = self._in_one_order(some, output, background[:1])
            gaps = np.abs(ordered - each[:, 0]).max(axis=1)
            if not (adds_up.all() and self._form.is_rounding(gaps, seen[:, 0]).all()):
                raise self._refusal(" on every row")
            values[part] = each.mean(axis=1)
        return values

    def _in_one_order(self, rows: Floats, outputs: Ints, other: Floats) -> Floats:
        """Returns what each feature adds, in one random order and its reverse, against one row.

        That is the formula's value too, unless larger terms cancel in the sum.
        """
        width = rows.shape[1]
        places = np.random.default_rng(self.problem.seed).permutation(width)
        before = places < np.arange(width + 1)[:, None]
        scores = self._mixed_scores(rows, outputs, other, np.vstack([before, ~before]))[:, 0]
        forwards, backwards = (np.diff(half, axis=1) for half in np.split(scores, 2, axis=1))
        return np.asarray((forwards - backwards)[:, places] / 2)

    def _mixed_scores(self, rows: Floats, outputs: Ints, others: Floats, masks: Bools) -> Floats:
        """Returns (row, other, mask). A mask is true for the features that come from the row."""
        shape = len(rows), len(others), len(masks)
        scores, step = np.empty(np.prod(shape)), max(1, _CALL_CELLS // rows.shape[1])
        for start in range(0, len(scores), step):
            at = np.arange(start, min(start + step, len(scores)))
            i, b, m = np.unravel_index(at, shape)
            scores[at] = self.predictions(np.where(masks[m], rows[i], others[b]), outputs[i])
        return scores.reshape(shape)

    def _terms(self, rows: Floats) -> Floats:
        """Returns what each value adds to the anchor's scores, as (row, feature, output)."""
        values, which = zip(*(np.unique(x, return_inverse=True) for x in rows.T), strict=True)
        sizes, cells = [*map(len, values)], np.concatenate(values)
        feature, (anchor, base) = np.repeat(np.arange(len(sizes)), sizes), self._anchor
        found, step = [], max(1, _CALL_CELLS // len(anchor))
        for start in range(0, len(cells), step):
            own = feature[start : start + step]
            changed = np.tile(anchor, (len(own), 1))
            changed[np.arange(len(own)), own] = cells[start : start + step]
            found.append(self._scores(changed) - base)
        return np.asarray(
            np.concatenate(found)[np.column_stack(which) + np.cumsum([0, *sizes[:-1]])]
        )

    def _are_single(self, rows: Floats, terms: Floats, others: Floats, theirs: Floats) -> Bools:
        """Returns whether the terms add up for each row, and for two mixtures of it with another.

        The row's own bits choose the mixtures, so that its values do not depend on its company.
        """
        bits = pd.util.hash_array(np.ascontiguousarray(rows).view(np.uint64).sum(axis=1))
        masks = np.random.default_rng(self.problem.seed).random((_MASKS, rows.shape[1])) < 0.5
        mask, other = masks[bits % _MASKS], bits // _MASKS % len(others)
        taken = np.stack([np.ones_like(mask), mask, ~mask])
        scores = self._scores(np.concatenate(np.where(taken, rows, others[other])))
        moved = np.concatenate(np.where(taken[..., None], terms, theirs[other])).swapaxes(1, 2)
        base = self._anchor[1]
        seen = np.concatenate([moved + base[:, None], scores[:, :, None]], axis=2)
        fits = self._form.is_rounding(base + moved.sum(axis=2) - scores, seen)
        return np.asarray(fits.reshape(3, len(rows), -1).all(axis=(0, 2)))

    def _background_terms(self, run: Run) -> tuple[Floats, Floats, bool]:
        """Returns the run's background, its terms, and whether they all add up."""
        if run.background not in self._known:
            rows = self.background(run)
            terms = self._terms(rows)
            single = bool(self._are_single(rows, terms, rows, terms).all())
            self._known = {run.background: (rows, terms, single)}
        return self._known[run.background]

    def _relative_to_best(self, rows: Floats, outputs: Ints) -> Floats:
        terms, (values, best) = self._terms(rows), self._favourable
        if not self._are_single(rows, terms, values.T, self._ideal_terms).all():
            raise self._needs_single_terms()
        return np.asarray((terms - best)[np.arange(len(rows)), :, outputs])

    @cached_property
    def _favourable(self) -> tuple[Floats, Floats]:
        """Returns each feature's most favourable value and its term, as (feature, output)."""
        pool = self.problem.training[self._pool]
        highest = self.options.best == "highest" if self.options.best else not self._has_classes
        terms = self._terms(pool)
        at, features = (
            (np.argmax if highest else np.argmin)(terms, axis=0),
            np.arange(pool.shape[1]),
        )
        return pool[at, features[:, None]], np.take_along_axis(terms, at[None], axis=0)[0]

    @cached_property
    def _ideal_terms(self) -> Floats:
        return self._terms(self._favourable[0].T)

    @cached_property
    def _anchor(self) -> tuple[Floats, Floats]:
        """Returns the training row with the mildest scores, and those. They round the least."""
        rows = fixed_rows(self.problem.training)
        scores = self._scores(rows)
        at = np.abs(scores).max(axis=1).argmin()
        return rows[at], scores[at]

    def _scores(self, rows: Floats) -> Floats:
        if not np.isfinite(scores := self._form.scores(rows)).all():
            raise InputError(
                f"additive_shap does not apply: this {self.problem.predictor.model.description} "
                f'gives some rows an output with no value on the scale "{self.scale}", such as a '
                "probability of exactly 0 or 1. Audit its raw score, or use `method: kernel_shap`."
            )
        return scores

    def _refusal(self, where: str) -> InputError:
        return InputError(
            f"additive_shap does not apply: this {self.problem.predictor.model.description} is "
            f"not{where} a sum of terms in one or two features, as log-odds or as it is. "
            f"If its outputs are rounded, audit them as they are before that. {_OTHERS}"
        )

    def _needs_single_terms(self) -> InputError:
        return InputError(
            f"`relative_to: best` does not apply: this {self.problem.predictor.model.description} "
            "has terms in several features, so a feature has no best value of its own. Remove it."
        )
