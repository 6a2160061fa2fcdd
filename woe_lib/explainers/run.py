"""A run: one repetition of an explanation, and all that may differ in it from the next."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from woe_lib.spec.method import BackgroundOptions, MethodOptions


@dataclass(frozen=True)
class Nudge:
    """Moves each number by up to `share` of its rank. `columns` None means all that can move."""

    share: float
    columns: tuple[str, ...] | None
    seed: int


@dataclass(frozen=True)
class Run:
    """seed: the explainer's.
    background: the seed that draws its background rows.
    model: the name of the refit that it explains, or None for the audited model.
    nudge: its change to the input.
    """

    seed: int
    background: int = 0
    model: str | None = None
    nudge: Nudge | None = None


def run_seed(seed: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def plan_runs(options: MethodOptions, seed: int, numbers: Iterable[int]) -> list[Run]:
    """The runs with these numbers. Each depends only on the options, `seed` and its number."""
    resampled = isinstance(options, BackgroundOptions) and options.resample_background
    seeds = (run_seed(seed, number) for number in numbers)
    return [Run(own, background=own if resampled else seed) for own in seeds]
