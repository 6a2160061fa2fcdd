"""The sets of runs that an explainer makes: those that count, and those that they are held to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from woe_lib.audit.cache.stage import versions_of
from woe_lib.audit.data import Data
from woe_lib.audit.stages.load import ModelSource
from woe_lib.audit.stages.plan import Method, Planned
from woe_lib.explainers.row_keys import KEY, Keys
from woe_lib.explainers.run import PlannedRuns, Role, Run
from woe_lib.store.files import digest
from woe_lib.store.tiles import Cells

VERSION = 2


@dataclass(frozen=True, eq=False)
class Series:
    """One set of runs, which tiles cover. `models` has the model of each run that names one.

    `key` stands for all that determines a value but its row and its run. Imported runs have no
    `method`, and come from `data`.
    """

    planned: Planned
    role: Role
    runs: list[Run]
    key: str
    data: Data
    method: Method | None = None
    models: Mapping[str, ModelSource] = field(default_factory=dict)

    def row_keys(self) -> Keys:
        if self.planned.model:
            return self.planned.model.row_keys()
        return np.arange(self.data.summary().rows, dtype="<u8").repeat(2).view(KEY)

    def made_from(self, cells: Cells) -> list[object]:
        """The results of earlier stages that a tile depends on."""
        runs = self.runs[cells.first.min() : cells.stop.max()]
        refits = [self.models[run.model] for run in runs if run.model]
        return [self.planned if self.method else self.data, *refits]

    @cached_property
    def run_keys(self) -> list[str]:
        return [
            digest(replace(run, model=run.model and self.models[run.model].key))[:16]
            for run in self.runs
        ]


def series_of(planned: Planned, data: Data, plan: Mapping[Role, PlannedRuns]) -> Iterator[Series]:
    """Yields a series for each role in `plan`. Their `models` are still to be filled in."""
    if (method := planned.method) is None:
        runs = [Run(number) for number in range(data.summary().imported_runs[planned.name])]
        yield Series(
            planned, "counted", runs, digest(VERSION, data.folder.name, planned.name), data
        )
        return
    for role, (options, runs) in plan.items():
        own = replace(method, options=options)
        yield Series(planned, role, runs, _key(planned, own), data, own)


def _key(planned: Planned, method: Method) -> str:
    assert planned.model is not None
    used = versions_of(method.libraries)
    return digest(VERSION, planned.model.summary.key, method.key, planned.plan.engine, used)
