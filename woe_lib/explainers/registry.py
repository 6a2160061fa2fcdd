"""Maps each method's options class to its explainer."""

from typing import Any

import pandas as pd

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
    CustomOptions: Custom,
}


def build_explainer(problem: Problem, options: MethodOptions) -> Explainer[Any]:
    """Returns the explainer for the method that `options` describe."""
    return EXPLAINERS[type(options)](problem, options)


def exact_methods(model: Model, training: pd.DataFrame) -> list[str]:
    """Returns the noise-free methods that can read this prepared model, SHAP's first."""
    columnwise = model.columnwise(training)
    applies = {
        "tree_shap": TreeShap.applies(model.trees(), columnwise),
        "linear_shap": LinearShap.applies(columnwise),
        "exact_lime": ExactLime.applies(columnwise),
    }
    return [method for method, able in applies.items() if able]
