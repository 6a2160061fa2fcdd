"""Fits a model again with another seed, and perhaps on a resample of its training rows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from woe_lib.arrays import Floats, Ints
from woe_lib.checks.refits import OTHER_WAYS
from woe_lib.data.columns.spellings import Spellings
from woe_lib.errors import InputError, listed
from woe_lib.importing import import_object
from woe_lib.models.calls import quoted
from woe_lib.models.converting import Converting, unwrapped
from woe_lib.models.environment.model import InEnvironment, RemotePipeline
from woe_lib.models.environment.worker.recipe import (
    NoRecipe,
    by_function,
    chosen,
    described_learner,
    fit_arguments,
    splits_its_rows,
    unfitted,
)
from woe_lib.models.levels import Levels
from woe_lib.models.model import Model
from woe_lib.models.pipeline import PipelineModel
from woe_lib.models.preparation import prepare
from woe_lib.models.recipe import Learner, Recipe
from woe_lib.models.threads import one_thread
from woe_lib.time_limit import time_limit


def check_refittable(original: Any) -> None:
    """Raises InputError if the model does not hold what is needed to fit it again."""
    with _refitting():
        if isinstance(original, InEnvironment):
            original.worker.call("check_refittable")
        else:
            unfitted(original, 0)


def learner_of(original: Any) -> Learner:
    """Describes the estimator inside the model that does the learning."""
    with _refitting():
        remote = isinstance(original, InEnvironment)
        return Learner(
            *(original.worker.call("learner") if remote else described_learner(original))
        )


def refit(
    original: Any,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int | None,
    bootstrap: bool,
    spellings: Spellings | None = None,
    weights: pd.Series | None = None,
    settings: dict[str, Any] | None = None,
) -> Any:
    """Returns a fitted clone of `original`, which is not changed. Unlabelled rows are left out.

    Its random states, in the order of `get_params`, are `seed`, `seed + 1` and so on, so that
    the members of an ensemble still differ. With no `seed` they are the model's own. A parameter
    search keeps the parameters that it chose.
    """
    with _refitting():
        estimator = unfitted(original, seed, settings)
    model, training = _prepared(PipelineModel(chosen(original)), training, spellings)
    recipe = Recipe(training, target, seed, bootstrap, weights)
    data, labels, kept = _fitting_data(model, recipe, splits=splits_its_rows(estimator))
    with _refitting(), time_limit(), model.calling(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The report says how closely the refits follow.
        estimator.fit(
            data, labels, **fit_arguments(estimator, sorted(model.final.categorical), kept)
        )
    return estimator


def refit_in_environment(
    model: Model,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int | None,
    bootstrap: bool,
    out: Path,
    spellings: Spellings | None = None,
    weights: pd.Series | None = None,
    settings: dict[str, Any] | None = None,
) -> None:
    """Refits as `refit` does, but in the model's worker, which pickles the result to `out`."""
    model = model.model if isinstance(model, Converting) else model
    assert isinstance(model, InEnvironment)
    with _refitting():
        splits = model.worker.call("check_refittable")
    if not isinstance(model, RemotePipeline):
        raise _refusal("it is one method of an estimator")
    prepared, training = _prepared(model, training, spellings)
    fitting = _fitting_data(
        prepared, Recipe(training, target, seed, bootstrap, weights), splits=splits
    )
    with _refitting():
        model.worker.call(
            "refit", *fitting, sorted(model.final.categorical), seed, str(out.absolute()), settings
        )


def refit_by_function(
    model: Model,
    recipe: Recipe,
    spellings: Spellings | None,
    folder: Path,
    out: Path | None = None,
) -> Any:
    """Returns what the user's function makes of the labelled rows, typed as `model` takes them.

    For a model in another environment it runs there, and the result is pickled to `out` instead.
    """
    recipe = recipe.labelled()
    inner, training = unwrapped(prepare(model, recipe.features, spellings), recipe.features)
    if isinstance(inner, PipelineModel) and inner.inputs.names:
        training = inner.fitting_input(training)
    function, seed = recipe.function, recipe.seed or 0
    arguments = (training.copy(), recipe.target, seed, recipe.weights)
    with _refitting("Check that the function takes `training, target, seed`, and returns a model."):
        if isinstance(inner, InEnvironment) and out is not None:
            paths = (str(path.absolute()) for path in (folder, out))
            return inner.worker.call("refit_by", function, *paths, *arguments)
        with time_limit(), one_thread():
            own = import_object(function, folder) if isinstance(function, str) else function
            fitted = by_function(own, *arguments)
        if out is not None:
            out.write_bytes(cloudpickle.dumps(fitted))
        return fitted


@contextmanager
def _refitting(advice: str = OTHER_WAYS) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if type(error).__name__ == NoRecipe.__name__:  # A worker's is another class.
            raise _refusal(str(error)) from error
        raise InputError(
            f"vary.model: the model failed to fit again ({quoted(error)}). {advice}"
        ) from error


def _refusal(reason: str) -> InputError:
    return InputError(f"vary.model cannot refit this model: {reason}. {OTHER_WAYS}")


def _prepared(
    model: PipelineModel, training: pd.DataFrame, spellings: Spellings | None
) -> tuple[PipelineModel, pd.DataFrame]:
    """Returns the model as trials show that it is to be called, and `training` as it takes it."""
    inner, training = unwrapped(prepare(model, training, spellings), training)
    assert isinstance(inner, PipelineModel)
    return inner, training


def _fitting_data(
    model: PipelineModel, recipe: Recipe, *, splits: bool
) -> tuple[Any, np.ndarray | None, Floats | None]:
    """Returns the rows, labels and weights for one refit of `model`, which `splits` them or not."""
    recipe = recipe.labelled()
    training, target = recipe.features, recipe.target
    labels = None if target is None else own_labels(model, training, target)
    drawn = np.arange(len(training))
    if recipe.bootstrap:
        kept = [training[name].to_numpy() for name in sorted(model.inputs.categorical)]
        if labels is not None and model.classes is not None:
            kept.append(labels)
        drawn = _resample(len(training), kept, recipe.seed or 0, copies=not splits)
    return (
        model.fitting_input(training.iloc[drawn].reset_index(drop=True)),
        None if labels is None else labels[drawn],
        None if recipe.weights is None else recipe.weights.to_numpy()[drawn],
    )


def own_labels(model: Model, training: pd.DataFrame, target: pd.Series) -> np.ndarray:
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


def _resample(rows: int, kept: list[np.ndarray], seed: int, *, copies: bool) -> Ints:
    """Returns a bootstrap sample, plus a row for each value in the `kept` columns that it missed.

    A refit that lacked a class or a category could not score the rows that the model scores.
    Where `copies` of a row could fall on both sides of a split, it is half of the rows instead,
    which varies a fit about as much.
    """
    rng = np.random.default_rng(seed)
    drawn = rng.integers(rows, size=rows) if copies else np.sort(rng.permutation(rows)[::2])
    for column in kept:
        codes = pd.factorize(column)[0]
        values, first = np.unique(codes, return_index=True)
        drawn = np.concatenate([drawn, first[~np.isin(values, codes[drawn])]])
    return drawn
