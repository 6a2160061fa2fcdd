"""Joins single trees into an `Ensemble`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from woe_lib.arrays import Bools, Floats
from woe_lib.models.trees.ensemble import Ensemble, Link, Nodes


@dataclass(frozen=True)
class Tree:
    """Holds one tree, numbered from its root at 0. The fields are those of `Nodes`.

    categories: for each categorical node, whether each code goes left.
    """

    left: ArrayLike
    right: ArrayLike
    column: ArrayLike
    threshold: ArrayLike
    missing_left: ArrayLike
    value: Floats
    cover: ArrayLike
    first_margin: int = 0
    zero_is_missing: ArrayLike = False
    unknown_left: ArrayLike = False
    categories: Mapping[int, Bools] = field(default_factory=dict)


def assemble(
    trees: Sequence[Tree],
    base: ArrayLike,
    link: Link,
    *,
    scale: str | None = None,
    stretch: float = 1.0,
) -> Ensemble:
    """Returns the trees as one `Ensemble`. `scale` is needed only if the link does not imply it."""
    sizes = np.array([len(tree.value) for tree in trees], dtype=np.int64)
    roots = np.cumsum(sizes) - sizes

    def joined(name: str, dtype: type) -> np.ndarray:
        whole: np.ndarray = np.empty(sizes.sum(), dtype)
        for root, tree in zip(roots.tolist(), trees, strict=True):
            whole[root : root + len(tree.value)] = getattr(tree, name)
        return whole

    leaf, shift = joined("left", np.int64) < 0, np.repeat(roots, sizes)
    counts = np.zeros(len(leaf), dtype=np.int64)
    masks = [np.zeros(0, dtype=bool)]
    for root, tree in zip(roots, trees, strict=True):
        for node, mask in sorted(tree.categories.items()):
            counts[root + node] = len(mask)
            masks.append(mask)
    nodes = Nodes(
        left=np.where(leaf, -1, joined("left", np.int64) + shift),
        right=np.where(leaf, -1, joined("right", np.int64) + shift),
        column=np.where(leaf, 0, joined("column", np.int64)),
        threshold=joined("threshold", np.float64),
        missing_left=joined("missing_left", bool),
        zero_is_missing=joined("zero_is_missing", bool),
        unknown_left=joined("unknown_left", bool),
        category_start=np.cumsum(counts) - counts,
        category_count=counts,
        value=np.concatenate([tree.value.reshape(len(tree.value), -1) for tree in trees]),
        cover=joined("cover", np.float64),
        category_left=np.concatenate(masks),
        roots=roots,
    )
    first_margin = np.array([tree.first_margin for tree in trees], dtype=np.int64)
    scale = scale or {"identity": "value", "exp": "log_value"}.get(link, "log_odds")
    start = np.array(base, dtype=np.float64).ravel()
    return Ensemble(nodes, first_margin, start, link, scale, stretch)


def bits(words: ArrayLike) -> Bools:
    """Returns a bit set that is held in 32-bit words as one flag per bit."""
    return np.unpackbits(np.array(words, dtype="<u4").view(np.uint8), bitorder="little") > 0
