"""The sets of runs that an explainer makes: those that count, and those that they are held to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from woe_lib.audit.data import Data
from woe_lib.audit.jobs import versions_of
from woe_lib.audit.plan import Method, Planned
from woe_lib.audit.source import ModelSource
from woe_lib.explainers.row_keys import KEY, Keys
from woe_lib.explainers.run import REFERENCE_RUNS_FROM, UNVARIED_RUNS_FROM, Run, plan_runs
from woe_lib.spec.audit import Spec
from woe_lib.spec.method import BackgroundOptions
from woe_lib.stats.looks import REFERENCE_RUNS
from woe_lib.store.files import digest
from woe_lib.store.tiles import Cells

VERSION = 2
Role = Literal["counted", "fixed", "unvaried", "reference"]
"""counted: the runs that are weighed.
fixed: the same runs, with a resampled background held fixed.
unvaried: other runs, in which nothing but the seed varies.
reference: further runs like the counted ones, from which a `mean` set is chosen without bias.
"""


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


def counted_runs(spec: Spec, explainer: str, look: int) -> int:
    """The most runs that a row has at a `look`, which matters only under `runs: auto`."""
    vary = spec.explainers[explainer].vary
    if vary and vary.files:
        return len(vary.files)
    return look if spec.runs == "auto" else spec.runs


def run_counts(spec: Spec, explainer: str, look: int, *, reference: bool) -> dict[Role, int]:
    """The runs in each role that may apply."""
    counted = counted_runs(spec, explainer, look)
    counts: dict[Role, int] = {"counted": counted, "fixed": counted}
    if spec.explainers[explainer].vary:
        counts["unvaried"] = REFERENCE_RUNS if spec.runs == "auto" else spec.runs
    if reference:
        counts["reference"] = REFERENCE_RUNS
    return counts


def runs_by_role(
    planned: Planned, data: Data, seed: int, counts: Mapping[Role, int], first: int
) -> Iterator[Series]:
    """The series that apply among `counts`. A later `first` number gives fresh seeds.

    Their `models` are still to be filled in.
    """
    if (method := planned.method) is None:
        runs = [Run(number) for number in range(data.summary().imported_runs[planned.name])]
        yield Series(
            planned, "counted", runs, digest(VERSION, data.folder.name, planned.name), data
        )
        return
    options = planned.options
    resampled = isinstance(options, BackgroundOptions) and options.resample_background
    roles: dict[Role, tuple[int, dict[str, object]]] = {
        "counted": (0, {}),
        "fixed": (0, {"resample_background": False}),
        "unvaried": (UNVARIED_RUNS_FROM, {"vary": None}),
        "reference": (REFERENCE_RUNS_FROM, {}),
    }
    for role, count in counts.items():
        start, changes = roles[role]
        if role != "fixed" or resampled:
            own = replace(method, options=options.model_copy(update=changes))
            runs = plan_runs(own.options, seed, range(start + first, start + first + count))
            yield Series(planned, role, runs, _key(planned, own), data, own)


def _key(planned: Planned, method: Method) -> str:
    assert planned.model is not None
    used = versions_of(method.libraries)
    return digest(VERSION, planned.model.summary.key, method.key, planned.plan.engine, used)
