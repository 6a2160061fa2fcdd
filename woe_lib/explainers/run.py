"""A run: one repetition of an explanation, and all that may differ in it from the next."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from woe_lib.spec.method import BackgroundOptions, MethodOptions, Vary

# Runs that are not counted have numbers, and so seeds, that no counted run has.
UNVARIED_RUNS_FROM = 1_000_000
REFERENCE_RUNS_FROM = 2_000_000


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
    model: the file or the kind of refit that it explains, or None for the audited model.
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
    vary, runs = options.vary or Vary.model_construct(), []
    columns = None if vary.columns is None else tuple(vary.columns)
    for number in numbers:
        own = run_seed(seed, number)
        nudge = Nudge(vary.input, columns, own) if vary.input else None
        model = f"{vary.model} {own}" if vary.model else None
        if vary.files:
            model = vary.files[number % len(vary.files)]
        runs.append(Run(own, own if resampled else seed, model, nudge))
    return runs
