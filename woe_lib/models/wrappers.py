"""Looks inside the objects that scikit-learn wraps around an estimator."""

import copy
from collections.abc import Iterator
from typing import Any

from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils.validation import check_is_fitted

from woe_lib.errors import InputError
from woe_lib.models.libraries import is_booster, library_of
from woe_lib.models.model import Threshold
from woe_lib.models.subclasses import pipeline_steps

_THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
# These hand all of their input, as it came, to fitted estimators under the attribute given.
_MEMBERS = {
    "CalibratedClassifierCV": "calibrated_classifiers_",
    "OneVsRestClassifier": "estimators_",
    "StackingClassifier": "estimators_",
    "StackingRegressor": "estimators_",
    "TransformedTargetRegressor": "regressor_",
    "VotingClassifier": "estimators_",
    "VotingRegressor": "estimators_",
}


def unwrap(obj: Any) -> tuple[list[Any], Any]:
    """Returns the transformers and final estimator, skipping wrappers that change no score."""
    if running := pipeline_steps(obj):
        *steps, last = running
        inner, final = unwrap(last)
        return [step for step in steps if step not in (None, "passthrough")] + inner, final
    if type(obj) is FrozenEstimator:
        return unwrap(obj.estimator)
    if isinstance(obj, BaseEstimator) and (
        library_of(obj) in ("sklearn", "imblearn") or is_booster(library_of(obj))
    ):
        try:
            check_is_fitted(obj)
        except NotFittedError:
            raise not_fitted(obj) from None
    if isinstance(obj, BaseSearchCV):
        return unwrap(obj.best_estimator_)
    if type(obj) in _THRESHOLDS:
        return unwrap(getattr(obj, "estimator_", obj.estimator))
    return [], obj


def not_fitted(obj: Any) -> InputError:
    """Returns the error for an estimator that has not been fitted."""
    return InputError(f"model is a {type(obj).__name__} that is not fitted. Fit it, then save it.")


def members(obj: Any) -> list[Any]:
    """Returns the fitted estimators that `obj` is known to pass its input to."""
    name = _MEMBERS.get(type(obj).__name__) if library_of(obj) == "sklearn" else None
    found = getattr(obj, name) if name else []
    if name == "calibrated_classifiers_":
        return [calibrated.estimator for calibrated in found]
    return found if isinstance(found, list) else [found]


def single_threaded(obj: Any) -> Any:
    """Returns `obj`, or if it holds boosters, a copy in which each is set to one thread.

    Only a booster's own settings can limit its threads.
    """
    if not members(obj) or not list(_boosters(obj)):
        return obj
    obj = copy.deepcopy(obj)
    for booster in _boosters(obj):
        booster.set_params(n_jobs=1)
    return obj


def _boosters(obj: Any) -> Iterator[Any]:
    _, final = unwrap(obj)
    if library_of(final) in ("xgboost", "lightgbm"):
        yield final
    for member in members(final):
        yield from _boosters(member)


def saved_threshold(obj: Any, classes: tuple[object, ...] | None, scale: str) -> Threshold | None:
    """Returns the threshold that the model's own `predict` applies, if one was saved in it."""
    if classes is None or len(classes) != 2:
        return None
    if running := pipeline_steps(obj):
        return saved_threshold(running[-1], classes, scale)
    if type(obj) is FrozenEstimator:
        return saved_threshold(obj.estimator, classes, scale)
    if isinstance(obj, BaseSearchCV):
        return saved_threshold(obj.best_estimator_, classes, scale)
    if library_of(obj) == "catboost" and hasattr(obj, "get_probability_threshold"):
        least = float(obj.get_probability_threshold())
        return None if least == 0.5 else Threshold(1, least)
    if type(obj) not in _THRESHOLDS:
        return None
    if (least := getattr(obj, "best_threshold_", getattr(obj, "threshold", "auto"))) == "auto":
        return None
    if obj.response_method == "decision_function" and scale == "probability":
        least = expit(least)
    scorer = getattr(obj, "_curve_scorer", None)
    label = getattr(obj, "pos_label", getattr(scorer, "_kwargs", {}).get("pos_label"))
    return Threshold(1 if label is None else classes.index(label), float(least))
