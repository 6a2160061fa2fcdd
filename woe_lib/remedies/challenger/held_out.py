"""Compares today's model with steadier ones, on rows that none of them was fitted on."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.data import Data, TrainingData, WholeTable
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.errors import InputError
from woe_lib.models.levels import Levels
from woe_lib.models.predictor import Predictor
from woe_lib.models.recipe import Recipe
from woe_lib.models.sources import ModelSource
from woe_lib.names import Matcher

FOLDS = 5
_MOST_ROWS, _CELLS_PER_CALL = 200_000, 2_000_000
# Fewer rows than this, or fewer of some class, say less than cross-validation does.
_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 200, 20
# Where a smaller share of the rows is distinct, equal rows are other people and not copies.
_DISTINCT = 0.25
# The share of the rows on a level's smaller side that may change sides to give it fewer digits.
_ROUNDING = 0.01

Rows = Literal["audit", "holdout", "folds"]
"""The audit table's rows that training lacks, those that `train` held out, or training's folds."""


@dataclass(frozen=True)
class Standing:
    """How one model does on the unseen rows. Shares are None where there is no decision.

    changed: the share of today's decisions that it would change, at the spec's cut-off.
    over: the share of the rows that it puts over that cut-off.
    moved: for each level of today's score, its own that has the same share of the rows above it.
    changed_if_moved: the share of decisions that it would change with the cut-off so moved.
    """

    score: float
    changed: float | None
    over: float | None
    moved: list[tuple[float, float]]
    changed_if_moved: float | None


@dataclass(frozen=True)
class Comparison:
    """The models' standings, with today's first, and the rows of their scores and decisions."""

    metric: str
    standings: list[Standing]
    scored_on: Rows
    scored: int
    decided_on: Rows
    decided: int


@dataclass(frozen=True)
class CompareModels(CachedStage[Comparison]):
    """Scores today's model and the candidates, and compares their decisions.

    candidates: each one's settings, and the model that they give on all the training rows.
    levels: the numbers that the spec's conditions compare `prediction` with.
    has_audit: whether the table is that of `data.audit`, and not some of the training file.
    """

    name = "compare"
    title = "Scoring the models"
    libraries = ("scikit-learn",)

    today: CheckedModel
    candidates: list[tuple[dict[str, Any], ModelSource]]
    data: Data
    table: WholeTable
    target: str
    output: Any
    levels: list[float]
    has_audit: bool

    def compute(self, folder: Path) -> None:
        with TemporaryDirectory(dir=folder) as scratch:
            write_summary(folder, _Comparer(self, Path(scratch)).comparison())

    def read(self, folder: Path) -> Comparison:
        return read_summary(folder, Comparison)


@dataclass(frozen=True)
class _Unseen:
    """Holds each model's (row, output) predictions for unseen rows, and what is known of those."""

    kind: Rows
    outputs: list[Floats]
    labels: pd.Series
    weights: Floats | None = None


class _Comparer:
    def __init__(self, stage: CompareModels, scratch: Path) -> None:
        from woe_lib.models.refit import own_labels

        self._stage, self._scratch, self._on_data = stage, scratch, stage.today.on_data
        self._today, training = self._on_data.open().problem.predictor, TrainingData(stage.data)
        self._predictors = [self._today, *(self._opened(own) for _, own in stage.candidates)]
        self._recipe = Recipe(
            training.features, training.target, None, weights=training.weights
        ).labelled()
        assert self._recipe.target is not None
        self._target = self._recipe.target
        self._labels = pd.Series(own_labels(self._today.model, self._recipe.features, self._target))

    def comparison(self) -> Comparison:
        from woe_lib.models.training import score_of

        # Only the training rows have weights.
        weighted = self._recipe.weights is not None
        scored = next((own for own in self._apart if not weighted and self._can_score(own)), None)
        scored = scored or self._out_of_fold
        decided = next(filter(self._has_both_decisions, self._apart), None) or self._out_of_fold
        classes = self._today.model.classes
        scores = [score_of(classes, own, scored.labels, scored.weights) for own in scored.outputs]
        return Comparison(
            metric=scores[0][0],
            standings=[self._standing(at, own, decided) for at, (_, own) in enumerate(scores)],
            scored_on=scored.kind,
            scored=int(scored.labels.count()),
            decided_on=decided.kind,
            decided=len(decided.labels),
        )

    def _standing(self, at: int, score: float, rows: _Unseen) -> Standing:
        cutoff, old, new = self._on_data.cutoff, rows.outputs[0], rows.outputs[at]
        before, after = (self._predictors[j].decisions(rows.outputs[j], cutoff) for j in (0, at))
        changed = None if before is None else float(np.mean(before != after))
        # A condition picks rows of the audited table, whether or not the models were fitted on it.
        table = self._on_table if self._stage.levels else None
        moved = {
            level: same_share(level, self._explained(table[0]), self._explained(table[at]))
            for level in self._stage.levels
            if table
        }
        if cutoff is None:
            return Standing(score, changed, None, [*moved.items()], None)
        scores = self._explained(new)
        moved[cutoff.above] = level = same_share(cutoff.above, self._explained(old), scores)
        over, if_moved = np.mean(scores > cutoff.above), np.mean((scores > level) != before)
        return Standing(score, changed, float(over), [*moved.items()], float(if_moved))

    def _explained(self, outputs: Floats) -> Floats:
        columns = self._today.explained_outputs(outputs, self._stage.output)
        return outputs[np.arange(len(outputs)), columns]

    def _can_score(self, rows: _Unseen) -> bool:
        counts = rows.labels.value_counts().reindex(self._today.model.classes or (), fill_value=0)
        return bool(rows.labels.count() >= _FEWEST_ROWS and (counts >= _FEWEST_OF_A_CLASS).all())

    def _has_both_decisions(self, rows: _Unseen) -> bool:
        """A table of the declined alone would not show who else would be declined."""
        decisions = self._today.decisions(rows.outputs[0], self._on_data.cutoff)
        return len(rows.labels) >= _FEWEST_ROWS and (decisions is None or bool(np.ptp(decisions)))

    def _table_frame(self, name: str) -> pd.DataFrame:
        table = self._stage.table
        return table.frame(name, slice(None, None, -(-len(table) // _MOST_ROWS)))

    @cached_property
    def _on_table(self) -> list[Floats] | None:
        """Each model's predictions for the audited table, unless one refuses some row of it."""
        with suppress(InputError):
            return self._predicted(self._table_frame("rows"))
        return None

    @cached_property
    def _apart(self) -> list[_Unseen]:
        """The sets of rows that the models themselves were not fitted on."""
        data, found = self._stage.data, []
        rows, cells = self._table_frame("rows"), self._stage.table.has("cells")
        if self._stage.has_audit and self._on_table:
            new = self._not_in_training(rows)
            table = self._table_frame("cells") if cells else pd.DataFrame(index=rows.index)
            name = Matcher(table.columns).find(self._stage.target)
            labels = self._as_labels(table[name] if name else pd.Series(np.nan, rows.index))
            found.append(_Unseen("audit", [own[new] for own in self._on_table], labels[new]))
        if (target := data.column("holdout_target")) is not None:
            new = self._not_in_training(rows := data.frame("holdout"))
            outputs = [own[new] for own in self._predicted(rows)]
            found.append(_Unseen("holdout", outputs, self._as_labels(target)[new]))
        return found

    @cached_property
    def _out_of_fold(self) -> _Unseen:
        """Each training row, as predicted by each recipe when it is fitted on the other folds."""
        recipe, source = self._recipe, self._stage.today.source
        model, numbers = self._today.model, count()
        kept = [recipe.features[name] for name in sorted(model.inputs.categorical)]
        kept += [self._target] if model.classes else []
        folds = folds_of(recipe.features, kept, self._on_data.seed)
        held = [own for fold in range(FOLDS) if len(own := np.flatnonzero(folds == fold))]

        def by_fold(settings: dict[str, Any]) -> Iterator[Floats]:
            for rows in held:
                file = self._scratch / "model" / f"{next(numbers)}.joblib"
                file.parent.mkdir(exist_ok=True)
                others = recipe.take(np.setdiff1d(np.arange(len(folds)), rows))
                source.save_refit(file, others._replace(settings=settings), self._on_data.spellings)
                yield self._opened(source.as_refit("", file)).on_frame(recipe.features.iloc[rows])
                file.unlink()

        every = [{}, *(settings for settings, _ in self._stage.candidates)]
        outputs, order = [np.concatenate([*by_fold(own)]) for own in every], np.concatenate(held)
        weights = None if recipe.weights is None else recipe.weights.to_numpy()[order]
        return _Unseen("folds", outputs, self._labels.iloc[order], weights)

    def _opened(self, source: ModelSource) -> Predictor:
        return Predictor(self._on_data.open_refit(source), self._today.encoding)

    def _predicted(self, rows: pd.DataFrame) -> list[Floats]:
        parts = np.array_split(np.arange(len(rows)), -(-rows.size // _CELLS_PER_CALL))
        return [
            np.concatenate([predictor.on_frame(rows.iloc[part]) for part in parts])
            for predictor in self._predictors
        ]

    def _not_in_training(self, rows: pd.DataFrame) -> Any:
        fitted = len(training := self._recipe.features)
        groups = _equal_rows(pd.concat([training, rows], ignore_index=True))
        return ~np.isin(groups[fitted:], groups[:fitted])

    def _as_labels(self, target: pd.Series) -> pd.Series:
        """Returns another table's target in the model's terms, with gaps for unknown values."""
        if self._today.model.classes is None:
            return pd.to_numeric(target, errors="coerce").astype(float)
        first = ~self._target.duplicated().to_numpy()
        codes = Levels(self._target[first]).codes(target)
        return pd.Series(codes).map(dict(enumerate(self._labels[first])))


def folds_of(features: pd.DataFrame, kept: list[pd.Series], seed: int) -> Ints:
    """Returns each row's fold. Copies of a row, as after oversampling, share theirs.

    A value of a `kept` column that only one fold has could not be predicted there, so its rows get
    the fold -1, and are always fitted on.
    """
    groups = _equal_rows(features)
    if groups.max() + 1 < max(_DISTINCT * len(groups), 2 * FOLDS):
        groups = np.arange(len(groups))
    folds = np.random.default_rng(seed).permutation(groups.max() + 1)[groups] % FOLDS
    for column in kept:
        spread = pd.Series(folds).groupby(pd.factorize(column)[0]).transform("nunique")
        folds = np.where(spread.to_numpy() == 1, -1, folds)
    if (folds < 0).all():
        raise InputError("every training row has a category of its own, so none can be held out.")
    return np.asarray(folds)


def same_share(level: float, old: Floats, new: Floats) -> float:
    """Returns a short number with about as many `new` scores above it as `level` has `old` ones."""
    under = float(np.mean(old <= level))
    last = float(np.quantile(new, under, method="inverted_cdf"))
    # Halfway to the next score, so that it is neither 0 nor a score that many rows have.
    exact = (last + float(new[new > last].min(initial=new.max()))) / 2
    slack = _ROUNDING * min(under, 1 - under)
    shorter = (float(f"{exact:.{digits}g}") for digits in range(3, 18))
    return next(own for own in shorter if np.mean((new > own) != (new > exact)) <= slack)


def _equal_rows(frame: pd.DataFrame) -> Ints:
    """Numbers the distinct rows from 0, in the order in which they first occur."""
    return np.asarray(pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0])
