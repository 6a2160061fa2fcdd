"""Coalition values read from the trees, with no call of the model."""

from collections.abc import Callable

import numpy as np

from woe_lib.arrays import Floats, Ints
from woe_lib.explainers.engines.coalitions import Coalitions, linked
from woe_lib.explainers.engines.terms import add_by_lookup, add_by_subset_sums, subset_sum_cost
from woe_lib.explainers.engines.tree_walk import background_directions, row_directions, walk
from woe_lib.models.trees.ensemble import Ensemble

_TOGETHER = 64
_MOST_TABLE_PLAYERS = 23


class TreeGame:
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
            return _evaluate(*terms, coalitions) + float(base[which]) * members.bit_count()

        totals = np.zeros(len(coalitions))
        for size, directions in self._batches:
            if link == "identity":
                totals += margin(output, directions, (1 << size) - 1)
                continue
            # The mean of a link is not the link of the mean: take the background row by row.
            for member in range(size):
                margins = [margin(m, directions, 1 << member) for m in range(len(base))]
                totals += linked(margins, link, output)
        return totals / self._size


def _evaluate(conditions: Ints, amounts: Floats, coalitions: Coalitions) -> Floats:
    """(coalition,): the sum of the terms that hold, by whichever route costs less."""
    values, players = np.zeros(len(coalitions)), coalitions.players
    lookup_cost = (len(amounts) / 64 + 1) * (len(coalitions) + 400) * (8 + players / 8)
    if players <= _MOST_TABLE_PLAYERS and subset_sum_cost(conditions, players) < lookup_cost:
        add_by_subset_sums(conditions, amounts, coalitions.numbers, players, values)
    else:
        add_by_lookup(conditions, amounts, coalitions.packed, values)
    return values
