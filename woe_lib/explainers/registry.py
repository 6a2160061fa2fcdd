"""The explanation methods, by the name that a spec gives them."""

from typing import Any

from woe_lib.explainers.base import Explainer, Problem
from woe_lib.explainers.custom import Custom
from woe_lib.explainers.kernel_shap import KernelShap
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.explainers.permutation_shap import PermutationShap
from woe_lib.explainers.tree_shap import TreeShap
from woe_lib.spec.explainers import (
    CustomOptions,
    KernelShapOptions,
    LimeOptions,
    PermutationShapOptions,
    TreeShapOptions,
)
from woe_lib.spec.method import MethodOptions

EXPLAINERS: dict[type[MethodOptions], type[Explainer[Any]]] = {
    LimeOptions: Lime,
    KernelShapOptions: KernelShap,
    PermutationShapOptions: PermutationShap,
    TreeShapOptions: TreeShap,
    CustomOptions: Custom,
}


def build(problem: Problem, options: MethodOptions) -> Explainer[Any]:
    return EXPLAINERS[type(options)](problem, options)
