"""The stages from a spec to its totals, which audit, tune and replay share."""

from dataclasses import replace
from pathlib import Path

from woe_lib.audit.hypotheses import Hypotheses, check_explainers, state_hypotheses
from woe_lib.audit.measurements import Inputs, Measured
from woe_lib.audit.run_maker import Explaining
from woe_lib.audit.stages.aggregate import Totals
from woe_lib.audit.stages.check_model import Examined
from woe_lib.audit.stages.extract import row_ranges
from woe_lib.audit.stages.plan import Planned, plan_import
from woe_lib.audit.stages.validate import DataRequest
from woe_lib.errors import located
from woe_lib.explainers.run import plan_series
from woe_lib.spec.audit import Spec
from woe_lib.stats.looks import ROW_LOOKS
from woe_lib.tasks.aggregate import aggregate
from woe_lib.tasks.execution.session import Session
from woe_lib.tasks.explain import count_rows, plan
from woe_lib.tasks.extract import extract
from woe_lib.tasks.train import examine, rank_features, train
from woe_lib.tasks.validate import load, sample, validate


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
    """Train, explain, extract and aggregate. A later `first_run` gives fresh seeds.

    Under `rows: auto` that is done for more and more of the rows drawn, until they decide.
    """
    drawn = inputs.data.summary().rows
    for rows in (look for look in ROW_LOOKS if spec.rows == "auto" and look < drawn):
        some = replace(inputs, data=session.run(sample, inputs.data, rows))
        measured, totals = _measure(session, spec, some, first_run)
        if totals.decided(measured.hypotheses):
            return measured, totals
        session.progress.note(f"{rows:,} rows do not decide, so more are taken.")
    return _measure(session, spec, inputs, first_run)


def _measure(
    session: Session, spec: Spec, inputs: Inputs, first_run: int
) -> tuple[Measured, Totals]:
    data = inputs.data
    hypotheses = state_hypotheses(spec, data)
    model = examined(session, spec, inputs, "model")
    hypotheses = _with_importances(session, hypotheses, model)
    planned = plans(session, spec, inputs, model, first_run)
    check_explainers(hypotheses, planned, spec.output)

    explaining = Explaining(session, spec, inputs, first_run)
    weighings = explaining.run(planned, hypotheses)
    tiles, checks = explaining.tiles, explaining.refit_checks()
    extracted = session.map(extract, list(row_ranges(tiles, hypotheses, weighings, data)))
    totals = session.run(aggregate, extracted, planned, hypotheses, data)
    return Measured(data, model, hypotheses, explaining.counted, tiles, extracted, checks), totals


def examined(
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


def plans(
    session: Session, spec: Spec, inputs: Inputs, model: Examined | None, first_run: int
) -> list[Planned]:
    planned = {name: plan_import(name, each, inputs.data) for name, each in spec.imported.items()}
    calls = []
    for name, options in spec.explainers.items():
        if name not in planned:
            with located(f"explainers.{name}."):
                own = examined(session, spec, inputs, f"explainers.{name}.model", model)
            runs = plan_series(options, spec.seed, spec.runs, first=first_run)["counted"].runs
            calls.append((name, options, own or model, runs, inputs.folder))
    remote = [call for call in calls if call[2] and call[2].subject.model.options.url]
    if sent := sum(session.map(count_rows, remote)):
        session.progress.note(
            f"Up to about {sent:,} rows will be sent to the endpoint, less whatever is cached."
        )
    planned |= {each.name: each for each in session.map(plan, calls)}
    return [planned[name] for name in spec.explainers]
