"""Explaining some of today's rows with the baseline's model and with today's."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.stage import Job, cache_name
from woe_lib.audit.model_on_data import open_subject
from woe_lib.audit.replay import Record
from woe_lib.audit.stages.check_model import Examined, check_canary
from woe_lib.audit.stages.plan import Method, open_explainer
from woe_lib.errors import InputError
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.run import Run
from woe_lib.hypotheses.groups import Grouping
from woe_lib.models.installed import versions
from woe_lib.stats.drift import Shares
from woe_lib.stats.selection import to_shares

VERSION = 1
_ROWS, _RUNS = 500, 10


@dataclass(frozen=True)
class _Work:
    method: Method
    model: Examined
    runs: list[Run]
    grouping: Grouping
    opposite: str | None


def earlier_model_key(record: Record, series: Series) -> str:
    """The key, in the baseline's spec, of the model that it explained. Refused with a clause."""
    planned, options = series.planned, series.planned.options
    key = f"explainers.{planned.name}.model" if options.model else "model"
    if planned.model is None or options.method == "python":
        raise InputError("these explanations are not made by one of our methods")
    if options.vary and options.vary.model:
        raise InputError("the baseline's refits are not kept")
    if planned.model.subject.model.options.url:
        raise InputError("that would send the endpoint more rows")
    if record.spec.models[key].train:
        if json.loads(record.audit["versions"]).get("scikit-learn") != versions()["scikit-learn"]:
            raise InputError("the baseline's model was trained by another scikit-learn")
    elif record.model_file(key) is None:
        raise InputError("the baseline's model is not in the store")
    return key


def shares_job(
    series: Series, model: Examined, grouping: Grouping, opposite: str | None
) -> Job[Shares]:
    """The shares that `model` gets from the first runs of `series`, on a sample of the rows."""
    assert series.method is not None
    method = replace(series.method, subject=model.subject)
    work = _Work(method, model, series.runs[:_RUNS], grouping, opposite)
    inputs = (model.folder.name, method.key, work.runs, grouping, opposite)
    name = cache_name("shares", VERSION, method.libraries, inputs)
    label = f"explain {series.planned.name} with both models"
    return Job(name, label, _explain, (work,), _read, model.subject.model.options.timeout)


def _read(folder: Path) -> Shares:
    return Shares(*np.load(folder / "shares.npy"))


def _explain(output: Path, work: _Work) -> None:
    explainer, rows = open_explainer(work.method), open_subject(work.method.subject).rows
    problem = explainer.problem
    drawn = np.random.default_rng(problem.seed).permutation(len(rows))[:_ROWS]
    rows, outputs = rows[drawn], work.model.outputs()[drawn]
    runs = PreparedExplainer.prepare(explainer, rows, outputs, work.runs).explain(
        rows, outputs, work.runs
    )
    grouped = work.grouping.apply(runs.values)
    shares = to_shares(grouped, "absolute", runs.predictions)
    check_canary(problem, work.model.summary.canary)
    labels = np.array([str(label) for label in problem.predictor.labels(outputs)])
    turned = None if work.opposite is None else labels == work.opposite
    found: Any = Shares.of(shares.mean(axis=1), grouped.mean(axis=1), turned)
    np.save(output / "shares.npy", found)
