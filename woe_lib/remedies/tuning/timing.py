"""How long one decision takes to explain, and how long a pass over the rows will."""

import time
from pathlib import Path
from statistics import median

import numpy as np

from woe_lib.audit.cache.stage import Job, cache_name
from woe_lib.audit.model_on_data import open_subject
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.plan import Method, Planned, open_explainer
from woe_lib.explainers.repeat import repeat
from woe_lib.explainers.run import plan_runs, plan_series
from woe_lib.spec.audit import Spec
from woe_lib.stats.looks import RUN_LOOKS

VERSION = 1
_TIMED_ROWS = 7
_ENOUGH_SECONDS = 2
_USUAL_LOOK = RUN_LOOKS[2]


def timing_job(planned: Planned, fresh: str) -> Job[float]:
    """The seconds that a prepared explainer takes for one run of one row."""
    method, model = planned.method, planned.model
    assert method is not None
    assert model is not None
    return Job(
        cache_name("timing", VERSION, (), fresh, model.summary.key, method.key),
        f"time {planned.name}",
        _time,
        (method, planned.plan.engine, model),
        lambda folder: float(np.load(folder / "seconds.npy")),
        method.subject.model.options.timeout,
    )


def pass_seconds(spec: Spec, planned: Planned, rows: int) -> float:
    """Estimates one worker's time to explain `rows` rows as the spec asks."""
    auto = spec.runs == "auto"
    plan = plan_series(planned.options, spec.seed, spec.runs, look=_USUAL_LOOK, reference=auto)
    return planned.plan.seconds * rows * sum(len(series.runs) for series in plan.values())


def _time(output: Path, method: Method, engine: str, model: Examined) -> None:
    explainer, rows = open_explainer(method), open_subject(method.subject).rows
    runs, outputs = plan_runs(explainer.options, method.subject.seed, [0]), model.outputs()
    taken: list[float] = []
    # The first prepares what later rows reuse, and is not counted.
    while len(taken) <= _TIMED_ROWS and sum(taken[1:]) < _ENOUGH_SECONDS:
        row, start = [len(taken) % len(rows)], time.perf_counter()
        repeat(explainer, engine, rows[row], outputs[row], runs)
        taken.append(time.perf_counter() - start)
    np.save(output / "seconds.npy", median(taken[1:]))
