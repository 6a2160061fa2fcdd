"""Measures global feature importances by permuting the model's inputs."""

import numpy as np

from woe_lib.arrays import Floats
from woe_lib.models.predictor import Predictor

_ROWS = 1_000
_REPEATS = 5


def permutation_importances(
    predictor: Predictor, training: Floats, groups: list[list[int]], seed: int
) -> Floats:
    """Returns, for each group, the mean absolute change in outputs when its columns are shuffled.

    It needs no target. It uses a seeded sample of the encoded `training` rows, and the same
    shuffles for every group, so that no group's value depends on the others.
    """
    rng = np.random.default_rng(seed)
    sample = training[rng.permutation(len(training))[:_ROWS]]
    shuffled = sample[np.concatenate([rng.permutation(len(sample)) for _ in range(_REPEATS)])]
    rows = np.tile(sample, (_REPEATS, 1))
    before = predictor(rows)
    importances = np.empty(len(groups))
    for g, columns in enumerate(groups):
        changed = rows.copy()
        changed[:, columns] = shuffled[:, columns]
        importances[g] = np.abs(predictor(changed) - before).mean()
    return importances
