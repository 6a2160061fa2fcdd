"""The explanation methods, by the name that a spec gives them."""

from typing import Any

from woe_lib.explainers.base import Explainer, MethodOptions, Problem
from woe_lib.explainers.custom import Custom, CustomOptions
from woe_lib.explainers.imported import ImportedOptions
from woe_lib.explainers.kernel_shap import KernelShap, KernelShapOptions
from woe_lib.explainers.lime_tabular import Lime, LimeOptions
from woe_lib.explainers.permutation_shap import PermutationShap, PermutationShapOptions
from woe_lib.explainers.tree_shap import TreeShap, TreeShapOptions

EXPLAINERS: dict[type[MethodOptions], type[Explainer[Any]]] = {
    LimeOptions: Lime,
    KernelShapOptions: KernelShap,
    PermutationShapOptions: PermutationShap,
    TreeShapOptions: TreeShap,
    CustomOptions: Custom,
}

_OPTIONS: list[type[MethodOptions]] = [*EXPLAINERS, ImportedOptions]
METHODS: dict[str, type[MethodOptions]] = {
    options.model_fields["method"].default: options for options in _OPTIONS
}


def build(problem: Problem, options: MethodOptions) -> Explainer[Any]:
    return EXPLAINERS[type(options)](problem, options)
