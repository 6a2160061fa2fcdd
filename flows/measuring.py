"""The stages from a spec to its totals, which audit, tune and replay share."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from woe_lib.audit.aggregate import Totals
from woe_lib.audit.data import Data
from woe_lib.audit.examine import Examined
from woe_lib.audit.explain import forecast_of_work
from woe_lib.audit.extract import row_ranges
from woe_lib.audit.hypotheses import Hypotheses, check_explainers, state_hypotheses
from woe_lib.audit.measured import Inputs, Measured
from woe_lib.audit.observing import weighings_of
from woe_lib.audit.plan import Planned, plan_import
from woe_lib.audit.series import Series, run_counts, runs_by_role
from woe_lib.audit.source import ModelSource
from woe_lib.audit.tiling import Tile, cover
from woe_lib.audit.validate import DataRequest
from woe_lib.checks.check import Check
from woe_lib.errors import located
from woe_lib.explainers.run import plan_runs
from woe_lib.spec.audit import Spec
from woe_lib.tasks.aggregate import aggregate
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.explain import explain, plan
from woe_lib.tasks.extract import extract
from woe_lib.tasks.train import compare_refits, examine, rank_features, refit, train
from woe_lib.tasks.validate import load, validate


def read_inputs(session: Session, spec: Spec, folder: Path) -> Inputs:
    """The only stages that read the user's files."""
    models = {}
    for key, options in spec.models.items():
        if not options.train:
            with located("" if key == "model" else f"{key}: "):
                models[key] = session.run(load, key, options, folder)
    data = session.run(validate, DataRequest.of(spec, folder), models.get("model"))
    files = {f"{key}.path": model.digest for key, model in models.items() if model.options.path}
    return Inputs(folder, data, models, data.sources | files)


def measure(
    session: Session, spec: Spec, inputs: Inputs, first_run: int = 0
) -> tuple[Measured, Totals]:
    """Train, explain, extract and aggregate. A later `first_run` gives fresh seeds."""
    data = inputs.data
    hypotheses = state_hypotheses(spec, data)
    model = _examine(session, spec, inputs, "model")
    hypotheses = _with_importances(session, hypotheses, model)
    planned = _plan(session, spec, inputs, model, first_run)
    check_explainers(hypotheses, planned, spec.output)

    series = [
        _with_refits(session, own, inputs)
        for each in planned
        for own in runs_by_role(each, data, spec.seed, run_counts(spec, each.name), first_run)
    ]
    counted = {each.planned.name: each for each in series if each.role == "counted"}
    checks = {name: _check_refits(session, each) for name, each in counted.items()}
    weighings = weighings_of(spec, planned, hypotheses, checks)
    tiles = _explain(session, series, data)
    extracted = session.map(extract, list(row_ranges(tiles, hypotheses, weighings, data)))
    totals = session.run(aggregate, extracted, planned, hypotheses, data)
    return Measured(data, model, hypotheses, counted, tiles, extracted, checks), totals


def _examine(
    session: Session, spec: Spec, inputs: Inputs, key: str, audited: Examined | None = None
) -> Examined | None:
    """The model under `key` in the spec, if there is one, trained if need be and checked."""
    if (options := spec.models.get(key)) is None:
        return None
    model = inputs.models.get(key) or session.run(train, options, inputs.data, spec.seed)
    return session.run(examine, model, inputs.data, spec.output, spec.seed, audited)


def _with_importances(
    session: Session, hypotheses: Hypotheses, model: Examined | None
) -> Hypotheses:
    for name, hypothesis in hypotheses.needing_importances.items():
        assert model is not None
        with located(f"hypotheses.{name}."):
            kind, grouping = hypothesis.options.importance, hypothesis.grouping
            importances = session.run(rank_features, model, kind, grouping)
        hypotheses = hypotheses.with_importances(name, importances)
    return hypotheses


def _plan(
    session: Session, spec: Spec, inputs: Inputs, model: Examined | None, first_run: int
) -> list[Planned]:
    planned = {name: plan_import(name, each, inputs.data) for name, each in spec.imported.items()}
    calls = []
    for name, options in spec.explainers.items():
        if name not in planned:
            with located(f"explainers.{name}."):
                own = _examine(session, spec, inputs, f"explainers.{name}.model", model)
            numbers = range(first_run, first_run + run_counts(spec, name)["counted"])
            runs = plan_runs(options, spec.seed, numbers)
            calls.append((name, options, own or model, runs, inputs.folder))
    planned |= {each.name: each for each in session.map(plan, calls)}
    return [planned[name] for name in spec.explainers]


def _with_refits(session: Session, series: Series, inputs: Inputs) -> Series:
    """With the model of each run that names one."""
    planned, names = series.planned, [run.model for run in series.runs if run.model]
    key = f"explainers.{planned.name}.vary.model: "
    if not (names and (vary := planned.options.vary)):
        return series
    if vary.files:
        models: list[ModelSource] = [inputs.models[key + name] for name in names]
    else:
        with located(key):
            calls = [(planned.model, series.data, vary.model, run.seed) for run in series.runs]
            models = session.map(refit, calls)
    return replace(series, models=dict(zip(names, models, strict=True)))


def _check_refits(session: Session, series: Series) -> list[Check]:
    planned = series.planned
    if not (series.models and planned.model and (vary := planned.options.vary)):
        return []
    how = "files" if vary.files else str(vary.model)
    with located(f"explainers.{planned.name}."):
        return session.run(compare_refits, planned.model, list(series.models.values()), how)


def _explain(session: Session, series: list[Series], data: Data) -> list[Tile]:
    """Every row with all the runs of each series."""
    work: list[tuple[Series, Tile]] = []
    for each in series:
        wanted = np.full(data.summary().rows, len(each.runs))
        work += [(each, tile) for tile in cover(each, wanted, session.cache, session.claim)]
    for note in forecast_of_work(work, session.explainers.workers):
        session.progress.note(note)
    calls = [(tile, each, each.made_from(tile.cells)) for each, tile in work]
    return session.map(explain, calls, sizes=[tile.size for _, tile in work])
