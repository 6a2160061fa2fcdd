"""Reads XGBoost's trees from its JSON form."""

from typing import Any

import numpy as np
from scipy.special import logit

from woe_lib.models.trees.assembly import Tree, assemble
from woe_lib.models.trees.ensemble import Ensemble, Link

LINKS: dict[str, Link] = {
    "binary:logistic": "logistic",
    "reg:logistic": "logistic",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "reg:absoluteerror": "identity",
    "reg:pseudohubererror": "identity",
    "reg:quantileerror": "identity",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
}


def read(learner: dict[str, Any]) -> Ensemble | None:
    """Returns a saved model's `learner` as an `Ensemble`, or None if it cannot be read.

    The ensemble's input must be rounded to single precision.
    """
    link, booster = LINKS.get(learner["objective"]["name"]), learner["gradient_booster"]
    if link is None or booster["name"] == "gblinear":
        return None
    model = booster.get("gbtree", booster)["model"]
    saved, margins = model["trees"], model["tree_info"]
    # dart has a weight for each tree. Newer versions save it as gbtree, with those weights inside.
    weights = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(saved)
    if not saved or any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in saved):
        return None
    score = learner["learner_model_param"]["base_score"].strip("[]").split(",")
    base = np.array(score, dtype=np.float32).astype(np.float64)
    base = logit(base) if link == "logistic" else np.log(base) if link == "exp" else base
    trees = [_tree(*own) for own in zip(saved, margins, weights, strict=True)]
    return assemble(trees, np.broadcast_to(base, max(margins) + 1), link)


def split_columns(learner: dict[str, Any]) -> list[int] | None:
    """Returns the column of every split, or None for a linear booster."""
    booster = learner["gradient_booster"]
    trees = booster.get("gbtree", booster)["model"].get("trees")
    if trees is None:
        return None
    return [
        column
        for tree in trees
        for column, left in zip(tree["split_indices"], tree["left_children"], strict=True)
        if left >= 0
    ]


def _tree(saved: dict[str, Any], margin: int, weight: float) -> Tree:
    # A leaf keeps its value where a split keeps its threshold.
    conditions = np.array(saved["split_conditions"], dtype=np.float32)
    categories = {}
    for node, start, size in zip(
        saved["categories_nodes"],
        saved["categories_segments"],
        saved["categories_sizes"],
        strict=True,
    ):
        right = saved["categories"][start : start + size]
        categories[node] = ~np.isin(np.arange(max(right, default=0) + 1), right)
    return Tree(
        left=saved["left_children"],
        right=saved["right_children"],
        column=saved["split_indices"],
        # XGBoost goes left when strictly below.
        threshold=np.nextafter(conditions, np.float32(-np.inf)),
        missing_left=saved["default_left"],
        value=conditions.astype(np.float64) * weight,
        cover=np.array(saved["sum_hessian"], dtype=np.float32),
        first_margin=margin,
        unknown_left=True,
        categories=categories,
    )
