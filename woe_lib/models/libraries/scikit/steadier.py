"""Gives steadier settings for scikit-learn's boosters, forests, trees and linear models."""

import math
from collections.abc import Iterator
from dataclasses import replace

from woe_lib.models.recipe import Learner
from woe_lib.models.steadier import Boosting, Step

_HISTOGRAM = Boosting(
    depth=("max_depth",),
    rounds=("max_iter",),
    rate=("learning_rate",),
    penalty=("l2_regularization",),
    columns=("max_features",),
)
# It has no penalty on a leaf's value. A least size for a leaf does the same work.
_CLASSIC = replace(_HISTOGRAM, rounds=("n_estimators",), penalty=("min_samples_leaf",))
# A tree's greatest depth, and the least share of the rows in a leaf.
_TREES = ((10, 0.002), (8, 0.005), (6, 0.02), (4, 0.05))
_FEWEST_TREES = 100


def steps(learner: Learner, rows: int) -> Iterator[Step]:
    """Yields the steps for the learner's kind, if it has any."""
    kind = learner.kind
    if kind.startswith("HistGradientBoosting"):
        yield from _HISTOGRAM.steps(learner)
    elif kind.startswith("GradientBoosting"):
        yield from _CLASSIC.steps(_with_leaf_in_rows(learner, rows))
    elif kind.startswith(("RandomForest", "ExtraTree", "DecisionTree")):
        yield from _larger_leaves(_with_leaf_in_rows(learner, rows), rows)
    elif ".linear_model" in learner.module or kind.startswith("LinearSV"):
        yield from _stronger_penalties(learner)


def _with_leaf_in_rows(learner: Learner, rows: int) -> Learner:
    leaf = learner.params["min_samples_leaf"]
    leaf = math.ceil(leaf * rows) if leaf < 1 else leaf
    return learner._replace(params=learner.params | {"min_samples_leaf": leaf})


def _larger_leaves(learner: Learner, rows: int) -> Iterator[Step]:
    today = learner.params
    for deepest, share in _TREES:
        depth = min(deepest, today["max_depth"] or deepest)
        leaf = max(math.ceil(share * rows), today["min_samples_leaf"])
        label = f"depth {depth}, {leaf:,} or more rows a leaf"
        settings = {"max_depth": depth, "min_samples_leaf": leaf}
        if "n_estimators" in today:
            settings["n_estimators"] = max(_FEWEST_TREES, today["n_estimators"])
            if repr(today["max_features"]) in ("None", "1.0"):
                settings["max_features"] = 0.3
                label += ", 30% of columns"
        yield Step(label, settings)


def _stronger_penalties(learner: Learner) -> Iterator[Step]:
    """Yields four, from today's or, where that is next to none, from a weak one."""
    today = learner.params
    switched_on = {"penalty": "l2"} if today.get("penalty", "") in (None, "none") else {}
    if "C" in today:
        name, values = "C", [min(today["C"], 10) / 10**k for k in range(1, 5)]
    elif "alpha" not in today:
        return
    elif learner.kind.startswith("Ridge"):
        name, values = "alpha", [max(today["alpha"], 1) * 10**k for k in range(1, 5)]
    else:
        # Their loss is a mean over the rows and not a sum, so a penalty tells much sooner.
        name, values = "alpha", [max(today["alpha"], 1e-4) * k for k in (3, 10, 30, 100)]
    for value in (float(f"{each:.3g}") for each in values):
        yield Step(f"{name} {value:g}", {name: value} | switched_on)
