"""Turns a fitted estimator into an unfitted one that is ready to be fitted in the same way.

Refits of a local model use it too, so that both are made by one recipe.
"""

from __future__ import annotations

from typing import Any

_SEEDS = ("random_state", "random_seed", "seed")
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


def unfitted(original: Any, seed: int) -> Any:
    """Returns a clone with random states `seed`, `seed + 1` and so on, or raises NoRecipe."""
    from sklearn.base import clone

    fitted = chosen(original)
    if not (hasattr(fitted, "fit") and hasattr(fitted, "get_params")):
        raise NoRecipe("it is a function, a raw booster or an export, with no way to fit it")
    if _library(fitted) == "catboost" and not hasattr(fitted, "score"):
        raise NoRecipe("a CatBoost file does not hold the estimator that fitted it")
    try:
        # scikit-learn cannot clone a CatBoost model that was given a list of categories.
        catboost = _library(fitted) == "catboost"
        estimator = type(fitted)(**fitted.get_params()) if catboost else clone(fitted)
    except Exception as error:
        raise NoRecipe(f"it cannot be cloned ({type(error).__name__}: {error})") from error
    if _frozen(fitted):
        raise NoRecipe("its estimator is frozen, so fitting would leave it as it is")
    _as_fitted(_last(estimator), _last(fitted))
    _set_seeds(estimator, seed)
    return estimator


def fit_arguments(original: Any, categorical: list[int]) -> dict[str, Any]:
    """Returns extra arguments for `fit`, which is where LightGBM takes its categorical columns."""
    fitted, prefix = chosen(original), ""
    while _is(fitted, "Pipeline"):
        name, fitted = fitted.steps[-1]
        prefix += f"{name}__"
    if _library(fitted) == "lightgbm" and categorical:
        return {f"{prefix}categorical_feature": categorical}
    return {}


def _is(obj: Any, kind: str) -> bool:
    """Returns whether `obj` is of the class named `kind`, which an old scikit-learn may lack."""
    return any(own.__name__ == kind for own in type(obj).__mro__)


def _library(obj: Any) -> str:
    return type(obj).__module__.partition(".")[0]


def _last(obj: Any) -> Any:
    return _last(obj.steps[-1][1]) if _is(obj, "Pipeline") else obj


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
