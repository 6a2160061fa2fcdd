"""Lists the coalitions that a set of runs asks for, each one once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from woe_lib.arrays import Bools, Floats, Ints
from woe_lib.models.trees.ensemble import Link


@dataclass(frozen=True, eq=False)
class Coalitions:
    """Holds distinct subsets of a row's varying features, which are called the players.

    packed: (coalition, byte). Bit j of the line is set where player j takes the row's value.
    """

    packed: Any
    players: int

    @classmethod
    def merge(cls, masks: list[Bools]) -> tuple[Self, list[Ints]]:
        """Returns the distinct lines of all `masks`, and where each mask's lines are among them."""
        packed = np.packbits(np.concatenate(masks), axis=1, bitorder="little")
        _, first, positions = np.unique(keys_of(packed), return_index=True, return_inverse=True)
        ends = np.cumsum([len(mask) for mask in masks])
        return cls(packed[first], masks[0].shape[1]), np.split(positions, ends[:-1])

    def __len__(self) -> int:
        return len(self.packed)

    @cached_property
    def masks(self) -> Bools:
        """Returns the coalitions as a (coalition, player) mask."""
        return np.unpackbits(self.packed, axis=1, count=self.players, bitorder="little").view(bool)

    @cached_property
    def numbers(self) -> Ints:
        """Returns each coalition's first 64 bits as one integer, as (coalition,)."""
        return _as_integers(self.packed[:, :8])

    @cached_property
    def halves(self) -> Any:
        """Returns the lower and the upper 32 bits of `numbers`, as (2, coalition)."""
        return np.array([self.numbers, self.numbers >> 32]).astype(np.uint32)


def keys_of(packed: Any) -> Any:
    """Returns one sortable key for each line of bytes."""
    width = packed.shape[1]
    return _as_integers(packed) if width <= 8 else packed.view(f"V{width}").ravel()


def _as_integers(packed: Any) -> Ints:
    return np.pad(packed, ((0, 0), (0, 8 - packed.shape[1]))).view("<i8").ravel()


class Game(Protocol):
    """Gives every coalition of a row its value, from a model and a background."""

    def values(self, row: Floats, output: int, players: Ints, coalitions: Coalitions) -> Floats:
        """Returns the mean output over the background, as (coalition,).

        A coalition's features come from `row`, and the rest from each background row. `players`
        holds feature positions. Other features always come from the background.
        """


def linked(margins: list[Floats], link: Link, output: int) -> Floats:
    """Returns one output of a model, by applying its link function to all its margins."""
    with np.errstate(over="ignore"):
        if link == "identity":
            return margins[output]
        if link == "exp":
            return np.exp(margins[output])
        if link == "logistic":
            return np.asarray(1 / (1 + np.exp(-margins[0] if output else margins[0])))
        return np.asarray(1 / sum(np.exp(margin - margins[output]) for margin in margins))
