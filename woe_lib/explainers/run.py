"""Plans an explainer's runs: what may differ in each, and which of them count."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from woe_lib.run_array import RunArray, Variation
from woe_lib.spec.method import BackgroundOptions, MethodOptions, Vary
from woe_lib.stats.looks import REFERENCE_RUNS, RUN_LOOKS

# Runs that are not counted have numbers, and so seeds, that no counted run has.
_UNVARIED_RUNS_FROM = 1_000_000
_REFERENCE_RUNS_FROM = 2_000_000

_Runs = TypeVar("_Runs", bound=RunArray)
Role = Literal["counted", "fixed", "unvaried", "reference"]
"""What a series of runs is for.

counted: the runs that are weighed.
fixed: the same runs, with a resampled background held fixed.
unvaried: other runs, in which nothing but the seed varies.
reference: further runs like the counted ones, from which a `mean` set is chosen without bias.
"""


@dataclass(frozen=True)
class Nudge:
    """Moves each number by up to `share` of its rank. `columns` None means all that can move."""

    share: float
    columns: tuple[str, ...] | None
    seed: int


@dataclass(frozen=True)
class Run:
    """Holds everything that may differ from one run of an explainer to the next.

    seed: the explainer's seed.
    background: the seed that draws its background rows.
    model: the file or the kind of refit that it explains, or None for the audited model.
    nudge: its change to the input.
    """

    seed: int
    background: int = 0
    model: str | None = None
    nudge: Nudge | None = None


def run_seed(seed: int, number: int) -> int:
    """Returns the seed of the run with this number, derived from the audit's `seed`."""
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def plan_runs(options: MethodOptions, seed: int, numbers: Iterable[int]) -> list[Run]:
    """Returns the runs with these numbers. Each depends only on the options, `seed` and number."""
    resampled = isinstance(options, BackgroundOptions) and options.resample_background
    vary, runs = options.vary or Vary.model_construct(), []
    columns = None if vary.columns is None else tuple(vary.columns)
    for number in numbers:
        own = run_seed(seed, number)
        nudge = Nudge(vary.input, columns, own) if vary.input else None
        model = f"{vary.how} {own}" if vary.model else None
        if vary.files:
            model = vary.files[number % len(vary.files)]
        runs.append(Run(own, own if resampled else seed, model, nudge))
    return runs


class PlannedRuns(NamedTuple):
    """Holds one series of runs, and the explainer's options for it."""

    options: MethodOptions
    runs: list[Run]


def plan_series(
    options: MethodOptions,
    seed: int,
    runs: int | Literal["auto"],
    *,
    look: int = RUN_LOOKS[-1],
    reference: bool = False,
    first: int = 0,
) -> dict[Role, PlannedRuns]:
    """Returns every series of runs that an explainer needs, by its role.

    look: under `runs: auto`, the most runs that a row has so far.
    reference: whether a `mean` set must be chosen from runs that are not counted.
    first: the number of the first run. A later one gives seeds that no audit has used.
    """

    def series(start: int, count: int, **changes: object) -> PlannedRuns:
        own = options.model_copy(update=changes)
        return PlannedRuns(own, plan_runs(own, seed, range(start + first, start + first + count)))

    counted = look if runs == "auto" else runs
    if options.vary and options.vary.files:
        counted = len(options.vary.files)
    plan: dict[Role, PlannedRuns] = {"counted": series(0, counted)}
    if isinstance(options, BackgroundOptions) and options.resample_background:
        plan["fixed"] = series(0, counted, resample_background=False)
    if options.vary:
        count = REFERENCE_RUNS if runs == "auto" else runs
        plan["unvaried"] = series(_UNVARIED_RUNS_FROM, count, vary=None)
    if reference:
        plan["reference"] = series(_REFERENCE_RUNS_FROM, REFERENCE_RUNS)
    return plan


def join_series(
    by_role: Mapping[Role, _Runs], varies: tuple[Variation, ...], **facts: Any
) -> _Runs:
    """Returns the counted runs with the other series attached, ready to be weighed."""
    fixed, held_out = by_role.get("fixed"), by_role.get("reference")
    return replace(
        by_role["counted"],
        varies=varies,
        unvaried=by_role.get("unvaried"),
        fixed_background=None if fixed is None else fixed.values,
        held_out=None if held_out is None else held_out.values,
        **facts,
    )
