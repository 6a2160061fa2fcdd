"""Shapley values from their definition, over every coalition."""

from math import comb

import numpy as np
import pandas as pd


def brute_force(score, row, background):
    """`score` maps a frame to one number a row. `row` is a frame of one row."""
    width, size = background.shape[1], len(background)
    masks = (np.arange(2**width)[:, None] >> np.arange(width) & 1).astype(bool)
    both = pd.concat([background, row], ignore_index=True)
    mixed = {
        name: both[name].array.take(np.where(masks[:, [j]], size, np.arange(size)).ravel())
        for j, name in enumerate(both)
    }
    worth = np.asarray(score(pd.DataFrame(mixed))).reshape(-1, size).mean(axis=1)
    values = np.zeros(width)
    for number, mask in enumerate(masks):
        for j in np.flatnonzero(~mask):
            gain = worth[number | 1 << j] - worth[number]
            values[j] += gain / (width * comb(width - 1, mask.sum()))
    return values
