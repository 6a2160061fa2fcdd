"""Times the explanation of one decision, and estimates the time of a pass over the rows."""

import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from woe_lib.audit.cache.stage import CachedStage
from woe_lib.audit.explainer_setup import ExplainerSetup
from woe_lib.audit.stages.plan import PlannedExplainer
from woe_lib.explainers.repeat import repeat
from woe_lib.explainers.run import plan_runs, plan_series
from woe_lib.spec.audit import Spec
from woe_lib.stats.looks import RUN_LOOKS

_TIMED_ROWS = 7
_ENOUGH_SECONDS = 2
_USUAL_LOOK = RUN_LOOKS[2]


@dataclass(frozen=True)
class TimeDecision(CachedStage[float]):
    """Returns the seconds that a prepared explainer takes for one run of one row.

    `cache_nonce` keeps a later command, perhaps on another machine, from reusing the time.
    """

    name = "timing"
    title = "Timing a decision"

    explainer: str
    setup: ExplainerSetup
    engine: str
    cache_nonce: str

    @property
    def label(self) -> str:
        return f"time {self.explainer}"

    def compute(self, folder: Path) -> None:
        explainer, model = self.setup.open(), self.setup.model
        rows, outputs = model.on_data.open().rows, model.outputs()
        runs = plan_runs(explainer.options, model.on_data.seed, [0])
        taken: list[float] = []
        # The first prepares what later rows reuse, and is not counted.
        while len(taken) <= _TIMED_ROWS and sum(taken[1:]) < _ENOUGH_SECONDS:
            row, start = [len(taken) % len(rows)], time.perf_counter()
            repeat(explainer, self.engine, rows[row], outputs[row], runs)
            taken.append(time.perf_counter() - start)
        np.save(folder / "seconds.npy", median(taken[1:]))

    def read(self, folder: Path) -> float:
        return float(np.load(folder / "seconds.npy"))


def pass_seconds(spec: Spec, planned: PlannedExplainer, rows: int) -> float:
    """Estimates one worker's time to explain `rows` rows as the spec asks."""
    auto = spec.runs == "auto"
    plan = plan_series(planned.options, spec.seed, spec.runs, look=_USUAL_LOOK, reference=auto)
    return planned.plan.seconds * rows * sum(len(series.runs) for series in plan.values())


def duration(seconds: float) -> str:
    """Returns a time as text with two significant digits, such as "40 ms" or "2.5 min"."""
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size * (1 if unit == "s" else 2):
            return f"{float(f'{seconds / size:.2g}'):g} {unit}"
    return f"{float(f'{seconds * 1000:.2g}'):g} ms"
