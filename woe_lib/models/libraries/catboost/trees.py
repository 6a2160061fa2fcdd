"""Reads CatBoost's trees from its JSON form."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from woe_lib.models.trees.assembly import Tree, assemble
from woe_lib.models.trees.ensemble import Ensemble, Link

_READABLE = {"cat_features_hash", "categorical_features", "float_features"}


def saved_form(model: Any, pool: Any = None) -> dict[str, Any]:
    """Returns the model's JSON form. With a `pool`, that includes the hashes of its categories."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return dict(json.loads(path.read_bytes()))


def hashes(model: Any, pool: Any) -> dict[str, int]:
    """Returns CatBoost's hash of each category in `pool`."""
    known = saved_form(model, pool)["features_info"].get("cat_features_hash", [])
    return {word["value"]: word["hash"] % 2**32 for word in known}


def one_hot_levels(saved: dict[str, Any]) -> dict[int, list[int]] | None:
    """Returns, by column, the hashes of the categories that splits test.

    Returns None if the trees split on anything but numbers and single categories. CatBoost's target
    statistics (CTRs) are functions of several columns at once, which `Nodes` cannot hold.
    """
    features = saved["features_info"]
    if any(value for kind, value in features.items() if kind not in _READABLE):
        return None
    return {
        feature["flat_feature_index"]: [value % 2**32 for value in feature.get("values", [])]
        for feature in features.get("categorical_features", [])
    }


def read(saved: dict[str, Any], link: Link) -> Ensemble | None:
    """Returns the trees as an `Ensemble`, or None if they cannot be read.

    Its input must be rounded to single precision, with categories numbered by `one_hot_levels`.
    """
    levels = one_hot_levels(saved)
    if levels is None:
        return None
    factor, base = saved["scale_and_bias"]
    splits = _Splits(saved["features_info"], levels)
    trees = [_symmetric(tree, splits, factor) for tree in saved.get("oblivious_trees", [])]
    trees += [_nested(tree, splits, factor) for tree in saved.get("trees", [])]
    if not trees:
        return None
    return assemble(trees, np.broadcast_to(base or 0.0, trees[0].value.shape[1]), link)


class _Splits:
    def __init__(self, features: dict[str, Any], levels: dict[int, list[int]]) -> None:
        self._levels = levels
        self._numbers, self._categories = (
            {feature["feature_index"]: feature for feature in features.get(kind, [])}
            for kind in ("float_features", "categorical_features")
        )

    def line(self, split: dict[str, Any]) -> tuple[int, float, bool, int]:
        """Returns the column, threshold, whether NaN goes left, and the code that goes right."""
        if split["split_type"] == "OneHotFeature":
            column = self._categories[split["cat_feature_index"]]["flat_feature_index"]
            return column, 0.0, True, self._levels[column].index(split["value"] % 2**32)
        feature = self._numbers[split["float_feature_index"]]
        gaps_left = feature["nan_value_treatment"] != "AsTrue"
        return feature["flat_feature_index"], split["border"], gaps_left, -1


_LEAF = (0, 0.0, True, -1)


def _symmetric(saved: dict[str, Any], splits: _Splits, factor: float) -> Tree:
    """Returns an oblivious tree. Each level has one split, and the last listed is the root's."""
    levels = [splits.line(split) for split in reversed(saved["splits"] or [])]
    leaves = 2 ** len(levels)
    lines = np.repeat([*levels, _LEAF], 2 ** np.arange(len(levels) + 1), axis=0)
    values = np.reshape(saved["leaf_values"], (leaves, -1)) * factor
    covers = [np.array(saved.get("leaf_weights") or np.zeros(leaves), dtype=np.float64)]
    while len(covers[0]) > 1:
        covers.insert(0, covers[0][::2] + covers[0][1::2])
    left = np.r_[2 * np.arange(leaves - 1) + 1, np.full(leaves, -1)]
    value = np.concatenate([np.zeros_like(values[1:]), values])
    return _tree(left, left + 1, lines, value, np.concatenate(covers))


def _nested(saved: dict[str, Any], splits: _Splits, factor: float) -> Tree:
    nodes, left = [saved], []
    for node in nodes:
        left.append(len(nodes) if "split" in node else -1)
        nodes += [node["left"], node["right"]] if "split" in node else []
    value = np.zeros((len(nodes), np.size(nodes[-1]["value"])))
    cover = np.zeros(len(nodes))
    for n, node in reversed(list(enumerate(nodes))):
        if left[n] < 0:
            value[n], cover[n] = node["value"], node.get("weight", 0)
        else:
            cover[n] = cover[left[n]] + cover[left[n] + 1]
    lines = np.array([splits.line(node["split"]) if "split" in node else _LEAF for node in nodes])
    return _tree(np.array(left), np.array(left) + 1, lines, value * factor, cover)


def _tree(left: Any, right: Any, lines: Any, value: Any, cover: Any) -> Tree:
    column, threshold, missing_left, code = lines.T
    return Tree(
        left=left,
        right=right,
        column=column,
        threshold=threshold.astype(np.float32),
        missing_left=missing_left,
        value=value,
        cover=cover,
        unknown_left=True,
        categories={int(n): np.arange(code[n] + 1) != code[n] for n in np.flatnonzero(code >= 0)},
    )
