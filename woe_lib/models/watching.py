"""Watches what scikit-learn's encoders are handed, behind whatever function or wrapper.

Scores cannot show that: a tree may score a level that it was fitted on as it scores an unknown one.
"""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

_ENCODERS = ("OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
_turn = threading.RLock()


@dataclass
class Arrivals:
    """Counts the levels that reached an encoder not fitted on them, and the gaps."""

    unknown: int = 0
    gaps: int = 0

    def add(self, data: Any, categories: list[Any]) -> None:
        """Counts an encoder's input, given the categories that it has for each column."""
        cells = np.asarray(data, dtype=object)
        if cells.shape[1:] != (len(categories),):  # The encoder will refuse it.
            return
        self.gaps += int(pd.isna(cells).sum())
        for column, fitted in zip(cells.T.tolist(), categories, strict=True):
            if others := set(column).difference(fitted):
                self.unknown += len(_levels(others) - _levels(fitted))


@contextmanager
def watching_encoders() -> Iterator[Arrivals]:
    """Counts what this thread hands to the encoders within the block."""
    arrivals, thread = Arrivals(), threading.get_ident()

    def watched(transform: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(transform)
        def counting(encoder: Any, X: Any, *others: Any, **options: Any) -> Any:
            if threading.get_ident() == thread:
                arrivals.add(X, getattr(encoder, "categories_", []))
            return transform(encoder, X, *others, **options)

        return counting

    # A model that has not imported them has none, and the import is slow.
    module = sys.modules.get("sklearn.preprocessing")
    with _turn:
        kinds = [getattr(module, name) for name in _ENCODERS] if module else []
        originals = {kind: kind.transform for kind in kinds}
        try:
            for kind, transform in originals.items():
                kind.transform = watched(transform)
            yield arrivals
        finally:
            for kind, transform in originals.items():
                kind.transform = transform


def _levels(cells: Iterable[Any]) -> set[Any]:
    """Returns the distinct cells. As to the encoders, all NaNs are one, and None is another."""
    return {np.nan if isinstance(cell, float) and cell != cell else cell for cell in cells}
