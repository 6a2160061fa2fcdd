"""Proposes groups of the features that trade places, to be tried on the runs and then advised."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from woe_lib.errors import InputError
from woe_lib.hypotheses.groups import Grouping
from woe_lib.hypotheses.hypothesis import resolve
from woe_lib.names import fold
from woe_lib.spec.hypotheses import HypothesisOptions
from woe_lib.spec.lines import unused_name

CORRELATED = 0.5
MOST_PAIRS = 20

Pair = tuple[str, str]
Groups = dict[str, list[str]]


@dataclass(frozen=True)
class Figures:
    """Holds the mean agreement of some rows, and the share of them that is supported."""

    agreement: float
    supported: float


@dataclass(frozen=True, kw_only=True)
class Regrouping:
    """Holds proposed groups, and what they do to the result.

    groups: the groups that are new, or have grown.
    before, after: measured on `rows` stored rows. None where the reference cannot be regrouped.
    """

    groups: Groups
    rows: int = 0
    before: Figures | None = None
    after: Figures | None = None


def swapped_pairs(swaps: pa.ChunkedArray) -> list[Pair]:
    """Returns the unordered pairs that trade places in a `swaps` column, commonest first."""
    flat = pc.list_flatten(swaps)
    sides = [pc.struct_field(flat, side) for side in ("dropped", "added")]
    table = pa.table(
        {
            "first": pc.min_element_wise(*sides, skip_nulls=False),
            "second": pc.max_element_wise(*sides, skip_nulls=False),
            "runs": pc.struct_field(flat, "runs"),
        }
    )
    totals = table.drop_null().group_by(["first", "second"]).aggregate([("runs", "sum")])
    order = [("runs_sum", "descending"), ("first", "ascending"), ("second", "ascending")]
    return [(p["first"], p["second"]) for p in totals.sort_by(order)[:MOST_PAIRS].to_pylist()]


def correlated_pairs(
    pairs: Iterable[Pair], grouping: Grouping, training: pd.DataFrame
) -> list[Pair]:
    """Returns the pairs whose number columns reach a rank correlation of `CORRELATED` in size."""
    numbers, groups = training.select_dtypes(["number", "bool"]), grouping.groups()

    def strongest(pair: Pair) -> float:
        first, second = ([c for c in groups.get(name, [name]) if c in numbers] for name in pair)
        matrix = numbers[first + second].astype(float).corr("spearman").loc[first, second]
        return float(np.nan_to_num(matrix.abs().to_numpy()).max(initial=0))

    return [pair for pair in pairs if strongest(pair) >= CORRELATED]


def joined(
    pairs: Iterable[Pair], grouping: Grouping, hypotheses: Sequence[HypothesisOptions]
) -> Groups:
    """Returns the spec's groups with each pair joined, unless that makes a hypothesis invalid.

    The spec's own groups keep their names, which issued reasons may use, so two are never merged.
    """
    own = grouping.groups()
    groups = dict(own)
    for pair in pairs:
        owners = {column: name for name, columns in groups.items() for column in columns}
        names = sorted(
            dict.fromkeys(name if name in own else owners.get(name, name) for name in pair),
            key=lambda name: (name not in own, name not in groups),
        )
        if len(names) < 2 or names[1] in own:
            continue
        members = {column for name in names for column in groups.get(name, [name])}
        columns = [column for column in grouping.columns if column in members]
        taken = _Folded([*grouping.columns, *groups])
        name = names[0] if names[0] in groups else unused_name(columns[0], "group", taken)
        wider = {k: v for k, v in groups.items() if k not in names} | {name: columns}
        if _accepted(wider, grouping.columns, hypotheses):
            groups = wider
    return groups


class _Folded:
    """Holds names, and looks them up regardless of case and spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = set(map(fold, names))

    def __contains__(self, name: object) -> bool:
        return fold(str(name)) in self._names


def _accepted(
    groups: Mapping[str, list[str]], columns: Sequence[str], hypotheses: Sequence[HypothesisOptions]
) -> bool:
    try:
        resolved = [resolve(options, columns, groups) for options in hypotheses]
    except InputError:
        return False
    return all(len(hypothesis.features) > 1 for hypothesis in resolved)
