"""Checks a model on the audited rows, before anything is explained."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.cache.stage import CachedStage, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.model_on_data import ModelOnData
from woe_lib.checks.catalog import write_checks
from woe_lib.checks.check import Check
from woe_lib.checks.scores import ProductionScore
from woe_lib.errors import InputError, listed
from woe_lib.explainers.base import Problem
from woe_lib.explainers.registry import exact_methods
from woe_lib.explainers.row_keys import Keys, row_keys
from woe_lib.hashing import digest
from woe_lib.models.levels import Levels
from woe_lib.models.predictor import Cutoff, Predictor
from woe_lib.models.sources import ModelSource
from woe_lib.models.swap import fixed_rows, refuse_swap


@dataclass(frozen=True)
class ModelSummary:
    """What checking a model found.

    values_key: the cache key of the model and its training data, which goes into tiles' names.
    predictions_hash: a hash of what it predicts for some training rows.
    canary: those predictions themselves, for a model that can change without notice.
    exact_methods: the methods without sampling noise that can explain it.
    can_vary: the cheapest kind of `vary` that would be accepted for it.
    """

    values_key: str
    predictions_hash: str
    description: str
    model_hash: str
    classes: list[str] | None
    score_name: str | None
    score: float | None
    unused_features: list[str] | None
    canary: list[list[float]] | None
    exact_methods: list[str]
    can_vary: Literal["input", "model"] | None


@dataclass(frozen=True)
class CheckedModel:
    """A model that has passed its checks on the audit's data."""

    on_data: ModelOnData
    summary: ModelSummary
    folder: Path

    @property
    def cache_key(self) -> str:
        return self.folder.name

    @property
    def source(self) -> ModelSource:
        """The model's source. One that can change without notice is keyed by its predictions."""
        source = self.on_data.model
        if source.can_change_unseen:
            return replace(source, fingerprint=self.summary.predictions_hash)
        return source

    def outputs(self) -> Ints:
        """Returns the column of the model's output that is explained, as (row,)."""
        return np.asarray(np.load(self.folder / "outputs.npy"))

    def predictions(self) -> Floats:
        """Returns the model's own value of that output, as (row,)."""
        return np.asarray(np.load(self.folder / "predictions.npy"))

    def row_keys(self) -> Keys:
        """Returns a hash of each row's values, its explained class and, if need be, its score."""
        return np.asarray(np.load(self.folder / "keys.npy"))

    def check_unchanged(self) -> None:
        """In a worker, raises InputError if the model no longer predicts as it did when checked."""
        if (canary := self.summary.canary) is not None:
            problem = self.on_data.open().problem
            now = problem.predictor(fixed_rows(problem.training))
            refuse_swap(np.array(canary), now, problem.predictor.model.description)


@dataclass(frozen=True)
class CheckModel(CachedStage[CheckedModel]):
    """Refuses a model whose explanations would not be its own, and records what is known of it.

    An explainer's own model explains, for each row, the class that the `audited` one does.
    """

    name = "check"
    title = "Checking the model"
    label = "check model"
    version = 5
    libraries = ("scikit-learn",)

    model: ModelSource
    data: Data
    output: Any
    seed: int
    audited: CheckedModel | None = None
    cutoff: float | None = None
    score_as: str | None = None

    @property
    def _on_data(self) -> ModelOnData:
        cutoff = None if self.cutoff is None else Cutoff(self.output, self.cutoff)
        return ModelOnData.of(self.model, self.data, self.seed, cutoff)

    def compute(self, folder: Path) -> None:
        problem, rows, checks = self._on_data.open()
        predictor = problem.predictor
        if problem.features != (features := self.data.summary().features):
            raise InputError(
                f"model gives reasons in {listed(problem.features)}, and the audited one in "
                f"{listed(features)}, so they cannot be compared. Give both a `features_from` "
                "whose step takes the same columns."
            )
        if self.cutoff is not None:
            predictor.check_cutoff(Cutoff(self.output, self.cutoff))
        write_checks(folder, [*checks, *self._checks(problem)])
        predicted = predictor(rows)
        outputs = _same_classes(predictor, self.audited) if self.audited else None
        if outputs is None:
            outputs = predictor.explained_outputs(predicted, self.output)
        # An edit to the user's code shows in the scores. Other models' scores need no hashing.
        scores = predicted.astype(np.float32) if self.model.code else np.empty((len(rows), 0))
        np.save(folder / "keys.npy", row_keys(predictor.encoding, rows, np.c_[outputs, scores]))
        np.save(folder / "outputs.npy", outputs)
        np.save(folder / "predictions.npy", predicted[np.arange(len(rows)), outputs])
        write_summary(folder, self._summary(problem))

    def read(self, folder: Path) -> CheckedModel:
        return CheckedModel(self._on_data, read_summary(folder, ModelSummary), folder)

    def _checks(self, problem: Problem) -> list[Check]:
        from woe_lib.models.checks import check_model

        # What production logged is the audited model's score, and no other's.
        logged = None if self.audited else self.data.column("scores")
        found = check_model(
            problem.predictor,
            problem.training_frame,
            self.data.frame("rows"),
            self.output,
            scores=None if logged is None else [None if pd.isna(s) else s for s in logged],
            row_ids=self.data.row_ids().tolist(),
            score_as=self.score_as,
            variants=self.data.summary().variants,
        )
        return [each for each in found if not (self.audited and isinstance(each, ProductionScore))]

    def _summary(self, problem: Problem) -> ModelSummary:
        source, predictor, model = self.model, problem.predictor, problem.predictor.model
        predictions_hash = source.hash_predictions(predictor, problem.training)
        unseen, data = source.can_change_unseen, self.data.summary()
        score_name, score = _score(predictor, self.data, held_out=bool(source.options.train))
        explained = problem.explained
        rest, features = explained.predictor.model, explained.training_frame
        return ModelSummary(
            values_key=digest(
                source.identity,
                data.training_key,
                data.spellings,
                model.found_codes,
                unseen and predictions_hash,
            ),
            predictions_hash=predictions_hash,
            description=model.description,
            model_hash=source.model_hash(predictions_hash),
            classes=None if model.classes is None else [*map(str, model.classes)],
            score_name=score_name,
            score=score,
            unused_features=rest.unused_features(features),
            canary=predictor(fixed_rows(problem.training)).tolist() if unseen else None,
            exact_methods=exact_methods(rest, features, may_call=not source.rows_are_costly),
            can_vary=_can_vary(predictor, source, self.data),
        )


def _can_vary(
    predictor: Predictor, source: ModelSource, data: Data
) -> Literal["input", "model"] | None:
    """Returns the cheapest kind of `vary` that would be accepted, or None."""
    from woe_lib.models.refit import check_refittable

    if any(column.levels is None for column in predictor.encoding.columns):
        return "input"
    try:
        check_refittable(source.open().original)
    except InputError:
        return None
    return "model" if data.file("target").exists() else None


def _same_classes(predictor: Predictor, audited: CheckedModel) -> Ints | None:
    theirs, own = audited.summary.classes, predictor.model.classes
    if theirs is None and own is None:
        return None
    labels = [*map(str, own or ())]
    if sorted(labels) != sorted(theirs or ()):
        raise InputError(
            f"model has the classes {labels}, and the audited one has {theirs or []}, so their "
            "reasons would be for different things. Give a model of the same target."
        )
    return np.array([labels.index(label) for label in theirs or ()])[audited.outputs()]


def _score(predictor: Predictor, data: Data, *, held_out: bool) -> tuple[str | None, float | None]:
    from woe_lib.models.training import held_out_score

    held_out = held_out and data.file("holdout").exists()
    rows, target = ("holdout", "holdout_target") if held_out else ("rows", "audit_target")
    if (known := data.column(target)) is None:
        return None, None
    classes = predictor.model.classes
    # A target in other terms than the model's would give a score that means nothing.
    if not (held_out or (not Levels(classes).unseen(known) if classes else _numeric(known))):
        return None, None
    return held_out_score(predictor.model, data.frame(rows), known)


def _numeric(target: Any) -> bool:
    return bool(target.dtype.kind in "fiu" and target.nunique() > 2)
