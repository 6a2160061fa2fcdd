"""Builds reference sets as ranks: each feature's place in the set from 1, and 0 outside it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError, listed, suggest
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.names import fold
from woe_lib.stats.selection import mean_of, ranks, select, to_shares


def listed_reference(positions: Sequence[int], hypothesis: Hypothesis) -> Ints:
    """Returns ranks (feature,) for the features at `positions`, in that order."""
    places = np.zeros(len(hypothesis.features), dtype=np.int64)
    places[list(positions)] = np.arange(1, len(positions) + 1)
    return places


def model_reference(importances: Floats, hypothesis: Hypothesis) -> Ints:
    """Returns as ranks (feature,) the set selected from global importances, after grouping."""
    # A negative importance is noise around no effect, not a large effect.
    return cut(to_shares(np.asarray(importances, dtype=np.float64), "positive"), hypothesis)


def mean_reference(
    values: Floats, hypothesis: Hypothesis, predictions: Floats | None = None
) -> Ints:
    """Returns each row's mean set as ranks (row, feature), from attributions (row, run, column)."""
    shares = to_shares(hypothesis.grouping.apply(values), hypothesis.options.sign, predictions)
    return cut(mean_of(shares), hypothesis)


def cut(shares: Floats, hypothesis: Hypothesis) -> Ints:
    """Returns as ranks the set that the hypothesis selects from `shares` (..., feature)."""
    return ranks(shares, select(shares, top_k=hypothesis.top_k, tau=hypothesis.tau).selected)


def issued_reference(cells: pd.DataFrame, row_ids: Sequence[str], hypothesis: Hypothesis) -> Ints:
    """Returns the features named in each row's `cells`, as ranks (row, feature).

    Blank cells name none, and a feature named twice keeps its first place.
    """
    exact = hypothesis.grouping.positions()
    loose: dict[str, set[int]] = {}
    for name, position in exact.items():
        loose.setdefault(fold(name), set()).add(position)

    features = hypothesis.features
    issued = np.zeros((len(cells), len(features)), dtype=np.int64)
    sizes = np.zeros(len(cells), dtype=np.int64)
    for column, series in cells.items():
        codes, distinct = pd.factorize(series)
        # A missing cell has the code -1, which reads the extra place at the end.
        positions = np.full(len(distinct) + 1, -1)
        for code, cell in enumerate(map(_text, distinct)):
            # In a CSV file, an apostrophe keeps a spreadsheet from running `=name`.
            name = cell if cell in exact else cell.removeprefix("'")
            if not name:
                continue
            found = {exact[name]} if name in exact else loose.get(fold(name), set())
            if len(found) != 1:
                row_id = np.asarray(row_ids)[np.argmax(codes == code)]
                problem = (
                    f"could be any of {listed(features[at] for at in sorted(found))}. "
                    "Spell it exactly."
                    if found
                    else f"is not a feature. {suggest(name, exact)}"
                )
                raise InputError(
                    f'reference.columns: row {row_id} of column "{column}" holds "{name[:80]}", '
                    f"which {problem}"
                )
            positions[code] = min(found)
        named = positions[codes]
        rows = np.flatnonzero((named >= 0) & (issued[np.arange(len(cells)), named] == 0))
        sizes[rows] += 1
        issued[rows, named[rows]] = sizes[rows]
    return issued


def _text(cell: object) -> str:
    # A column of numbered features is read as floats once it has a blank.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
