"""Finds the models inside a wrapper whose score is their mean, or rises with theirs.

What a wrapper holds is read from it. What it does with that is checked against its predictions.
"""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import BaggingClassifier, BaggingRegressor, VotingClassifier, VotingRegressor
from sklearn.pipeline import make_pipeline

from woe_lib.arrays import Floats, Ints
from woe_lib.models.converting import Converting
from woe_lib.models.libraries import is_booster, library_of
from woe_lib.models.model import Model
from woe_lib.models.pipeline import PipelineModel
from woe_lib.models.wrappers import members, unwrap

_PROBE_ROWS = 1000
# As a share of the score's range. A steep calibrator magnifies single precision's rounding.
_LEVEL = 1e-4


class Member(NamedTuple):
    """Holds one model inside a wrapper.

    outputs: for each of the wrapper's outputs, the member's own that it rises with.
    follower: the model whose score rises with the member's: the wrapper, or one calibrated fold.
    """

    model: Model
    weight: float
    outputs: Ints
    follower: Model | None = None


@dataclass(frozen=True)
class Inner:
    """Holds the members of a wrapper, and the training rows that they were checked on.

    kind: "rising" for a function of one score, "mean" for a mean of the members' outputs, and
        "folds" for a mean of functions of one score each.
    """

    kind: Literal["rising", "mean", "folds"]
    members: list[Member]
    probe: pd.DataFrame

    def holds(self, wrapper: Model, rows: pd.DataFrame) -> bool:
        """Returns whether the wrapper does with its members on these rows what `kind` says."""
        if self.kind == "mean":
            mean = sum(each.weight * each.model.predict(rows) for each in self.members)
            return _alike(mean, wrapper.predict(rows))
        pairs = zip(self._on_probe, self._scores(rows), strict=True)
        return all(_rises(*np.concatenate(pair, axis=1)) for pair in pairs)

    def _scores(self, rows: pd.DataFrame) -> list[Floats]:
        """Returns, for each member, its follower's outputs and its own, as (2, row, output)."""
        return [
            np.stack([follower.predict(rows), model.predict(rows)[:, outputs]])
            for model, _, outputs, follower in self.members
            if follower
        ]

    @cached_property
    def _on_probe(self) -> list[Floats]:
        return self._scores(self.probe)


def inner_models(model: Model, training: pd.DataFrame) -> Inner | None:
    """Returns what the prepared model wraps, or None unless training rows bear that out."""
    core = model
    while isinstance(core, Converting):
        core = core.model
    if type(core) is not PipelineModel:
        return None
    steps, final = unwrap(core.fitted)
    probe = training.iloc[:: -(-len(training) // _PROBE_ROWS)].reset_index(drop=True)

    def opened(*last: Any) -> Model:
        own = _converted_as(model, PipelineModel(make_pipeline(*steps, *last)))
        own.prepare(training)
        return own

    try:
        if averaged := _averaged(final):
            total, outputs = sum(w for w, _ in averaged), np.arange(len(model.classes or [None]))
            found = [Member(opened(*last), weight / total, outputs) for weight, last in averaged]
            if any(len(each.model.classes or [None]) != len(outputs) for each in found):
                return None
            inner = Inner("mean", found, probe)
            return inner if inner.holds(model, probe) else None
        if len(folds := getattr(final, "calibrated_classifiers_", ())) > 1:
            each = [
                _member(opened(_with_fold(final, f)), opened(f.estimator), probe) for f in folds
            ]
            found = [own._replace(weight=1 / len(folds)) for own in each if own]
            return Inner("folds", found, probe) if len(found) == len(folds) else None
    except Exception:  # The members of someone's own class may fail in any way.
        return None
    for held in _held(final):
        try:
            if member := _member(model, opened(held), probe):
                return Inner("rising", [member], probe)
        except Exception:  # It takes something other than the features, as a calibrator does.
            continue
    return None


def _averaged(final: Any) -> list[tuple[float, list[Any]]]:
    """Returns the weight and the steps of each member of a vote or a bag."""
    if isinstance(final, BaggingClassifier | BaggingRegressor):
        blank = np.zeros((1, final.n_features_in_))
        return [
            (1.0, [ColumnTransformer([("own", "passthrough", own)]).fit(blank), _merged(each, own)])
            for each, own in zip(final.estimators_, final.estimators_features_, strict=True)
        ]
    if not isinstance(final, VotingClassifier | VotingRegressor):
        return []
    given = [1] * len(final.estimators) if final.weights is None else final.weights
    weights = [w for w, (_, own) in zip(given, final.estimators, strict=True) if own != "drop"]
    return [(float(w), [own]) for w, own in zip(weights, final.estimators_, strict=True) if w]


def _merged(member: Any, columns: Ints) -> Any:
    """Returns a bag's member with one copy in use of each column that it drew more than once.

    The Shapley values of two copies do not add up to the column's, except in a linear model.
    """
    _, first, which = np.unique(columns, return_index=True, return_inverse=True)
    if len(first) == len(columns) or hasattr(member, "coef_"):
        return member
    member = copy.deepcopy(member)
    # Any other kind of member raises AttributeError, and its bag is then not looked into.
    for each in np.ravel(getattr(member, "estimators_", [member])):
        splits = each.tree_.feature
        splits[splits >= 0] = first[which][splits[splits >= 0]]
    return member


def _held(final: Any) -> list[Any]:
    """Returns the estimators whose score `final` may be a function of."""
    if library_of(final) == "sklearn" or is_booster(library_of(final)):
        found = members(final)
        return found if len(found) == 1 else []
    own = getattr(final, "__dict__", {}).values()
    known = [each for each in own if hasattr(each, "predict") and not isinstance(each, type)]
    return [each for each in known if library_of(each) == "sklearn" or is_booster(library_of(each))]


def _with_fold(calibrator: Any, fold: Any) -> Any:
    alone = copy.copy(calibrator)
    alone.calibrated_classifiers_ = [fold]
    return alone


def _converted_as(wrapper: Model, member: Model) -> Model:
    if not isinstance(wrapper, Converting):
        return member
    return Converting(_converted_as(wrapper.model, member), wrapper.conversions)


def _member(follower: Model, model: Model, probe: pd.DataFrame) -> Member | None:
    """Returns the model as a member, if each output of the follower rises with one of its own."""
    outer, inner = follower.predict(probe), model.predict(probe)
    if max(outer.shape[1], inner.shape[1]) > 2 or not np.ptp(outer, axis=0).all():
        return None
    for order in (np.arange(inner.shape[1]), np.arange(inner.shape[1])[::-1]):
        outputs = order[: outer.shape[1]]
        if len(outputs) == outer.shape[1] and _rises(outer, inner[:, outputs]):
            return Member(model, 1.0, outputs, follower)
    return None


def _rises(outer: Floats, inner: Floats) -> bool:
    """Returns whether each column of `outer` is a function of `inner`'s that never falls."""
    for own, score in zip(outer.T, inner.T, strict=True):
        # Among equal scores the highest comes first, so that any difference is a fall.
        ordered = own[np.lexsort((-own, score))]
        if not (np.maximum.accumulate(ordered) - ordered <= _LEVEL * np.ptp(own)).all():
            return False
    return True


def _alike(ours: Floats | float, own: Floats) -> bool:
    return bool(np.allclose(ours, own, rtol=0, atol=1e-6 * np.abs(own).max()))
