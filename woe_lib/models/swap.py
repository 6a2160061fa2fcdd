"""Tells, from its predictions for a few fixed rows, whether a model was replaced in an audit."""

import hashlib
import math
from typing import TypeVar

import numpy as np
import pandas as pd

from woe_lib.arrays import Floats
from woe_lib.errors import InputError

FIXED_ROWS = 200
# The tolerance, relative to the largest prediction. Replicas that sum in single precision differ
# by about a tenth of this.
_NOISE = 1e-5

Rows = TypeVar("Rows", pd.DataFrame, Floats)


def fixed_rows(training: Rows) -> Rows:
    """Returns evenly spaced rows of a frame or an encoded matrix, the same at every call."""
    count = min(len(training), FIXED_ROWS)
    return training.take(np.arange(count) * len(training) // count, axis=0)


def answers_key(answers: Floats) -> str:
    """Returns a hash of the predictions to four digits, which replicas nearly always share."""
    # The odd constants keep round numbers, which are common, away from the rounding boundaries.
    power = math.ceil(math.log10(0.97 * np.abs(answers).max() or 1))
    steps = np.floor(answers / 10.0 ** (power - 4) + 0.382).astype("<i8")
    return hashlib.sha256(f"{power} {answers.shape}".encode() + steps.tobytes()).hexdigest()


def refuse_swap(first: Floats, now: Floats, description: str) -> None:
    """Raises InputError if two sets of (row, output) predictions differ by more than rounding."""
    if first.shape != now.shape:
        change = f"{now.shape[1]} outputs for each row, where it gave {first.shape[1]}"
    else:
        gaps = np.abs(now - first).max(axis=1)
        if not (changed := ~(gaps <= _NOISE * np.abs(first).max())).any():
            return
        change = (
            f"other answers for {changed.sum()} of {len(first)} fixed rows, by up to "
            f"{gaps.max():.3g}"
        )
    raise InputError(
        f"The model was swapped during the audit: the {description} now gives {change}. Run the "
        "audit again once the rollout is over, or give model.url an address that serves one "
        "version only."
    )
