"""Measures whether a row's reasons move the output more than other features would.

A set's effect is the prediction less the mean output with that set taken from the background.
"""

from collections.abc import Callable, Sequence
from functools import partial
from math import comb
from typing import NamedTuple

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.explainers.base import Problem
from woe_lib.explainers.engines.coalitions import Coalitions, Game
from woe_lib.explainers.engines.games import game_for
from woe_lib.models.model import Linear
from woe_lib.stats.matching import sets_of_size

_MOST_SETS = 5000
_RANDOM_SETS = 200
_DIRECTIONS = {"positive": (1,), "negative": (-1,), "absolute": (1, -1)}


class Deletion(NamedTuple):
    """Holds the deletion test's results, each as (row,).

    random_effect: the mean over all sets of the same size, or over a seeded sample of them.
    best_effect: the largest of any such set where `exhaustive`, and otherwise the largest found,
        or NaN if none was sought.
    """

    effect: Floats
    random_effect: Floats
    best_effect: Floats
    exhaustive: Bools


def deletion(
    problem: Problem,
    background: Floats,
    rows: Floats,
    outputs: Ints,
    members: Sequence[Sequence[int]],
    sets: Bools,
    sign: str,
    seed: int,
    greedy_rows: int | None = None,
    on_margins: bool = False,
) -> Deletion:
    """Returns the effect of deleting each row's reasons, and that of other sets of the same size.

    `members` has each group's feature positions, and `sets` (row, group) each row's reasons. The
    greedy search costs far more than the rest. `greedy_rows` keeps it to the first rows.
    """
    game, directions = _game(problem, background, rows, on_margins), _DIRECTIONS[sign]
    holds = np.array([np.isin(np.arange(rows.shape[1]), own) for own in members])
    found, sizes = np.zeros((3, len(rows))), sets.sum(axis=1)
    exhaustive = np.array([comb(len(members), size) <= _MOST_SETS for size in sizes], dtype=bool)
    for size in np.unique(sizes[sizes > 0]).tolist():
        rivals = sets_of_size(len(members), size, most=_MOST_SETS, sampled=_RANDOM_SETS, seed=seed)
        kept = ~(rivals @ holds)
        for i in np.flatnonzero(sizes == size):
            falls = partial(_falls, game, rows[i], int(outputs[i]))
            tried = falls(np.vstack([~(sets[i] @ holds), kept]))
            effects = np.max([direction * tried for direction in directions], axis=0)
            best = effects.max() if exhaustive[i] else np.nan
            if not exhaustive[i] and (greedy_rows is None or i < greedy_rows):
                best = max(effects.max(), *(_greedy(falls, holds, size, d) for d in directions))
            found[:, i] = effects[0], effects[1:].mean(), best
    return Deletion(found[0], found[1], found[2], exhaustive)


def _game(problem: Problem, background: Floats, rows: Floats, on_margins: bool) -> Game:
    """Returns a game with all rows preprocessed at once. One by one would be most of the work."""
    from woe_lib.explainers.engines.linear_game import LinearGame
    from woe_lib.explainers.engines.model_game import ModelGame
    from woe_lib.explainers.engines.tree_game import TreeGame

    predictor = problem.predictor
    if (split := predictor.model.columnwise(problem.training_frame)) is None:
        return game_for(predictor, None, background)
    every = np.concatenate([background, rows])
    columns = split.transform(predictor.encoding.decode(every))
    places = {row.tobytes(): at for at, row in enumerate(every)}

    def transform(matrix: Floats) -> Floats:
        return columns[[places[row.tobytes()] for row in matrix]]

    binary, form = len(predictor.model.classes or ()) == 2, split.linear or split.ensemble
    if form is None:
        trees = predictor.model.trees() if on_margins else None
        game: Game = ModelGame(
            background, transform, split.owner, trees.margins if trees else split.predict
        )
        return _OneMargin(game) if trees and binary else game
    form = form._replace(link="identity") if on_margins else form
    if isinstance(form, Linear):
        game = LinearGame(background, transform, split.owner, form)
    else:
        game = TreeGame(background, transform, split.owner, form)
    return _OneMargin(game) if on_margins and binary and len(form.base) == 1 else game


class _OneMargin(NamedTuple):
    """The game of a binary classifier whose one margin is that of its second class."""

    game: Game

    def values(self, row: Floats, output: int, players: Ints, coalitions: Coalitions) -> Floats:
        return self.game.values(row, 0, players, coalitions) * (1 if output else -1)


def scores_without(
    problem: Problem, background: Floats, rows: Floats, outputs: Ints, taken: Bools
) -> Floats:
    """Returns each row's mean output when the columns `taken` are those of the background."""
    mixed = np.where(taken[:, None], background, rows[:, None])
    found = problem.predictor(mixed.reshape(-1, rows.shape[1])).reshape(
        len(rows), len(background), -1
    )
    return np.asarray(found.mean(axis=1)[np.arange(len(rows)), outputs])


def _falls(game: Game, row: Floats, output: int, kept: Bools) -> Floats:
    """Returns how far the output falls when the row keeps only the features in each `kept` line."""
    coalitions, (whole, parts) = Coalitions.merge([np.ones((1, len(row)), dtype=bool), kept])
    values = game.values(row, output, np.arange(len(row)), coalitions)
    return values[whole] - values[parts]


def _greedy(falls: Callable[[Bools], Floats], holds: Bools, size: int, direction: int) -> float:
    """Returns the effect of a set that is grown by whichever group adds most."""
    kept, left = np.ones(holds.shape[1], dtype=bool), holds
    for _ in range(size):
        effects = direction * falls(kept & ~left)
        best = effects.argmax()
        kept, left = kept & ~left[best], np.delete(left, best, axis=0)
    return float(effects.max())
