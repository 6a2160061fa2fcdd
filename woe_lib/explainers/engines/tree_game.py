"""Reads coalition values from the trees, without calling the model."""

from collections.abc import Callable

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.coalitions import Coalitions, linked
from woe_lib.explainers.engines.compiled import compiled
from woe_lib.explainers.engines.terms import sum_terms
from woe_lib.explainers.engines.tree_walk import background_directions, row_directions, walk
from woe_lib.models.trees.ensemble import Ensemble

_TOGETHER = 64


class TreeGame:
    """Implements `Game` for a tree ensemble."""

    def __init__(
        self,
        background: Floats,
        transform: Callable[[Floats], Floats],
        owner: Ints,
        ensemble: Ensemble,
    ) -> None:
        self._transform, self._owner, self._ensemble = transform, owner, ensemble
        columns = np.array(transform(background), dtype=np.float64, order="C")
        batches = [columns[i : i + _TOGETHER] for i in range(0, len(columns), _TOGETHER)]
        self._batches = [(len(b), background_directions(ensemble.nodes, b)) for b in batches]
        self._size = len(background)

    def values(self, row: Floats, output: int, players: Ints, coalitions: Coalitions) -> Floats:
        nodes, first_margin, base, link, *_ = self._ensemble
        own = row_directions(nodes, np.array(self._transform(row[None])[0], dtype=np.float64))
        player_of = np.full(len(row), -1)
        player_of[players] = np.arange(len(players))
        player_of = player_of[self._owner]

        def margin(which: int, directions: Ints, members: int) -> Floats:
            """The margin, summed over the background rows whose bits are set in `members`."""
            bits = np.uint64(members).view(np.int64)
            terms = walk(
                nodes, which - first_margin, own, directions, bits, player_of, len(players)
            )
            return sum_terms(*terms, coalitions, float(base[which]) * members.bit_count())

        totals = np.zeros(len(coalitions))
        for size, directions in self._batches:
            if link == "identity":
                totals += margin(output, directions, (1 << size) - 1)
                continue
            # The mean of a link is not the link of the mean: take the background row by row.
            for member in range(size):
                margins = [margin(m, directions, 1 << member) for m in range(len(base))]
                if link == "logistic":
                    _add_logistic(margins[0], 1.0 if output else -1.0, totals)
                else:
                    totals += linked(margins, link, output)
        return totals / self._size


@compiled
def _add_logistic(margins: Floats, sign: float, totals: Floats) -> None:
    """Add 1 / (1 + exp(-sign * margins)), to within 1e-14, in loops that run on vectors.

    exp(x / 64) is P(x) / P(-x) for Padé's polynomial P, and is then squared 6 times. Past 48 the
    result no longer moves. `margins` is overwritten: two short loops are quicker than one.
    """
    for c in range(len(totals)):
        x = min(max(sign * margins[c], -48.0), 48.0) / 64
        square = x * x
        even = (1 + 5 / 44 * square) + square * square * (1 / 792 + square * (1 / 665280))
        odd = x * (1 / 2 + square * (1 / 66 + square * (1 / 15840)))
        margins[c] = (even - odd) / (even + odd)
    for c in range(len(totals)):
        grown = margins[c]
        for _ in range(6):
            grown *= grown
        totals[c] += 1 / (1 + grown)
