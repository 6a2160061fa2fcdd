"""Builds KernelSHAP's coalitions, weights and regression for one seed.

They depend only on the seed and the number of players, so one design serves every such row.
"""

from functools import cached_property, lru_cache
from itertools import combinations
from math import comb
from typing import Any

import numpy as np

from woe_lib.arrays import Bools, Floats
from woe_lib.explainers.engines.coalitions import keys_of


class KernelDesign:
    """Holds one run's `masks` (sample, player) and `weights` (sample,). `l1_reg` is as in shap."""

    def __init__(self, players: int, samples: int, seed: int, l1_reg: Any) -> None:
        self._l1_reg = l1_reg
        self.masks, self.weights, size_weights, done = _enumerated(players, samples)
        if done < len(size_weights):
            masks, counts = _drawn(players, samples - len(self.masks), size_weights, done, seed)
            scaled = counts * (size_weights[done:].sum() / max(counts.sum(), 1))
            self.masks = np.concatenate([self.masks, masks])
            self.weights = np.concatenate([self.weights, scaled])

    @cached_property
    def _gram(self) -> Floats:
        return np.asarray(self._weighted @ self.masks.astype(np.float64))

    @cached_property
    def _weighted(self) -> Floats:
        return np.ascontiguousarray(self.masks.T) * self.weights

    @cached_property
    def _inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(_constrained(self._gram)))

    @cached_property
    def usable(self) -> bool:
        """Returns False for a design so near singular that shap's own answer is rounding error."""
        eigenvalues = np.linalg.eigvalsh(_constrained(self._gram))
        return bool(eigenvalues[0] > 1e-6 * eigenvalues[-1])

    def solve(self, gains: Floats, total: float) -> Floats:
        """Returns the attributions, as (player,).

        `gains` are the coalitions' values and `total` is the row's, each less the base value.
        """
        moments, gram = self._weighted @ gains, self._gram
        shares = np.zeros(len(gram))
        # The values must sum to `total`, which fixes the last one.
        rest: Any = slice(-1)
        last = -1
        if self._l1_reg:
            if len(kept := self._select(gains, total)) == 0:
                return shares
            rest, last = kept[:-1], kept[-1]
        target = moments[rest] - moments[last] - total * (gram[rest, last] - gram[last, last])
        if self._l1_reg:
            shares[rest] = np.linalg.solve(_constrained(gram[np.ix_(kept, kept)]), target)
        else:
            shares[rest] = self._inverse @ target
        shares[last] = total - shares.sum()
        return np.where(np.abs(shares) < 1e-10, 0.0, shares)

    @cached_property
    def _doubled(self) -> tuple[Floats, Floats]:
        """Returns the design that shap selects on, which lists each coalition from both ends."""
        sizes = self.masks.sum(axis=1)
        roots = np.sqrt(np.tile(self.weights, 2) * np.r_[self.masks.shape[1] - sizes, sizes])
        return roots, np.concatenate([self.masks, self.masks - 1.0]) * roots[:, None]

    @cached_property
    def _doubled_gram(self) -> Floats:
        return self._doubled[1].T @ self._doubled[1]

    def _select(self, gains: Floats, total: float) -> Any:
        from sklearn.linear_model import Lasso, LassoLarsIC, lars_path_gram
        from sklearn.preprocessing import scale

        roots, design = self._doubled
        target = roots * np.r_[gains, gains - total]
        if self._l1_reg in ("aic", "bic"):
            fitted = LassoLarsIC(self._l1_reg).fit(scale(design, with_mean=False), target)
            return np.flatnonzero(fitted.coef_)
        if not isinstance(self._l1_reg, str):
            return np.flatnonzero(Lasso(self._l1_reg).fit(design, target).coef_)
        steps = int(self._l1_reg.removeprefix("num_features(").removesuffix(")"))
        lars = lars_path_gram.__wrapped__  # without the checks of its arguments
        path = lars(target @ design, self._doubled_gram, n_samples=len(target), max_iter=steps)
        return np.array(path[1], dtype=np.int64)


def _constrained(gram: Floats) -> Floats:
    """Returns the Gram matrix of the columns less the last column."""
    return np.asarray(gram[:-1, :-1] - gram[:-1, -1:] - gram[-1:, :-1] + gram[-1, -1])


@lru_cache(maxsize=4)
def _enumerated(players: int, samples: int) -> tuple[Bools, Floats, Floats, int]:
    """Returns the coalitions of every size that the budget covers in full, smallest first.

    A size stands for its complement too. Also returns each size's share of the Shapley kernel,
    and how many sizes were covered.
    """
    sizes = np.arange(1, players // 2 + 1)
    copies = np.where(2 * sizes < players, 2, 1)
    size_weights = copies * (players - 1.0) / (sizes * (players - sizes))
    size_weights /= size_weights.sum()
    masks, weights = [np.zeros((0, players), dtype=bool)], [np.zeros(0)]
    for done, size in enumerate(sizes.tolist()):
        count = comb(players, size) * int(copies[done])
        if samples * size_weights[done] / size_weights[done:].sum() / count < 1 - 1e-8:
            break
        subsets = np.zeros((comb(players, size), players), dtype=bool)
        np.put_along_axis(subsets, np.array(list(combinations(range(players), size))), True, 1)
        masks.append(np.concatenate([subsets, ~subsets])[:count])
        weights.append(np.full(count, size_weights[done] / count))
        samples -= count
    return np.concatenate(masks), np.concatenate(weights), size_weights, len(masks) - 1


def _drawn(
    players: int, room: int, size_weights: Floats, done: int, seed: int
) -> tuple[Bools, Floats]:
    """Returns up to `room` distinct random coalitions and complements, and their draw counts."""
    sizes = np.arange(done + 1, len(size_weights) + 1)
    chances = size_weights[done:] / np.where(2 * sizes < players, 2, 1)
    bits = np.random.MT19937()
    legacy = np.random.RandomState(bits)
    legacy.seed(seed)
    drawn = sizes[legacy.choice(len(sizes), 4 * room, p=chances / chances.sum())]
    # `permuted` shuffles line by line, with the draws that shap's repeated `permutation` makes.
    shuffler = np.random.Generator(bits)
    masks = np.zeros((0, players), dtype=bool)
    while True:
        # Most draws fill two places, and some come twice.
        more = drawn[len(masks) : len(masks) + max(room // 4 if len(masks) else room * 5 // 8, 1)]
        orders = shuffler.permuted(np.tile(np.arange(players), (len(more), 1)), axis=1)
        fresh = np.zeros(orders.shape, dtype=bool)
        orders += players * np.arange(len(more))[:, None]
        fresh.ravel()[orders] = np.arange(players) < more[:, None]
        masks = np.concatenate([masks, fresh])
        keys = keys_of(np.packbits(masks, axis=1))
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        origin = first[which]
        paired = 2 * drawn[: len(masks)] < players
        used = np.cumsum((origin == np.arange(len(masks))) * (1 + paired))
        if len(masks) == len(drawn) or used[-1] >= room:
            break
    # Drawing stops as the room fills. A last coalition may leave none for its complement.
    counts = np.bincount(origin[: np.searchsorted(used, room) + 1], minlength=len(masks))
    listed = np.stack([counts > 0, (counts > 0) & paired], axis=1)
    both = np.stack([masks, ~masks], axis=1)[listed][:room]
    return both, np.stack([counts, counts], axis=1)[listed][:room].astype(np.float64)
