"""Computes outputs from extracted trees or weights, to compare with the worker's predictions."""

import numpy as np
from scipy.special import expit, softmax

from woe_lib.arrays import Floats, Ints
from woe_lib.models.model import Linear
from woe_lib.models.trees.ensemble import Ensemble, Link, Nodes


def linear_outputs(linear: Linear, matrix: Floats) -> Floats:
    """Returns a linear model's (row, output) predictions for a (row, column) matrix."""
    return _linked(matrix @ linear.weights.T + linear.base, linear.link)


def ensemble_outputs(ensemble: Ensemble, matrix: Floats) -> Floats:
    """Returns a tree ensemble's (row, output) predictions for a (row, column) matrix."""
    nodes = ensemble.nodes
    margins = np.tile(ensemble.base, (len(matrix), 1))
    for root, first in zip(nodes.roots, ensemble.first_margin, strict=True):
        margins[:, first : first + nodes.value.shape[1]] += nodes.value[
            _leaves(nodes, root, matrix)
        ]
    return _linked(margins, ensemble.link)


def _leaves(nodes: Nodes, root: int, matrix: Floats) -> Ints:
    reached = np.full(len(matrix), root)
    while len(moving := np.flatnonzero(nodes.left[reached] >= 0)):
        at = reached[moving]
        values, counts = matrix[moving, nodes.column[at]], nodes.category_count[at]
        left = np.where(counts > 0, nodes.unknown_left[at], values <= nodes.threshold[at])
        known = (values >= 0) & (values < counts)
        left[known] = nodes.category_left[
            nodes.category_start[at][known] + values[known].astype(int)
        ]
        gap = np.isnan(values) | (nodes.zero_is_missing[at] & (values == 0))
        left[gap] = nodes.missing_left[at][gap]
        reached[moving] = np.where(left, nodes.left[at], nodes.right[at])
    return reached


def _linked(margins: Floats, link: Link) -> Floats:
    if link == "logistic":
        return np.hstack([expit(-margins), expit(margins)])
    if link == "softmax":
        return np.asarray(softmax(margins, axis=1))
    return np.exp(margins) if link == "exp" else margins
