"""Builds reference sets as ranks: each feature's place in the set from 1, and 0 outside it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats, Ints
from woe_lib.errors import InputError, listed, suggest
from woe_lib.hypotheses.codes import Vocabulary
from woe_lib.hypotheses.hypothesis import Hypothesis
from woe_lib.hypotheses.letters import Letters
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
    """Returns the features named in each row's `cells`, or raises InputError for another name."""
    vocabulary = Vocabulary(hypothesis.grouping)
    letters = Letters.read(cells, vocabulary)
    for meaning, rows in letters.stating():
        if meaning.feature is None:
            place = letters.stated[rows[0]].tolist().index(letters.meanings.index(meaning))
            known = hypothesis.grouping.positions()
            problem = f"is not a feature. {suggest(meaning.text, known)}"
            if several := vocabulary.spellings(meaning.text):
                problem = f"could be any of {listed(several)}. Spell it exactly."
            raise InputError(
                f'reference.columns: row {row_ids[rows[0]]} of column "{cells.columns[place]}" '
                f'holds "{meaning.text[:80]}", which {problem}'
            )
    return letters.reference()
