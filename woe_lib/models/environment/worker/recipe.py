"""Turns a fitted estimator into an unfitted one that is ready to be fitted in the same way.

Refits of a local model use it too, so that both are made by one recipe.
"""

from __future__ import annotations

import copy
import inspect
from typing import Any

_SEEDS = ("random_state", "random_seed", "seed")
# LightGBM's names for the number of rounds. Any of the others overrides the first.
LIGHTGBM_ROUNDS = (
    *("n_estimators", "num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees"),
    *("num_round", "num_rounds", "nrounds", "num_boost_round", "max_iter"),
)
# These fit copies of the one estimator that they hold.
_AROUND = (
    *("CalibratedClassifierCV", "BaseThresholdClassifier", "TransformedTargetRegressor"),
    *("OneVsRestClassifier", "BaseBagging"),
)
_SEED_RANGE = 2**31 - 1  # LightGBM's seeds are signed 32-bit numbers.


class NoRecipe(Exception):
    """The model does not hold the recipe for fitting it. The message says why."""


def chosen(obj: Any) -> Any:
    """Returns the estimator behind a bound method, a frozen estimator or a parameter search."""
    if hasattr(obj, "__self__") and obj.__name__ in ("predict", "predict_proba"):
        return chosen(obj.__self__)
    if _is(obj, "FrozenEstimator"):
        return chosen(obj.estimator)
    return chosen(obj.best_estimator_) if _is(obj, "BaseSearchCV") else obj


def unfitted(original: Any, seed: int | None, settings: dict[str, Any] | None = None) -> Any:
    """Returns a clone with random states `seed`, `seed + 1` and so on, or raises NoRecipe.

    With no `seed` it keeps the model's own. `settings` replace those of its learner.
    """
    fitted = chosen(original)
    if not (hasattr(fitted, "fit") and hasattr(fitted, "get_params")):
        raise NoRecipe("it is a function, a raw booster or an export, with no way to fit it")
    if _library(fitted) == "catboost" and not hasattr(fitted, "score"):
        raise NoRecipe("a CatBoost file does not hold the estimator that fitted it")
    try:
        estimator = _clone(fitted)
    except Exception as error:
        raise NoRecipe(f"it cannot be cloned ({type(error).__name__}: {error})") from error
    if _frozen(fitted):
        raise NoRecipe("its estimator is frozen, so fitting would leave it as it is")
    _as_fitted(_last(estimator), _last(fitted))
    if settings:
        _learner(estimator).set_params(**settings)
    if seed is not None:
        _set_seeds(estimator, seed)
    return estimator


def described_learner(original: Any) -> tuple[str, str, dict[str, Any]]:
    """Returns the module, the class's name and the plain settings of the model's learner."""
    learner = _learner(unfitted(original, None))
    given = {k: v.item() if _is(v, "generic") else v for k, v in learner.get_params().items()}
    plain = {k: v for k, v in given.items() if v is None or isinstance(v, (int, float, str))}
    return type(learner).__module__, type(learner).__name__, plain


def splits_its_rows(estimator: Any) -> bool:
    """Returns whether fitting an unfitted estimator holds rows out, in folds or to stop early."""
    params = estimator.get_params()
    for name, value in params.items():
        own = name.rpartition("__")[2]
        if own == "cv" or (own == "early_stopping" and value is True):
            return True
        # Only classic boosting has this without `early_stopping`, and stops early by it alone.
        switch = name.replace("n_iter_no_change", "early_stopping")
        if own == "n_iter_no_change" and value and switch not in params:
            return True
    return False


def weight_argument(estimator: Any) -> str:
    """Returns the name under which `fit` takes the sample weights of the last step."""
    return f"{_prefix(estimator)}sample_weight"


def by_function(function: Any, training: Any, target: Any, seed: int, weights: Any) -> Any:
    """Returns the user's refit. The function gets the weights if it has a `sample_weight`."""
    takes = weights is not None and "sample_weight" in inspect.signature(function).parameters
    seed %= _SEED_RANGE
    return function(training, target, seed, **({"sample_weight": weights} if takes else {}))


def fit_arguments(estimator: Any, categorical: list[int], weights: Any) -> dict[str, Any]:
    """Returns extra arguments for `fit`, which is where LightGBM takes its categorical columns."""
    arguments = {} if weights is None else {weight_argument(estimator): weights}
    if _library(_last(estimator)) == "lightgbm" and categorical:
        arguments[f"{_prefix(estimator)}categorical_feature"] = categorical
    return arguments


def _clone(fitted: Any) -> Any:
    """Returns an unfitted copy, in which each search is the estimator that it chose."""
    from sklearn.base import clone

    if _is(fitted, "BaseSearchCV"):
        return _clone(fitted.best_estimator_)
    if _is(fitted, "Pipeline"):
        pipeline = copy.copy(fitted)
        pipeline.steps = [(name, _clone(step)) for name, step in fitted.steps]
        return pipeline
    # scikit-learn cannot clone a CatBoost model that was given a list of categories.
    if _library(fitted) == "catboost":
        return type(fitted)(**fitted.get_params())
    return fitted if fitted is None or isinstance(fitted, str) else clone(fitted)


def _prefix(obj: Any) -> str:
    return f"{obj.steps[-1][0]}__{_prefix(obj.steps[-1][1])}" if _is(obj, "Pipeline") else ""


def _is(obj: Any, kind: str) -> bool:
    """Returns whether `obj` is of the class named `kind`, which an old scikit-learn may lack."""
    return any(own.__name__ == kind for own in type(obj).__mro__)


def _library(obj: Any) -> str:
    return type(obj).__module__.partition(".")[0]


def _last(obj: Any) -> Any:
    if _is(obj, "BaseSearchCV") and hasattr(obj, "best_estimator_"):
        return _last(obj.best_estimator_)
    return _last(obj.steps[-1][1]) if _is(obj, "Pipeline") else obj


def _learner(obj: Any) -> Any:
    """Returns the estimator that learns, inside any Pipelines, calibrators and the like."""
    last = _last(obj)
    if any(_is(last, kind) for kind in _AROUND):
        for name in ("estimator", "regressor", "base_estimator"):
            if hasattr(getattr(last, name, None), "fit"):
                return _learner(getattr(last, name))
    return last


def _frozen(obj: Any) -> bool:
    last = _last(obj)
    if _is(last, "FrozenEstimator"):
        return True
    members = [getattr(last, name, None) for name in ("estimator", "regressor")]
    members += [pair[1] for pair in getattr(last, "estimators", ())]
    return any(_frozen(member) for member in members if member is not None)


def _as_fitted(estimator: Any, fitted: Any) -> None:
    """Gives a booster's clone the settings of its fit. Early stopping becomes the rounds kept."""
    library = _library(fitted)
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
            kept = {
                name: fitted.best_iteration_
                for name in fitted.get_params()
                if name in LIGHTGBM_ROUNDS
            }
            estimator.set_params(**kept, **stops)
    elif hasattr(fitted, "do_early_stopping_"):  # Its default depends on the number of rows.
        estimator.set_params(early_stopping=bool(fitted.do_early_stopping_))
    elif library == "catboost":
        given = fitted.get_params()
        rounds = ("n_estimators", "num_boost_round", "num_trees")
        estimator.set_params(
            **{next((name for name in rounds if name in given), "iterations"): fitted.tree_count_},
            **{"random_state" if "random_state" in given else "random_seed": fitted.random_seed_},
            # Its default depends on the number of rounds.
            **{"eta" if "eta" in given else "learning_rate": fitted.learning_rate_},
            cat_features=fitted.get_cat_feature_indices(),
            use_best_model=False,
            allow_writing_files=False,
            thread_count=1,
        )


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
    owners = (own for own, value in params.items() if _is(value, "FrozenEstimator"))
    return any(name.startswith(f"{owner}__") for owner in owners)


def _shuffles(splitter: Any) -> bool:
    return hasattr(splitter, "random_state") and getattr(splitter, "shuffle", True)
