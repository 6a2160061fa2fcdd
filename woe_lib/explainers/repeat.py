"""Running an explainer over rows and seeds, and holding a fast engine to its library."""

from typing import Any, NamedTuple

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.base import Explainer

STOCK = "stock"
_SPOT_CHECKS = 3


def run_seeds(seed: int, runs: int, first: int = 0) -> list[int]:
    """The seeds of runs `first` onwards. Each depends only on `seed` and the run's number."""
    sequences = (np.random.SeedSequence([seed, run]) for run in range(first, first + runs))
    return [int(sequence.generate_state(1)[0]) for sequence in sequences]


def chosen_engine(explainer: Explainer[Any]) -> str:
    return STOCK if explainer.options.engine == STOCK else explainer.fast_engine or STOCK


def repeat(
    explainer: Explainer[Any], engine: str, rows: Floats, outputs: Ints, seeds: list[int]
) -> tuple[Floats, Bools]:
    """Attributions (row, run, feature), and the rows for which one run stands for all."""
    once = explainer.deterministic(rows)
    values = np.empty((len(rows), len(seeds), rows.shape[1]))
    for which, needed in ((once, seeds[:1]), (~once, seeds)):
        if not which.any():
            continue
        if engine == STOCK:
            for i in np.flatnonzero(which):
                values[i] = [explainer.stock(rows[i], int(outputs[i]), seed) for seed in needed]
        else:
            values[which] = explainer.fast(rows[which], outputs[which], needed)
    return values, once


class SpotCheck(NamedTuple):
    pairs: int
    difference: float
    tolerance: float


def spot_check(
    explainer: Explainer[Any], rows: Floats, outputs: Ints, seeds: list[int]
) -> SpotCheck:
    """Compare the fast engine with the library on a few evenly spread (row, run) pairs."""
    spread = np.linspace(0, 1, _SPOT_CHECKS)
    pairs = {(round(at * (len(rows) - 1)), seeds[round(at * (len(seeds) - 1))]) for at in spread}
    gaps = [
        explainer.fast(rows[[i]], outputs[[i]], [seed])[0, 0]
        - explainer.stock(rows[i], int(outputs[i]), seed)
        for i, seed in sorted(pairs)
    ]
    involved = np.concatenate([rows[[i for i, _ in pairs]], explainer.problem.training[:200]])
    predictor = explainer.problem.predictor
    largest = np.abs(predictor(involved)).max()
    relative = 1e-5 if predictor.model.float32 else 1e-9
    difference = np.nan_to_num(np.abs(gaps).max(), nan=np.inf, posinf=np.inf)
    return SpotCheck(len(pairs), float(difference), float(relative * largest))
