"""Fits a model again with another seed, and perhaps on a resample of its training rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from woe_lib.arrays import Ints
from woe_lib.data.columns.spellings import Spellings
from woe_lib.errors import InputError, listed
from woe_lib.models.calls import quoted
from woe_lib.models.converting import Converting, unwrapped
from woe_lib.models.environment.model import InEnvironment, RemotePipeline
from woe_lib.models.environment.worker.recipe import NoRecipe, chosen, fit_arguments, unfitted
from woe_lib.models.levels import Levels
from woe_lib.models.model import Model
from woe_lib.models.pipeline import PipelineModel
from woe_lib.models.preparation import prepare
from woe_lib.time_limit import time_limit

_ALTERNATIVE = "Refit it yourself, and list the files: `vary: {model: [a.joblib, b.joblib]}`."


def check_refittable(original: Any) -> None:
    """Raises InputError if the model does not hold what is needed to fit it again."""
    with _refitting():
        if isinstance(original, InEnvironment):
            original.worker.call("check_refittable")
        else:
            unfitted(original, 0)


def refit(
    original: Any,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int,
    bootstrap: bool,
    spellings: Spellings | None = None,
) -> Any:
    """Returns a fitted clone of `original`, which is not changed. Unlabelled rows are left out.

    Its random states, in the order of `get_params`, are `seed`, `seed + 1` and so on, so that
    the members of an ensemble still differ. A parameter search keeps the parameters that it chose.
    """
    with _refitting():
        estimator = unfitted(original, seed)
    model, training = _prepared(PipelineModel(chosen(original)), training, spellings)
    data, labels = _fitting_data(model, training, target, seed, bootstrap)
    with _refitting(), time_limit(), model.calling(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The report says how closely the refits follow.
        estimator.fit(data, labels, **fit_arguments(original, sorted(model.final.categorical)))
    return estimator


def refit_in_environment(
    model: Model,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int,
    bootstrap: bool,
    out: Path,
    spellings: Spellings | None = None,
) -> None:
    """Refits as `refit` does, but in the model's worker, which pickles the result to `out`."""
    model = model.model if isinstance(model, Converting) else model
    check_refittable(model)
    if not isinstance(model, RemotePipeline):
        raise _refusal("it is one method of an estimator")
    prepared, training = _prepared(model, training, spellings)
    data, labels = _fitting_data(prepared, training, target, seed, bootstrap)
    categorical = sorted(model.final.categorical)
    with _refitting():
        model.worker.call("refit", data, labels, categorical, seed, str(out.absolute()))


@contextmanager
def _refitting() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if type(error).__name__ == NoRecipe.__name__:  # A worker's is another class.
            raise _refusal(str(error)) from error
        raise InputError(
            f"vary.model: the model failed to fit again ({quoted(error)}). {_ALTERNATIVE}"
        ) from error


def _refusal(reason: str) -> InputError:
    return InputError(f"vary.model cannot refit this model: {reason}. {_ALTERNATIVE}")


def _prepared(
    model: PipelineModel, training: pd.DataFrame, spellings: Spellings | None
) -> tuple[PipelineModel, pd.DataFrame]:
    """Returns the model as trials show that it is to be called, and `training` as it takes it."""
    inner, training = unwrapped(prepare(model, training, spellings), training)
    assert isinstance(inner, PipelineModel)
    return inner, training


def _fitting_data(
    model: PipelineModel,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int,
    bootstrap: bool,
) -> tuple[Any, np.ndarray | None]:
    """Returns the two arguments of `fit` for one refit of `model`."""
    labels = None
    if target is not None:
        known = target.notna().to_numpy()
        training, labels = training[known], _own_labels(model, training[known], target[known])
    if bootstrap:
        kept = [training[name].to_numpy() for name in sorted(model.inputs.categorical)]
        if labels is not None and model.classes is not None:
            kept.append(labels)
        drawn = _resample(len(training), kept, seed)
        training, labels = training.iloc[drawn], None if labels is None else labels[drawn]
    return model.fitting_input(training.reset_index(drop=True)), labels


def _own_labels(model: PipelineModel, training: pd.DataFrame, target: pd.Series) -> np.ndarray:
    """Returns `target` in terms of the model's classes.

    Labels that were coded before fitting, such as "Yes" as 1, go to the class that the model
    predicts for their rows.
    """
    if model.classes is None:
        return np.array(target.tolist())
    classes = Levels(model.classes)
    codes = classes.codes(target)
    positions, distinct = pd.factorize(target)
    if len(distinct) != len(model.classes):
        raise InputError(
            f"data.target holds {listed(distinct)}, and the model's classes are "
            f"{listed(model.classes)}. To refit it, give the labels that it was fitted on."
        )
    if np.isnan(codes).any():
        means = pd.DataFrame(model.predict(training)).groupby(positions).mean()
        codes = linear_sum_assignment(means.to_numpy(), maximize=True)[1][positions]
    return np.array(classes.values)[codes.astype(np.intp)]


def _resample(rows: int, kept: list[np.ndarray], seed: int) -> Ints:
    """Returns a bootstrap sample, plus a row for each value in the `kept` columns that it missed.

    A refit that lacked a class or a category could not score the rows that the model scores.
    """
    drawn = np.random.default_rng(seed).integers(rows, size=rows)
    for column in kept:
        codes = pd.factorize(column)[0]
        values, first = np.unique(codes, return_index=True)
        drawn = np.concatenate([drawn, first[~np.isin(values, codes[drawn])]])
    return drawn
