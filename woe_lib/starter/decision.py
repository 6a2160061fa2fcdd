"""Works out which class is the adverse one, and which rows get reasons."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.errors import InputError, suggest
from woe_lib.names import Matcher, fold

_ADVERSE = ("default", "bad", "declin", "reject", "denied", "deny", "fraud", "chargedoff", "churn")
_RISKIEST = 0.25


@dataclass(frozen=True)
class Adverse:
    """The class that reasons are given for, and how it was chosen.

    riskiest: the score above which a quarter of the training rows lie, if the model was asked.
    """

    label: Any
    why: str
    riskiest: float | None = None


def adverse_class(
    classes: list[Any], scores: Floats | None, shares: Floats | None, stated: str | None
) -> Adverse | None:
    """Returns the class that was stated, or a guess between two.

    `scores` are the model's outputs on training rows, and `shares` how common each class is.
    """
    names = [*map(str, classes)]
    by_name = [at for at, name in enumerate(names) if fold(name).startswith(_ADVERSE)]
    if stated is not None:
        if (own := Matcher(names).find(stated)) is None:
            raise InputError(
                f'--output is "{stated}", which is not a class. {suggest(stated, names)}'
            )
        at, why = names.index(own), "the adverse class"
    elif len(classes) != 2:
        return None
    elif len(by_name) == 1:
        at, why = by_name[0], "a guess at the adverse class, from its name: check it"
    elif shares is not None:
        at, why = int(shares.argmin()), "a guess at the adverse class, as the rarer one: check it"
    else:
        at, why = 1, "a guess at the adverse class, as the second one: check it"
    riskiest = None
    if scores is not None:
        riskiest = float(f"{np.quantile(scores[:, at], 1 - _RISKIEST):.3g}")
        riskiest = riskiest if (scores[:, at] > riskiest).mean() > _RISKIEST / 2 else None
    return Adverse(classes[at], why, riskiest)


def can_be_nudged(training: pd.DataFrame, coded: list[str], share: float) -> bool:
    """Returns whether a nudge of this share of the ranks would move nearly every row."""
    numbers = training.drop(columns=coded, errors="ignore").select_dtypes("number")
    rare = [
        values.map(values.value_counts(normalize=True)) < 1.5 * share
        for _, values in numbers.items()
    ]
    return bool(rare) and bool(np.any(rare, axis=0).mean() >= 0.98)
