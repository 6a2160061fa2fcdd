"""Maps each method's options class to its explainer."""

from typing import Any

import pandas as pd

from woe_lib.explainers.additive_shap import AdditiveShap
from woe_lib.explainers.base import Explainer, Problem
from woe_lib.explainers.custom import Custom
from woe_lib.explainers.exact_lime import ExactLime
from woe_lib.explainers.kernel_shap import KernelShap
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.explainers.linear_shap import LinearShap
from woe_lib.explainers.permutation_shap import PermutationShap
from woe_lib.explainers.tree_shap import TreeShap
from woe_lib.models.model import Model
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


def build_explainer(problem: Problem, options: MethodOptions) -> Explainer[Any]:
    """Returns the explainer for the method that `options` describe."""
    return EXPLAINERS[type(options)](problem, options)


def exact_methods(model: Model, training: pd.DataFrame, *, may_call: bool = True) -> list[str]:
    """Returns the noise-free methods that can explain this prepared model, SHAP's first.

    `additive_shap` takes a trial. That is made only if no other method gives exact SHAP values, and
    the model may be called.
    """
    columnwise = model.columnwise(training)
    applies = {
        "tree_shap": TreeShap.applies(model.trees(), columnwise),
        "linear_shap": LinearShap.applies(columnwise),
        "exact_lime": ExactLime.applies(columnwise),
    }
    if may_call and not (applies["tree_shap"] or applies["linear_shap"]):
        applies = {"additive_shap": AdditiveShap.applies(model, training), **applies}
    return [method for method, able in applies.items() if able]
