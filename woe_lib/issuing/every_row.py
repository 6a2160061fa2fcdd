"""Runs the stages of `woe reasons`, in order."""

from dataclasses import dataclass
from pathlib import Path

from woe_lib.audit.cache.stage import Runner
from woe_lib.audit.data_sources import DataSources
from woe_lib.audit.explainer_setup import ExplainerSetup, ReasonerConfig
from woe_lib.audit.hypotheses import state_hypotheses
from woe_lib.audit.measure import checked_model, read_inputs
from woe_lib.audit.stages.load import LoadModel
from woe_lib.checks.catalog import read_checks
from woe_lib.checks.check import findings_of
from woe_lib.checks.finding import Finding
from woe_lib.issuing.batches import CutIntoBatches
from woe_lib.issuing.giving import GiveReasons, checks_of_all
from woe_lib.issuing.spooling import SpoolTable, on_first_rows
from woe_lib.spec.audit import Spec


@dataclass(frozen=True)
class IssuedReasons:
    """The reasons for a whole table.

    files: Parquet files that have the rows' reasons, in the table's order.
    problems: the failures and warnings of the guards on the model and the explainer.
    """

    files: list[Path]
    rows: int
    problems: list[Finding]


def give_every_row_reasons(runner: Runner, spec: Spec, folder: Path) -> IssuedReasons:
    """Explains each row of the table once. `spec` comes from `issuing_spec`."""
    assert spec.model is not None
    saved = None if spec.model.train else runner.run(LoadModel("model", spec.model, folder))
    spool = runner.run(SpoolTable(DataSources.of(spec, folder), saved, runner.caller.cache_nonce))
    inputs = read_inputs(runner, on_first_rows(spec, spool), folder)
    ((name, options),) = spec.explainers.items()
    (hypothesis,) = state_hypotheses(spec, inputs.data).by_name.values()
    audited = checked_model(runner, spec, inputs, "model")
    assert audited is not None
    model = checked_model(runner, spec, inputs, f"explainers.{name}.model", audited) or audited
    batches = runner.run(CutIntoBatches(spool, spec.data, audited.on_data, spec.output))
    setup = ExplainerSetup.of(model, options, folder, runner.caller)
    config = ReasonerConfig(
        model.on_data.with_spellings(batches.spellings),
        setup,
        hypothesis,
        spec.output,
        inputs.data.summary().codes,
    )
    sizes = [batch.rows for batch in batches.each]
    stages = [GiveReasons(name, config, batch, batches.id_column) for batch in batches.each]
    given = runner.map(stages, sizes)
    findings = findings_of([*checks_of_all(given), *read_checks(model.folder)])
    problems = [finding for finding in findings if finding.is_problem]
    return IssuedReasons([each.file for each in given], sum(sizes), problems)
