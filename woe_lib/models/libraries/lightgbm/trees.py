"""Reads LightGBM's trees from its text form."""

from typing import NamedTuple

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.models.trees.assembly import Tree, assemble, bits
from woe_lib.models.trees.ensemble import Ensemble, Link

_LINKS: dict[str, Link] = {
    "binary": "logistic",
    "cross_entropy": "logistic",
    "multiclass": "softmax",
    "gamma": "exp",
    "poisson": "exp",
    "tweedie": "exp",
    "fair": "identity",
    "huber": "identity",
    "mape": "identity",
    "quantile": "identity",
    "regression": "identity",
    "regression_l1": "identity",
}
_MISSING_NONE, _MISSING_ZERO = 0, 1


class Saved(NamedTuple):
    """Holds the `key=value` lines of a model's header and of each of its trees."""

    header: dict[str, str]
    trees: list[dict[str, str]]

    @property
    def objective(self) -> list[str]:
        """The objective's name, followed by its settings, such as "sigmoid:1"."""
        return self.header.get("objective", "custom").split()

    @property
    def link(self) -> Link | None:
        """The objective's link function, or None if it is not one that we know."""
        return None if "sqrt" in self.objective else _LINKS.get(self.objective[0])

    @property
    def slope(self) -> float:
        """The factor by which the sum of the trees is multiplied before the link."""
        settings = dict(setting.partition(":")[::2] for setting in self.objective[1:])
        rounds = len(self.trees) // int(self.header["num_tree_per_iteration"])
        return float(settings.get("sigmoid", 1)) / (
            rounds if "average_output" in self.header else 1
        )

    @property
    def linear_leaves(self) -> bool:
        """Whether a leaf holds a linear model, and not one value."""
        return any(tree.get("is_linear") == "1" for tree in self.trees)

    @property
    def split_columns(self) -> Ints:
        """The column of every split in every tree."""
        return _ints(" ".join(tree["split_feature"] for tree in self.trees))


def parse(text: str) -> Saved:
    """Returns the header and the trees of a model's text form."""
    blocks = text.partition("\nend of trees\n")[0].split("\nTree=")
    header, *trees = (
        dict(line.partition("=")[::2] for line in block.split("\n")) for block in blocks
    )
    return Saved(header, trees)


def read(saved: Saved) -> Ensemble | None:
    """Returns the trees as an `Ensemble`, or None if they cannot be read."""
    if saved.link is None or not saved.trees or saved.linear_leaves:
        return None
    margins, slope = int(saved.header["num_tree_per_iteration"]), saved.slope
    trees = [_tree(tree, slope, t % margins) for t, tree in enumerate(saved.trees)]
    return assemble(trees, np.zeros(margins), saved.link, stretch=slope)


def _tree(saved: dict[str, str], slope: float, margin: int) -> Tree:
    """Returns one tree, with the leaves numbered after the splits. LightGBM numbers them apart."""
    values, threshold = _floats(saved["leaf_value"]), _floats(saved["threshold"])
    decision = _ints(saved["decision_type"])
    categorical, default_left, missing = decision & 1 > 0, decision & 2 > 0, decision >> 2 & 3
    bounds, words = _ints(saved.get("cat_boundaries", "")), _ints(saved.get("cat_threshold", ""))
    categories = {}
    for node in np.flatnonzero(categorical):
        which = int(threshold[node])
        categories[int(node)] = bits(words[bounds[which] : bounds[which + 1]])

    def with_leaves(splits: np.ndarray, fill: int = 0) -> np.ndarray:
        return np.concatenate([splits, np.full(len(values), fill)])

    def children(key: str) -> np.ndarray:
        child = _ints(saved[key])
        return with_leaves(np.where(child < 0, len(decision) + ~child, child), -1)

    # A split that met no gaps in training reads a gap as zero.
    missing_left = np.where(missing == _MISSING_NONE, threshold >= 0, default_left)
    return Tree(
        left=children("left_child"),
        right=children("right_child"),
        column=with_leaves(_ints(saved["split_feature"])),
        threshold=with_leaves(threshold),
        missing_left=with_leaves(missing_left & ~categorical),
        value=np.concatenate([np.zeros(len(decision)), values * slope]),
        cover=_floats(f"{saved['internal_count']} {saved['leaf_count'] or 0}"),
        first_margin=margin,
        zero_is_missing=with_leaves((missing == _MISSING_ZERO) & ~categorical),
        categories=categories,
    )


def _ints(text: str) -> Ints:
    return np.array(text.split(), dtype=np.int64)


def _floats(text: str) -> Floats:
    return np.array(text.split(), dtype=np.float64)
