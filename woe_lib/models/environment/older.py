"""Fills in the attributes that older versions of scikit-learn name differently, or lack."""

from types import SimpleNamespace
from typing import Any

import numpy as np


def bring_up_to_date(obj: Any) -> None:
    """Gives a likeness the attributes that our readers expect of the current scikit-learn."""
    name, state = type(obj).__name__, vars(obj)
    if name == "Tree":
        state.setdefault("missing_go_to_left", np.zeros(obj.node_count, dtype=bool))
    elif name in ("DecisionTreeClassifier", "ExtraTreeClassifier") and "tree_" in state:
        counts = obj.tree_.value  # From version 1.4 on, these are proportions.
        if not np.allclose(totals := counts.sum(axis=2, keepdims=True), 1):
            obj.tree_.value = counts / np.where(totals, totals, 1)
    elif name == "OneHotEncoder" and "categories_" in state:
        dropped = state.get("drop_idx_")
        widths = [
            len(levels) - (dropped is not None and dropped[j] is not None)
            for j, levels in enumerate(obj.categories_)
        ]
        state.setdefault("_n_features_outs", widths)
    elif name == "_CalibratedClassifier":
        state.setdefault("estimator", state.get("base_estimator"))
    elif "GradientBoosting" in name and not hasattr(state.get("_loss"), "link"):
        state["_loss"] = SimpleNamespace(link=type(_link(obj), (), {})())
        if obj.loss == "deviance":
            obj.loss = "log_loss"


def _link(boosting: Any) -> str:
    if (classes := vars(boosting).get("classes_")) is None:
        return "LogLink" if boosting.loss == "poisson" else "IdentityLink"
    if boosting.loss == "exponential":
        return "HalfLogitLink"
    return "LogitLink" if len(classes) == 2 else "MultinomialLogit"
