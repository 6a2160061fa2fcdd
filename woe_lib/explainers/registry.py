"""Maps each method's options class to its explainer."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from woe_lib.errors import InputError
from woe_lib.explainers.additive_shap import AdditiveShap
from woe_lib.explainers.base import Explainer, Problem
from woe_lib.explainers.custom import Custom
from woe_lib.explainers.engineered import Engineered
from woe_lib.explainers.exact_lime import ExactLime
from woe_lib.explainers.inner_score import InnerScore
from woe_lib.explainers.kernel_shap import KernelShap
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.explainers.linear_shap import LinearShap
from woe_lib.explainers.permutation_shap import PermutationShap
from woe_lib.explainers.tree_shap import TreeShap
from woe_lib.models.estimator import margin_scale
from woe_lib.models.model import Columnwise, Model
from woe_lib.spec.explainers import (
    AdditiveShapOptions,
    CustomOptions,
    ExactLimeOptions,
    KernelShapOptions,
    LimeOptions,
    LinearShapOptions,
    PermutationShapOptions,
    TreeShapOptions,
)
from woe_lib.spec.method import MethodOptions

if TYPE_CHECKING:
    from woe_lib.models.inner import Inner

EXPLAINERS: dict[type[MethodOptions], type[Explainer[Any]]] = {
    LimeOptions: Lime,
    ExactLimeOptions: ExactLime,
    KernelShapOptions: KernelShap,
    PermutationShapOptions: PermutationShap,
    TreeShapOptions: TreeShap,
    LinearShapOptions: LinearShap,
    AdditiveShapOptions: AdditiveShap,
    CustomOptions: Custom,
}
_EXACT = (TreeShap, LinearShap, AdditiveShap, ExactLime)


def build_explainer(problem: Problem, options: MethodOptions) -> Explainer[Any]:
    """Returns the explainer for the method that `options` describe.

    An exact method that does not apply to a wrapper is applied to the models inside it. Where it
    would apply from a later step of a Pipeline, its refusal says so.
    """
    explained = problem.explained
    try:
        explainer = _build(explained, options)
    except InputError as refusal:
        if step := EXPLAINERS[type(options)] in _EXACT and _step_that_suits(problem, options):
            raise InputError(
                f'{refusal} Or give reasons in the columns that the step "{step}" takes, where it '
                f"does apply: set `model.features_from: {step}`."
            ) from refusal
        raise
    return explainer if explained is problem else Engineered(problem, explainer)


def _step_that_suits(problem: Problem, options: MethodOptions) -> str | None:
    from woe_lib.models.engineering import fronts_of  # This imports scikit-learn.

    for step, front in fronts_of(problem.predictor.model).items():
        with suppress(InputError):
            if front.before and front.has_own_names(problem.training_frame):
                _build(replace(problem, features_from=step).explained, options)
                return step
    return None


def _build(problem: Problem, options: MethodOptions) -> Explainer[Any]:
    method = EXPLAINERS[type(options)]
    try:
        return method(problem, options)
    except InputError:
        inner = (
            _inner(problem.predictor.model, problem.training_frame) if method in _EXACT else None
        )
        if inner is None:
            raise
    return InnerScore(problem, options, inner, _build)


def exact_methods(model: Model, training: pd.DataFrame, *, may_call: bool = True) -> list[str]:
    """Returns the noise-free methods that can explain this prepared model, SHAP's first.

    `additive_shap` takes a trial. That is made only if no other method gives exact SHAP values, and
    the model may be called.
    """
    found = list(_reading(model, training))
    if not may_call or {"tree_shap", "linear_shap"} & set(found):
        return found
    return ["additive_shap", *found] if _is_additive(model, training) else found


def _reading(model: Model, training: pd.DataFrame) -> dict[str, str]:
    """Returns the methods that read the model, or else all its members, and the scale of each."""
    columnwise, trees, found = model.columnwise(training), model.trees(), {}
    if TreeShap.applies(trees, columnwise):
        found["tree_shap"] = trees.scale if trees else _scale(columnwise)
    if LinearShap.applies(columnwise):
        found["linear_shap"] = _scale(columnwise)
    if ExactLime.applies(columnwise):
        found["exact_lime"] = _scale(columnwise)
    if found or (inner := _inner(model, training)) is None:
        return found
    found = _reading(inner.members[0].model, training)
    for each in inner.members[1:]:
        own = _reading(each.model, training) if found else {}
        found = {method: scale for method, scale in found.items() if own.get(method) == scale}
    return found


def _scale(columnwise: Columnwise | None) -> str:
    assert columnwise is not None
    if columnwise.ensemble is not None:
        return columnwise.ensemble.scale
    return margin_scale(columnwise.linear.link if columnwise.linear else None)


def _is_additive(model: Model, training: pd.DataFrame) -> bool:
    if AdditiveShap.applies(model, training):
        return True
    inner = _inner(model, training)
    return inner is not None and all(_is_additive(each.model, training) for each in inner.members)


def _inner(model: Model, training: pd.DataFrame) -> "Inner | None":
    from woe_lib.models.inner import inner_models  # This imports scikit-learn.

    return inner_models(model, training)
