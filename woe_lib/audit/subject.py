"""Training the model if the spec asks for that, and checking whichever model there is."""

import uuid
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.audit.jobs import Job, Session, name_of, read_about, write_about
from woe_lib.audit.load import ModelSource
from woe_lib.audit.validate import Data
from woe_lib.checks.check import findings_of
from woe_lib.checks.finding import Finding
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError
from woe_lib.explainers.base import Problem
from woe_lib.models.predictor import Predictor
from woe_lib.spec.model import ModelOptions
from woe_lib.store.files import digest

_PROBE_ROWS = 200


@dataclass(frozen=True)
class Subject:
    """All that a worker needs to rebuild what is explained. `key` stands for it in cache names."""

    data: Data
    model: ModelSource
    output: str | bool | int | float
    seed: int
    key: str


class Opened(NamedTuple):
    problem: Problem
    rows: Floats
    row_ids: list[str]
    findings: list[Finding]


@dataclass(frozen=True)
class ModelAbout:
    description: str
    model_hash: str
    classifier: bool
    score_name: str | None
    score: float | None
    unused_features: list[str] | None
    findings: list[Finding]


def train(
    options: ModelOptions, data: Data, seed: int, folder: Path, session: Session
) -> ModelSource:
    key = digest(options, data.about().training_key, seed)
    job = Job("train", f"train {options.train}", key, _train, (options, data, seed))
    return ModelSource(key, folder, session.one("Training the model", job) / "model.joblib")


def subject_of(data: Data, model: ModelSource, output: Any, seed: int, session: Session) -> Subject:
    about = data.about()
    key = name_of(about.training_key, about.rows_key, model.key, output, seed)
    if model.outside_code:
        # That code may have been edited, so what the model predicts today joins the key.
        fresh = Subject(data, model, output, seed, uuid.uuid4().hex)
        job = Job("probe", "probe model", fresh.key, _probe, (fresh,))
        key = name_of(key, (session.one("Probing the model", job) / "predictions").read_text())
    return Subject(data, model, output, seed, key)


def check_model(subject: Subject, session: Session) -> ModelAbout:
    job = Job("check", "check model", subject.key, _check, (subject,))
    return read_about(session.one("Checking the model", job), ModelAbout)


def global_importances(
    subject: Subject, kind: str, groups: tuple[tuple[int, ...], ...], session: Session
) -> Floats:
    """(group,): the model's "permutation" or "native" importances."""
    key = (subject.key, kind, groups)
    job = Job("importance", f"{kind} importance", key, _importances, (subject, kind, groups))
    return np.asarray(np.load(session.one("Ranking the features", job) / "importances.npy"))


@lru_cache(maxsize=1)
def open_subject(subject: Subject) -> Opened:
    """Load the model and encode the data, once per worker."""
    loaded, data = subject.model.open(), subject.data
    training, rows = data.frame("training"), data.frame("rows")
    loaded.model.prepare(training)
    coded = {*data.about().categorical, *loaded.model.inputs.categorical}
    encoding = Encoding.fit(training, rows, coded)
    predictor = Predictor(loaded.model, encoding)
    problem = Problem(predictor, encoding.encode(training), subject.seed, subject.model.folder)
    # A plain function shows its classes only by being called.
    predictor(problem.training[:1])
    return Opened(
        problem, encoding.encode(rows), data.row_ids().tolist(), findings_of(loaded.checks)
    )


def explained_outputs(subject: Subject, rows: Floats) -> Ints:
    predictor = open_subject(subject).problem.predictor
    return predictor.explained_outputs(predictor(rows), subject.output)


def _train(output: Path, options: ModelOptions, data: Data, seed: int) -> None:
    from woe_lib.models.training import train as fit

    assert options.train is not None
    training, target = data.frame("training"), data.frame("target").iloc[:, 0]
    estimator = fit(options.train, options.params, training, target, data.about().categorical, seed)
    joblib.dump(estimator, output / "model.joblib")


def _probe(output: Path, subject: Subject) -> None:
    opened = open_subject(subject)
    seen = [_behaviour(opened.problem, rows) for rows in (opened.problem.training, opened.rows)]
    (output / "predictions").write_text(digest(seen))


def _behaviour(problem: Problem, rows: Floats) -> str:
    """A hash of some predictions, rounded so that another processor gives the same."""
    return digest(problem.predictor(rows[:_PROBE_ROWS]).astype(np.float32).tolist())


def _check(output: Path, subject: Subject) -> None:
    from woe_lib.models.checks import examine
    from woe_lib.models.training import held_out_score

    opened, data = open_subject(subject), subject.data
    problem = opened.problem
    model = problem.predictor.model
    explained_outputs(subject, opened.rows)
    checks = examine(problem.predictor, problem.training_frame, data.frame("rows"), subject.output)
    score_name = score = None
    if holdout := (data.folder / "holdout.arrow").exists():
        target = data.frame("holdout_target").iloc[:, 0]
        score_name, score = held_out_score(model, data.frame("holdout"), target)
    source, model_hash = subject.model, subject.model.key
    # Where no file of the user's settles what the model is, its predictions stand for it.
    if source.python or holdout:
        model_hash = digest(source.python, _behaviour(problem, problem.training))
    elif source.outside_code:
        model_hash = digest(source.key, _behaviour(problem, problem.training))
    findings = [*opened.findings, *findings_of(checks)]
    about = ModelAbout(
        description=model.description,
        model_hash=model_hash,
        classifier=model.classes is not None,
        score_name=score_name,
        score=score,
        unused_features=model.unused_features(problem.training_frame),
        findings=findings,
    )
    write_about(output, about)


def _importances(
    output: Path, subject: Subject, kind: str, groups: tuple[tuple[int, ...], ...]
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
    np.save(output / "importances.npy", found)
