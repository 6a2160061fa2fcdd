"""Checking a model on the audited rows, before anything is explained."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.cache.stage import Job, cache_name, read_summary, write_summary
from woe_lib.audit.data import Data
from woe_lib.audit.model_on_data import Subject, open_subject
from woe_lib.audit.stages.load import ModelSource
from woe_lib.checks.catalog import write_checks
from woe_lib.checks.models import ProductionScore
from woe_lib.errors import InputError
from woe_lib.explainers.base import Problem
from woe_lib.explainers.registry import exact_methods
from woe_lib.explainers.row_keys import Keys, row_keys
from woe_lib.models.levels import Levels
from woe_lib.models.predictor import Predictor
from woe_lib.models.swap import answers_key, fixed_rows, refuse_swap
from woe_lib.store.files import digest

VERSION = 2
_BEHAVIOUR_ROWS = 200


@dataclass(frozen=True)
class ModelSummary:
    """`key` stands for the model and its training data in the names of tiles.

    `canary` holds its answers for some fixed training rows, where nothing else pins it down.
    """

    key: str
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
class Examined:
    """The output of an `examine` job."""

    subject: Subject
    summary: ModelSummary
    folder: Path

    def outputs(self) -> Ints:
        """(row,): the column of the model's output that is explained."""
        return np.asarray(np.load(self.folder / "outputs.npy"))

    def predictions(self) -> Floats:
        """(row,): the model's own value of that output."""
        return np.asarray(np.load(self.folder / "predictions.npy"))

    def row_keys(self) -> Keys:
        """(row,): stands for each row's values, its explained class and, if need be, its score."""
        return np.asarray(np.load(self.folder / "keys.npy"))


def examine_job(
    model: ModelSource, data: Data, output: Any, seed: int, fresh: str, audited: Examined | None
) -> Job[Examined]:
    """An explainer's own model explains, for each row, the class that the `audited` one does."""
    subject = Subject.of(model, data, seed, fresh)
    inputs = (model.key, model.opaque and fresh, data.folder.name, output, seed)
    return Job(
        cache_name("examine", VERSION, ["scikit-learn"], inputs, audited and audited.folder.name),
        "check model",
        _examine,
        (subject, data, output, audited),
        partial(_read, subject),
        model.options.timeout,
    )


def importance_job(model: Examined, kind: str, groups: tuple[tuple[int, ...], ...]) -> Job[Floats]:
    """(group,): the model's "permutation" or "native" importances."""
    subject = model.subject
    return Job(
        cache_name("importance", VERSION, (), model.summary.key, subject.seed, kind, groups),
        f"{kind} importance",
        _importances,
        (subject, kind, groups, model.summary.canary),
        lambda folder: np.asarray(np.load(folder / "importances.npy")),
        subject.model.options.timeout,
    )


def check_canary(problem: Problem, canary: list[list[float]] | None) -> None:
    """Refuse a model that no longer answers as it did when it was examined."""
    if canary is not None:
        now = problem.predictor(fixed_rows(problem.training))
        refuse_swap(np.array(canary), now, problem.predictor.model.description)


def _read(subject: Subject, folder: Path) -> Examined:
    return Examined(subject, read_summary(folder, ModelSummary), folder)


def _examine(
    folder: Path, subject: Subject, data: Data, output: Any, audited: Examined | None
) -> None:
    from woe_lib.models.checks import examine

    problem, rows, checks = open_subject(subject)
    predictor, source = problem.predictor, subject.model
    model, predicted = predictor.model, predictor(rows)
    outputs = _same_classes(predictor, audited) if audited else None
    if outputs is None:
        outputs = predictor.explained_outputs(predicted, output)
    # What production logged is the audited model's score, and no other's.
    logged = None if audited else data.column("scores")
    own = examine(
        predictor,
        problem.training_frame,
        data.frame("rows"),
        output,
        scores=None if logged is None else [None if pd.isna(s) else s for s in logged],
        row_ids=data.row_ids().tolist(),
    )
    checks = [
        *checks,
        *(each for each in own if not (audited and isinstance(each, ProductionScore))),
    ]

    # An endpoint's replicas differ in their last digits. Its fixed rows alone stand for it.
    scores = predicted.astype(np.float32) if source.code else np.empty((len(rows), 0))
    np.save(folder / "keys.npy", row_keys(predictor.encoding, rows, np.c_[outputs, scores]))
    np.save(folder / "outputs.npy", outputs)
    np.save(folder / "predictions.npy", predicted[np.arange(len(rows)), outputs])
    behaviour = digest(predictor(problem.training[:_BEHAVIOUR_ROWS]).astype(np.float32).tolist())
    if source.options.url:
        behaviour = answers_key(predictor(fixed_rows(problem.training)))
    score_name, score = _score(predictor, data, held_out=bool(source.options.train))
    about = data.summary()
    summary = ModelSummary(
        key=digest(source.key, about.training_key, about.spellings, source.opaque and behaviour),
        description=model.description,
        model_hash=_model_hash(source, behaviour),
        classes=None if model.classes is None else [*map(str, model.classes)],
        score_name=score_name,
        score=score,
        unused_features=model.unused_features(problem.training_frame),
        canary=predictor(fixed_rows(problem.training)).tolist() if source.opaque else None,
        exact_methods=exact_methods(model, problem.training_frame),
        can_vary=_can_vary(predictor, source, data),
    )
    write_summary(folder, summary)
    write_checks(folder, checks)


def _can_vary(
    predictor: Predictor, source: ModelSource, data: Data
) -> Literal["input", "model"] | None:
    """The cheapest kind of `vary` that would be accepted."""
    from woe_lib.models.refit import check_refittable

    if any(column.levels is None for column in predictor.encoding.columns):
        return "input"
    try:
        check_refittable(source.open().original)
    except InputError:
        return None
    return "model" if data.file("target").exists() else None


def _same_classes(predictor: Predictor, audited: Examined) -> Ints | None:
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


def _model_hash(source: ModelSource, behaviour: str) -> str:
    """Where no file of the user's settles what the model is, its predictions stand for it."""
    options = source.options
    if options.python or options.train or options.url:
        return digest(options.python or options.url, behaviour)
    return digest(source.digest, behaviour) if source.opaque else source.digest


def _importances(
    output: Path,
    subject: Subject,
    kind: str,
    groups: tuple[tuple[int, ...], ...],
    canary: list[list[float]] | None,
) -> None:
    from woe_lib.models.importance import permutation_importances

    problem, members = open_subject(subject).problem, [list(group) for group in groups]
    model = problem.predictor.model
    if kind == "permutation":
        found = permutation_importances(problem.predictor, problem.training, members, problem.seed)
    elif (native := model.native_importances(problem.training_frame)) is not None:
        found = np.array([native[group].sum() for group in members])
    else:
        raise InputError(
            f"importance is `native`, but the model ({model.description}) has no importances of "
            "its own. Remove it, to use permutation importance."
        )
    check_canary(problem, canary)
    np.save(output / "importances.npy", found)
