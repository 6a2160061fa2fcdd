"""Gathers the checks on an audit's model and data, some of which take both."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from woe_lib.audit.analysis import RunningAudit
from woe_lib.audit.cache.stage import CachedStage, Runner
from woe_lib.audit.data import Data
from woe_lib.audit.stages.check_model import CheckedModel
from woe_lib.audit.stages.scores import CheckAllScores
from woe_lib.checks.catalog import read_checks
from woe_lib.checks.check import Check
from woe_lib.checks.feeds import ColumnFault
from woe_lib.checks.scores import ProductionScore

_ROWS = 300
# The model leans on a column that moves its output by this share of what all columns move it by.
_LEANS = 0.05


def input_checks(runner: Runner, audit: RunningAudit) -> list[Check]:
    """Returns the checks on the audited model, and then those on the data."""
    model, table, spec = audit.measured.model, audit.inputs.table, audit.spec
    of_model = read_checks(model.folder) if model else []
    if model and table and table.has("scores") and not model.source.rows_are_costly:
        wider = runner.run(CheckAllScores(model, table, spec.output, spec.data.score_as))
        of_model = [
            *wider,
            *(c for c in of_model if not (wider and isinstance(c, ProductionScore))),
        ]
    return [*of_model, *_data_checks(runner, audit.inputs.data, model)]


def _data_checks(runner: Runner, data: Data, model: CheckedModel | None) -> list[Check]:
    """Returns the checks on the data, each knowing which of its columns the model leans on."""
    checks = read_checks(data.folder)
    suspects = {name for each in checks if isinstance(each, ColumnFault) for name in each.suspects}
    if not (suspects and model):
        return checks
    leaned_on = runner.run(FindLeanedOn(model, sorted(suspects)))
    return [replace(c, leaned_on=leaned_on) if isinstance(c, ColumnFault) else c for c in checks]


@dataclass(frozen=True)
class FindLeanedOn(CachedStage[list[str]]):
    """Returns those of the `columns` whose shuffling moves the output on training rows."""

    name = "leaning"
    title = "Weighing the faulty columns"

    model: CheckedModel
    columns: list[str]

    def compute(self, folder: Path) -> None:
        problem = self.model.on_data.open().problem
        predictor, random = problem.predictor, np.random.default_rng(0)
        rows, others = (
            problem.training[random.integers(len(problem.training), size=_ROWS)] for _ in range(2)
        )
        usual = predictor(rows)

        def moved(names: list[str]) -> float:
            mixed = np.where(np.isin(predictor.encoding.features, names), others, rows)
            return float(np.abs(predictor(mixed) - usual).mean())

        least = _LEANS * moved(predictor.encoding.features)
        found = [name for name in self.columns if moved([name]) > least]
        (folder / "columns.json").write_text(json.dumps(found))

    def read(self, folder: Path) -> list[str]:
        return list(json.loads((folder / "columns.json").read_bytes()))
