"""Runs the stages from a spec to its totals, in order. Audit, tune and replay all use it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from woe_lib.arrays import Ints
from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.cache.tiling import Tile
from woe_lib.audit.data import Data, TrainingData, WholeTable
from woe_lib.audit.explainer_setup import ExplainerSetup
from woe_lib.audit.hypotheses import Hypotheses, check_explainers, state_hypotheses
from woe_lib.audit.measurements import AuditInputs, Measurements
from woe_lib.audit.run_maker import RunMaker
from woe_lib.audit.stages.aggregate import Aggregate, Totals
from woe_lib.audit.stages.census import WholeTableResults, check_whole_table
from woe_lib.audit.stages.check_model import CheckedModel, CheckModel
from woe_lib.audit.stages.extract import ExtractedSets, ExtractSets, row_ranges
from woe_lib.audit.stages.importance import RankFeatures
from woe_lib.audit.stages.load import LoadModel
from woe_lib.audit.stages.plan import CountRowsToSend, PlanExplainer, PlannedExplainer
from woe_lib.audit.stages.sample import TakeRows
from woe_lib.audit.stages.train import TrainModel
from woe_lib.audit.stages.validate import ValidateData
from woe_lib.audit.weighing import Weighing
from woe_lib.errors import located
from woe_lib.explainers.run import plan_series
from woe_lib.spec.audit import Spec
from woe_lib.stats.looks import ROW_LOOKS, RUN_LOOKS


def read_inputs(runner: Runner, spec: Spec, folder: Path) -> AuditInputs:
    """Copies the models and the data into the cache. No later stage reads the user's files."""
    models = {}
    for key, options in spec.models.items():
        if not options.train:
            with located("" if key == "model" else f"{key}: "):
                models[key] = runner.run(LoadModel(key, options, folder))
    data = runner.run(ValidateData(spec, folder, models.get("model")))
    files = {f"{key}.path": each.checksum for key, each in models.items() if each.options.path}
    return AuditInputs(folder, data, models, data.sources | files, WholeTable.kept_in(data.folder))


def measure(
    runner: Runner,
    spec: Spec,
    inputs: AuditInputs,
    first_run: int = 0,
    most_refits: int = RUN_LOOKS[-1],
) -> Measurements:
    """Measures the rows that the spec asks for. A later `first_run` gives new seeds.

    Under `rows: auto` it takes more and more of the rows that were drawn, until they decide.
    Under `runs: auto`, a row that `most_refits` leave undecided stays so.
    """
    drawn = inputs.data.summary().rows
    for rows in (look for look in ROW_LOOKS if spec.rows == "auto" and look < drawn):
        some = replace(inputs, data=runner.run(TakeRows(inputs.data, rows)))
        if (measured := measure_rows(runner, spec, some, first_run, None, most_refits)).decided:
            return measured
        runner.progress.note(f"{rows:,} rows do not decide, so more are taken.")
    return measure_rows(runner, spec, inputs, first_run, None, most_refits)


def measure_rows(
    runner: Runner,
    spec: Spec,
    inputs: AuditInputs,
    first_run: int = 0,
    run_counts: Mapping[str, Ints] | None = None,
    most_refits: int = RUN_LOOKS[-1],
) -> Measurements:
    """Checks the model, explains every row of `inputs`, weighs the runs and adds them up.

    Under `runs: auto`, `run_counts` fixes each explainer's number of runs for each row.
    """
    data = inputs.data
    hypotheses = state_hypotheses(spec, data)
    model = checked_model(runner, spec, inputs, "model")
    hypotheses = _with_importances(runner, hypotheses, model)
    planned = plan_explainers(runner, spec, inputs, model, first_run)
    check_explainers(hypotheses, planned, spec.output)
    maker = RunMaker(runner, spec, inputs, first_run, most_refits)
    weighings = maker.run(planned, hypotheses, run_counts)
    tiles, checks = maker.tiles, maker.refit_checks()
    whole = check_whole_table(runner, inputs.table, data, hypotheses, planned, model, spec)
    extracted, totals = weigh_tiles(runner, tiles, planned, hypotheses, weighings, data, whole)
    return Measurements(
        data,
        model,
        hypotheses,
        maker.counted,
        tiles,
        extracted,
        checks,
        totals,
        whole,
    )


def weigh_tiles(
    runner: Runner,
    tiles: list[Tile],
    planned: list[PlannedExplainer],
    hypotheses: Hypotheses,
    weighings: dict[str, Weighing],
    data: Data,
    whole: WholeTableResults,
) -> tuple[list[ExtractedSets], Totals]:
    """Weighs the runs in the tiles, a range of rows at a time, and adds the ranges up."""
    ranges = row_ranges(tiles, hypotheses, weighings, data)
    outer = {
        each.name: each.model.predictions()
        for each in planned
        if each.model and each.plan.scale.startswith("inner_")
    }
    extracted = runner.map(
        [
            ExtractSets(rows, own, {name: scores[rows.part] for name, scores in outer.items()})
            for rows, own in ranges
        ]
    )
    # A refit may use a feature that the audited model does not.
    unused = {
        each.name: each.model.summary.unused_features
        for each in planned
        if each.model and not (each.options.vary and each.options.vary.model)
    }
    stage = Aggregate(extracted, replace(hypotheses, references={}), data, unused, whole.censuses)
    return extracted, runner.run(stage, after=[planned])


def checked_model(
    runner: Runner, spec: Spec, inputs: AuditInputs, key: str, audited: CheckedModel | None = None
) -> CheckedModel | None:
    """Returns the model under `key` in the spec, trained if need be and checked, or None."""
    if (options := spec.models.get(key)) is None:
        return None
    data, seed = inputs.data, spec.seed
    model = inputs.models.get(key) or runner.run(TrainModel(options, TrainingData(data), seed))
    return runner.run(
        CheckModel(model, data, spec.output, seed, audited, spec.cutoff, spec.data.score_as)
    )


def plan_explainers(
    runner: Runner, spec: Spec, inputs: AuditInputs, model: CheckedModel | None, first_run: int = 0
) -> list[PlannedExplainer]:
    """Returns each explainer of the spec with its engine chosen, in the spec's order."""
    stages = []
    for name, options in spec.explainers.items():
        if name not in spec.imported:
            with located(f"explainers.{name}."):
                own = (
                    checked_model(runner, spec, inputs, f"explainers.{name}.model", model) or model
                )
            assert own is not None
            setup = ExplainerSetup.of(own, options, inputs.folder, runner.caller)
            runs = plan_series(options, spec.seed, spec.runs, first=first_run)["counted"].runs
            stages.append(PlanExplainer(name, setup, runs))
    costly = [each for each in stages if each.setup.model.source.rows_are_costly]
    if sent := sum(runner.map([CountRowsToSend(e.explainer, e.setup, e.runs) for e in costly])):
        runner.progress.note(
            f"Up to about {sent:,} rows will be sent to the endpoint, less whatever is cached."
        )
    planned = {each.name: each for each in runner.map(stages)}
    return [
        planned.get(name) or PlannedExplainer.imported(name, options, inputs.data)
        for name, options in spec.explainers.items()
    ]


def _with_importances(
    runner: Runner, hypotheses: Hypotheses, model: CheckedModel | None
) -> Hypotheses:
    for name, hypothesis in hypotheses.needing_importances.items():
        assert model is not None
        stage = RankFeatures(model, hypothesis.options.importance, hypothesis.grouping.members)
        with located(f"hypotheses.{name}."):
            importances = runner.run(stage)
        hypotheses = hypotheses.with_importances(name, importances)
    return hypotheses
