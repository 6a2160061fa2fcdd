"""Lets the scores that production logged choose between readings that trial cannot tell apart."""

from itertools import combinations, islice

import pandas as pd

from woe_lib.data.columns.encoding import Encoding
from woe_lib.data.columns.spellings import OVERRULED, Spellings
from woe_lib.models.model import Model
from woe_lib.models.predictor import Predictor
from woe_lib.models.preparation import ReadingTrial
from woe_lib.models.scores import check_scores
from woe_lib.models.trials import attempt, spread_positions

_MOST_READINGS = 63


def settled_by_log(
    model: Model,
    training: pd.DataFrame,
    spellings: Spellings,
    rows: pd.DataFrame,
    scores: pd.Series,
    score_as: str | None = None,
) -> Spellings:
    """Returns spellings under which `prepare` takes the reading that gives the logged `scores`.

    The log chooses only where trial cannot. Elsewhere a difference is production's own, to report.
    """
    trial, logged = ReadingTrial(model, training, spellings), scores.notna().to_numpy()
    if not logged.any():
        return spellings
    trial.prepared()
    if not (open_ones := trial.undecided):
        return spellings
    rows = rows[logged].reset_index(drop=True)
    at = spread_positions(rows, covering={column for column, _ in open_ones})
    sample, log = rows.iloc[at].reset_index(drop=True), scores[logged].iloc[at].tolist()
    encoding, ids = Encoding.fit(sample, sample), [*map(str, at)]
    # Columns that were saved alike are most often misread alike.
    by_need = [[own for own in open_ones if own[1] == need] for _, need in open_ones]
    any_mix = (own for size in range(len(open_ones)) for own in combinations(open_ones, size + 1))
    for overruled in dict.fromkeys(map(tuple, [[], *by_need, *islice(any_mix, _MOST_READINGS)])):
        other = trial.overruling(overruled)
        if (outputs := attempt(other, sample)) is None:
            continue
        predictor = Predictor(other, encoding)
        if not check_scores(predictor, outputs, log, ids, "predicted", score_as=score_as).missed:
            for column, _ in overruled:
                needs = " ".join(need for name, need in overruled if name == column)
                spellings = spellings | {column: spellings.get(column, {}) | {OVERRULED: needs}}
            break
    return spellings
