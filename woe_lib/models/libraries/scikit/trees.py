"""Reads scikit-learn's trees, forests and both kinds of gradient boosting."""

from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor

from woe_lib.arrays import Floats, Ints
from woe_lib.models.trees.assembly import Tree, assemble, bits
from woe_lib.models.trees.ensemble import Ensemble, Link

BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
EXACT_TREES = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    tree.ExtraTreeClassifier,
    tree.ExtraTreeRegressor,
    *FORESTS,
    *BOOSTING,
)
_LINKS: dict[str, Link] = {
    "IdentityLink": "identity",
    "LogitLink": "logistic",
    "HalfLogitLink": "logistic",
    "MultinomialLogit": "softmax",
    "LogLink": "exp",
}
# Every field of a node that we know the meaning of. Any other could change where rows go.
_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left", "impurity"),
    *("n_node_samples", "weighted_n_node_samples", "left_cat_bitset", "split_kind"),
}
_HISTOGRAM_FIELDS = {
    *("value", "count", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right"),
    *("gain", "depth", "is_leaf", "bin_threshold", "is_categorical", "bitset_idx"),
}
_BY_THRESHOLD, _BY_SET = 0, 1


def known_layout(estimator: Any) -> bool:
    """Returns whether we know every node field of one of `EXACT_TREES` or histogram boosting."""
    if hasattr(estimator, "_predictors"):
        return set(estimator._predictors[0][0].nodes.dtype.names) <= _HISTOGRAM_FIELDS
    return set(_nodes(fitted_trees(estimator)[0]).dtype.names) <= _NODE_FIELDS


def fitted_trees(estimator: Any) -> list[Any]:
    """Returns the low-level trees of one of `EXACT_TREES`. Boosting's go by round, then class."""
    if isinstance(estimator, BOOSTING):
        return [member.tree_ for member in estimator.estimators_.ravel()]
    return [member.tree_ for member in getattr(estimator, "estimators_", [estimator])]


def read(estimator: Any) -> Ensemble | None:
    """Returns one of `EXACT_TREES` as an `Ensemble`, or None if it cannot be read.

    The ensemble's input must be rounded to single precision.
    """
    fitted = fitted_trees(estimator)
    if not known_layout(estimator) or not all(map(_known_splits, fitted)):
        return None
    if not isinstance(estimator, BOOSTING):
        trees = [_tree(one, 1 / len(fitted), 0) for one in fitted]
        scale = "probability" if is_classifier(estimator) else "value"
        return assemble(trees, np.zeros(trees[0].value.shape[1]), "identity", scale=scale)
    base = boosting_start(estimator)
    if base is None:
        return None
    link = type(estimator._loss.link).__name__
    factor = 2 if link == "HalfLogitLink" else 1  # The exponential loss fits half the log-odds.
    rate = factor * estimator.learning_rate
    trees = [_tree(one, rate, t % len(base)) for t, one in enumerate(fitted)]
    own = _LINKS[link] if is_classifier(estimator) else "identity"
    return assemble(trees, factor * base, own, stretch=factor)


def boosting_start(estimator: Any) -> Floats | None:
    """Returns classic boosting's initial value per margin, or None if it depends on the row."""
    init = estimator.init_
    constant = isinstance(init, str | DummyRegressor) or (
        isinstance(init, DummyClassifier) and init.strategy == "prior"
    )
    if not constant:
        return None
    anywhere = np.zeros((1, estimator.n_features_in_), dtype=np.float32)
    return np.asarray(estimator._raw_predict_init(anywhere)[0])


def _nodes(fitted: Any) -> Any:
    return fitted.__getstate__()["nodes"]


def _kinds(fitted: Any) -> Ints:
    """Returns each node's kind of split. Before version 1.10 there were only thresholds."""
    return np.where(fitted.children_left < 0, _BY_THRESHOLD, getattr(fitted, "split_kind", 0))


def _known_splits(fitted: Any) -> bool:
    """Returns whether every split can be read. Extra trees' hashed category splits cannot."""
    return bool(np.isin(_kinds(fitted), (_BY_THRESHOLD, _BY_SET)).all())


def _tree(fitted: Any, weight: float, margin: int) -> Tree:
    by_set, nodes = np.flatnonzero(_kinds(fitted) == _BY_SET), _nodes(fitted)
    return Tree(
        left=fitted.children_left,
        right=fitted.children_right,
        column=fitted.feature,
        threshold=fitted.threshold,
        missing_left=fitted.missing_go_to_left,
        value=fitted.value[:, 0, :] * weight,
        cover=fitted.weighted_n_node_samples,
        first_margin=margin,
        categories={int(n): bits(nodes["left_cat_bitset"][n]) for n in by_set},
    )


def histogram_link(estimator: Any) -> Link | None:
    """Returns histogram boosting's link function, or None if it is not supported."""
    name = type(estimator._loss.link).__name__
    return None if name == "HalfLogitLink" else _LINKS.get(name)


def read_histogram(estimator: Any, order: Ints) -> Ensemble | None:
    """Returns histogram boosting as an `Ensemble`, or None if it cannot be read.

    The estimator's own column j is the input's column `order[j]`.
    """
    link = histogram_link(estimator)
    if link is None or not known_layout(estimator):
        return None
    known, line = estimator._bin_mapper.make_known_categories_bitsets()
    trees = []
    for predictors in estimator._predictors:
        for margin, predictor in enumerate(predictors):
            nodes = predictor.nodes
            leaf, missing_left = nodes["is_leaf"] > 0, nodes["missing_go_to_left"] > 0
            categories = {}
            for n in np.flatnonzero((nodes["is_categorical"] > 0) & ~leaf):
                left = bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][n]])
                unknown = ~bits(known[line[nodes["feature_idx"][n]]])
                categories[int(n)] = left | (unknown & missing_left[n])
            trees.append(
                Tree(
                    left=np.where(leaf, -1, nodes["left"].astype(np.int64)),
                    right=nodes["right"],
                    column=order[nodes["feature_idx"]],
                    threshold=nodes["num_threshold"],
                    missing_left=missing_left,
                    value=nodes["value"],
                    cover=nodes["count"],
                    first_margin=margin,
                    unknown_left=missing_left,
                    categories=categories,
                )
            )
    return assemble(trees, estimator._baseline_prediction, link)
