"""Training the model that a spec asks for, and fitting a model again for one run."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from woe_lib.audit.cache.stage import Job, cache_name
from woe_lib.audit.data import Data
from woe_lib.audit.model_on_data import open_refit, open_subject
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.load import ModelSource
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import Check
from woe_lib.errors import InputError
from woe_lib.explainers.refits import RefitComparison
from woe_lib.spec.method import Vary
from woe_lib.spec.model import ModelOptions

VERSION = 2
_LIBRARIES = ("scikit-learn", "scipy")
_FILE = "model.joblib"
_COMPARED_ROWS = 1000


def train_job(options: ModelOptions, data: Data, seed: int) -> Job[ModelSource]:
    summary = data.summary()
    if not data.file("target").exists():
        raise InputError(
            "model.train needs the column to predict. Name it in data.target, and keep it in the "
            "training data."
        )
    inputs = (options.train, options.model_dump(mode="json")["params"], seed)
    name = cache_name(
        "train", VERSION, _LIBRARIES, summary.training_key, summary.target_key, inputs
    )
    source = ModelSource(options, name, _LIBRARIES, name=_FILE)
    arguments = (options, data, seed)
    return Job(name, f"train {options.train}", _train, arguments, lambda f: replace(source, kept=f))


def refit_job(
    model: ModelSource, data: Data, bootstrap: bool, seed: int, behaviour: str = ""
) -> Job[ModelSource]:
    """A clone of `model`, fitted with the run's seed. One serves all rows and explainers.

    `behaviour` stands for what the model predicts, which shows an edit to code that it calls.
    """
    if model.options.missing is not None or model.options.sparse:
        raise InputError(
            "vary.model cannot refit a model that needs `missing` or `sparse`, as it does not hold "
            "the way that it was fitted. Refit it yourself, and list the files: "
            "`vary: {model: [a.json, b.json]}`."
        )
    summary = data.summary()
    inputs = (model.key, summary.training_key, summary.target_key, summary.spellings)
    name = cache_name("refit", VERSION, (), inputs, behaviour, bootstrap, seed)
    source = replace(model, digest=name, name=_FILE)
    arguments, timeout = (model, data, bootstrap, seed), model.options.timeout
    return Job(name, "refit", _refit, arguments, lambda f: replace(source, kept=f), timeout)


def compare_job(model: Examined, refits: list[ModelSource], vary: Vary) -> Job[list[Check]]:
    """How closely the refits follow the audited model. They were made by `how`, or are "files"."""
    name = cache_name("refits", VERSION, (), model.folder.name, [each.key for each in refits], vary)
    timeout = model.subject.model.options.timeout
    return Job(name, "compare refits", _compare, (model, refits, vary), read_checks, timeout)


def fit(
    options: ModelOptions, training: pd.DataFrame, target: Any, categorical: list[str], seed: int
) -> Any:
    from woe_lib.models.training import train

    assert options.train is not None
    return train(options.train, options.params, training, target, categorical, seed)


def _train(output: Path, options: ModelOptions, data: Data, seed: int) -> None:
    known = (data.frame("training"), data.column("target"), data.summary().categorical)
    joblib.dump(fit(options, *known, seed), _file_in(output))


def _refit(output: Path, model: ModelSource, data: Data, bootstrap: bool, seed: int) -> None:
    from woe_lib.models.refit import refit, refit_in_environment

    loaded, spellings = model.open(), data.summary().spellings
    how = (data.frame("training"), data.column("target"), seed, bootstrap)
    if model.environment:
        refit_in_environment(loaded.model, *how, _file_in(output), spellings)
    else:
        joblib.dump(refit(loaded.original, *how, spellings), _file_in(output))


def _file_in(output: Path) -> Path:
    (output / "model").mkdir()
    return output / "model" / _FILE


def _compare(output: Path, model: Examined, refits: list[ModelSource], vary: Vary) -> None:
    problem, rows, _ = open_subject(model.subject)
    comparison = RefitComparison(problem.predictor, rows, vary)
    for at, source in enumerate(refits):
        comparison.add(str(at), open_refit(problem, source, model.subject.spellings))
    write_checks(output, [comparison.check()])
