"""Represents a tree ensemble as flat arrays, in a form that compiled code can walk."""

from typing import Literal, NamedTuple

from woe_lib.arrays import Bools, Floats, Ints

Link = Literal["identity", "logistic", "softmax", "exp"]


class Nodes(NamedTuple):
    """Holds every tree's nodes, end to end. All but the last two fields have an entry per node.

    A value v of input `column` goes left when:
      - it is NaN, or `zero_is_missing` and v is 0: if `missing_left`;
      - else, at a categorical node (`category_count` > 0): if 0 <= v < `category_count`, by
        `category_left[category_start + int(v)]`, and otherwise if `unknown_left`;
      - else: if v <= `threshold`.
    """

    left: Ints  # -1 at a leaf
    right: Ints
    column: Ints
    threshold: Floats
    missing_left: Bools
    zero_is_missing: Bools
    unknown_left: Bools
    category_start: Ints
    category_count: Ints
    value: Floats  # (node, width), already scaled by the learning rate or by 1 / trees
    cover: Floats  # how much training data reached the node, as its library weighs it
    category_left: Bools
    roots: Ints


class Ensemble(NamedTuple):
    """Holds trees whose margins are `base` plus the reached leaves. `link` gives the outputs.

    Tree t adds its `width` values to the margins from `first_margin[t]` on: a forest's leaves
    hold every class, and a booster's trees hold one margin each. With "logistic" there is one
    margin m and the outputs are (1 - p, p) for p = 1 / (1 + exp(-m)). The other links give one
    output per margin.

    scale: the margins' scale: "probability", "log_odds", "value" or "log_value".
    stretch: the margins are this many times the library's own raw scores. It is 1 but for
        LightGBM's `sigmoid` and forests, and scikit-learn's exponential loss.
    """

    nodes: Nodes
    first_margin: Ints
    base: Floats
    link: Link
    scale: str
    stretch: float = 1.0
