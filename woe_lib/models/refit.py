"""Fitting a model again with another seed, and perhaps on a resample of its training rows."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline

from woe_lib.arrays import Ints
from woe_lib.errors import InputError, listed
from woe_lib.models.calls import quoted
from woe_lib.models.estimators import library_of
from woe_lib.models.levels import Levels
from woe_lib.models.pipeline import PipelineModel, one_thread
from woe_lib.models.preparation import Converting, Spellings, prepare
from woe_lib.models.wrappers import members
from woe_lib.time_limit import time_limit

_ALTERNATIVE = "Refit it yourself, and list the files: `vary: {model: [a.joblib, b.joblib]}`."
_SEEDS = ("random_state", "random_seed", "seed")
_SEED_RANGE = 2**31 - 1  # LightGBM's seeds are signed 32-bit numbers.


def check_refittable(original: Any) -> None:
    """Refuse a model that does not hold the recipe for fitting it."""
    _unfitted(original)


def refit(
    original: Any,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int,
    bootstrap: bool,
    spellings: Spellings | None = None,
) -> Any:
    """A fitted clone of `original`, which is left as it is. Rows with no label are left out.

    Its random states, in the order of `get_params`, are `seed`, `seed + 1` and so on, so that
    the members of an ensemble still differ. A parameter search keeps the parameters that it chose.
    """
    estimator = _unfitted(original)
    _set_seeds(estimator, seed)
    model = PipelineModel(_chosen(original))
    if isinstance(prepared := prepare(model, training, spellings), Converting):
        training = prepared.converted(training)
    data, labels = fitting_data(model, training, target, seed, bootstrap)
    try:
        with time_limit(), one_thread(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The report says how closely the refits follow.
            estimator.fit(data, labels, **_fit_arguments(original, model))
    except (OSError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"vary.model: the model failed to fit again ({quoted(error)}). {_ALTERNATIVE}"
        ) from error
    return estimator


def fitting_data(
    model: PipelineModel,
    training: pd.DataFrame,
    target: pd.Series | None,
    seed: int,
    bootstrap: bool,
) -> tuple[Any, np.ndarray | None]:
    """The two arguments of `fit` for one refit of the prepared `model`."""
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


def _chosen(obj: Any) -> Any:
    """The estimator itself, given its bound method, a frozen one or the search that chose it."""
    if hasattr(obj, "__self__") and obj.__name__ in ("predict", "predict_proba"):
        return _chosen(obj.__self__)
    if isinstance(obj, FrozenEstimator):
        return _chosen(obj.estimator)
    return _chosen(obj.best_estimator_) if isinstance(obj, BaseSearchCV) else obj


def _unfitted(original: Any) -> Any:
    fitted = _chosen(original)
    if not (hasattr(fitted, "fit") and hasattr(fitted, "get_params")):
        raise _refusal("it is a function, a raw booster or an export, with no way to fit it")
    if library_of(fitted) == "catboost" and not hasattr(fitted, "score"):
        raise _refusal("a CatBoost file does not hold the estimator that fitted it")
    try:
        # scikit-learn cannot clone a CatBoost model that was given a list of categories.
        catboost = library_of(fitted) == "catboost"
        estimator = type(fitted)(**fitted.get_params()) if catboost else clone(fitted)
    except Exception as error:
        raise _refusal(f"it cannot be cloned ({quoted(error)})") from error
    if _frozen(fitted):
        raise _refusal("its estimator is frozen, so fitting would leave it as it is")
    _as_fitted(_last(estimator), _last(fitted))
    return estimator


def _refusal(reason: str) -> InputError:
    return InputError(f"vary.model cannot refit this model: {reason}. {_ALTERNATIVE}")


def _last(obj: Any) -> Any:
    return _last(obj.steps[-1][1]) if isinstance(obj, Pipeline) else obj


def _frozen(obj: Any) -> bool:
    last = _last(obj)
    return isinstance(last, FrozenEstimator) or any(map(_frozen, members(last)))


def _as_fitted(estimator: Any, fitted: Any) -> None:
    """Give a booster what its `fit` was told. Early stopping becomes the rounds that it kept."""
    library = library_of(fitted)
    if library == "xgboost":
        estimator.set_params(n_jobs=1)
        if (best := fitted.get_booster().attr("best_iteration")) is not None:
            estimator.set_params(
                n_estimators=int(best) + 1, early_stopping_rounds=None, callbacks=None
            )
    elif library == "lightgbm":
        estimator.set_params(n_jobs=1, verbose=-1)
        if fitted.best_iteration_:
            stops = {name: 0 for name in fitted.get_params() if name.startswith("early_stopping")}
            estimator.set_params(n_estimators=fitted.best_iteration_, **stops)
    elif library == "catboost":
        given = fitted.get_params()
        rounds = ("n_estimators", "num_boost_round", "num_trees")
        estimator.set_params(
            **{next((name for name in rounds if name in given), "iterations"): fitted.tree_count_},
            **{"random_state" if "random_state" in given else "random_seed": 0},
            learning_rate=fitted.learning_rate_,  # Its default depends on the number of rounds.
            cat_features=fitted.get_cat_feature_indices(),
            use_best_model=False,
            allow_writing_files=False,
            thread_count=1,
        )


def _fit_arguments(original: Any, model: PipelineModel) -> dict[str, Any]:
    """LightGBM takes columns of category codes as an argument of `fit`."""
    fitted, prefix = _chosen(original), ""
    while isinstance(fitted, Pipeline):
        name, fitted = fitted.steps[-1]
        prefix += f"{name}__"
    if library_of(fitted) == "lightgbm" and model.final.categorical:
        return {f"{prefix}categorical_feature": sorted(model.final.categorical)}
    return {}


def _set_seeds(estimator: Any, seed: int) -> None:
    params = estimator.get_params()
    names = [name for name in params if _is_seed(name) and not _inside_frozen(name, params)]
    splitters = [own for own in params.values() if hasattr(own, "split") and _shuffles(own)]
    seeds = ((seed + offset) % _SEED_RANGE for offset in range(len(names) + len(splitters)))
    estimator.set_params(**{name: next(seeds) for name in names})
    for splitter in splitters:
        splitter.random_state = next(seeds)


def _is_seed(name: str) -> bool:
    own = name.rpartition("__")[2]
    return own in _SEEDS or own.endswith("_seed")


def _inside_frozen(name: str, params: dict[str, Any]) -> bool:
    owners = (own for own, value in params.items() if isinstance(value, FrozenEstimator))
    return any(name.startswith(f"{owner}__") for owner in owners)


def _shuffles(splitter: Any) -> bool:
    return hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)


def _own_labels(model: PipelineModel, training: pd.DataFrame, target: pd.Series) -> np.ndarray:
    """`target` as the model's classes.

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
    """A bootstrap draw, and one more row for each value in the `kept` columns that it missed.

    A refit that lacked a class or a category could not score the rows that the model scores.
    """
    drawn = np.random.default_rng(seed).integers(rows, size=rows)
    for column in kept:
        codes = pd.factorize(column)[0]
        values, first = np.unique(codes, return_index=True)
        drawn = np.concatenate([drawn, first[~np.isin(values, codes[drawn])]])
    return drawn
