"""Defines a series: one set of an explainer's runs, which the cache holds in tiles."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from woe_lib.audit.cache.keys import cache_key
from woe_lib.audit.data import Data
from woe_lib.audit.explainer_setup import ExplainerSetup
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.explainers.row_keys import KEY, Keys
from woe_lib.explainers.run import PlannedRuns, Role, Run
from woe_lib.hashing import digest
from woe_lib.models.sources import ModelSource
from woe_lib.store.tiles import TileSlice

# Raise it when a change to the code alters what a tile holds.
_VERSION = 3


@dataclass(frozen=True, eq=False)
class Series:
    """One set of an explainer's runs. `models` has the model of each run that names one.

    `key` is a hash of all that determines an attribution, except its row and its run. Imported runs
    have no `setup`, and come from `data`.
    """

    planned: PlannedExplainer
    role: Role
    runs: list[Run]
    key: str
    data: Data
    setup: ExplainerSetup | None = None
    models: Mapping[str, ModelSource] = field(default_factory=dict)

    def row_keys(self) -> Keys:
        """Returns each row's cache key: a content hash, or for imported runs its position."""
        if self.planned.model:
            return self.planned.model.row_keys()
        return np.arange(self.data.summary().rows, dtype="<u8").repeat(2).view(KEY)

    def made_from(self, cells: TileSlice) -> list[object]:
        """Returns the results of earlier stages that a tile depends on."""
        runs = self.runs[cells.first.min() : cells.stop.max()]
        refits = [self.models[run.model] for run in runs if run.model]
        return [self.planned if self.setup else self.data, *refits]

    @cached_property
    def run_keys(self) -> list[str]:
        """Each run's cache key, in which a refit counts by its identity and not by its name."""
        return [
            digest(replace(run, model=run.model and self.models[run.model].identity))[:16]
            for run in self.runs
        ]


def series_of(
    planned: PlannedExplainer, data: Data, plan: Mapping[Role, PlannedRuns]
) -> Iterator[Series]:
    """Yields a series for each role in `plan`. Their `models` are still to be filled in."""
    if planned.setup is None:
        runs = [Run(number) for number in range(data.summary().imported_runs[planned.name])]
        yield Series(planned, "counted", runs, cache_key(_VERSION, data, planned.name), data)
        return
    for role, (options, runs) in plan.items():
        setup = replace(planned.setup, options=options)
        key = cache_key(_VERSION, setup.values_key, planned.plan.engine)
        yield Series(planned, role, runs, key, data, setup)
