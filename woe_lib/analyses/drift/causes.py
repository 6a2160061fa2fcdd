"""Tells a new model's drift from new data's, by explaining today's rows with both models."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from woe_lib.analyses.drift.compare import BaselineComparison, opposite_class
from woe_lib.audit.analysis import RunningAudit
from woe_lib.audit.cache.keys import NOT_IN_KEY
from woe_lib.audit.cache.series import Series
from woe_lib.audit.cache.stage import CachedStage, Runner
from woe_lib.audit.data import Data, TrainingData
from woe_lib.audit.explainer_setup import ExplainerSetup
from woe_lib.audit.stages.check_model import CheckModel
from woe_lib.audit.stages.load import LoadModel
from woe_lib.audit.stages.train import TrainModel
from woe_lib.errors import InputError
from woe_lib.explainers.prepared import PreparedExplainer
from woe_lib.explainers.run import Run
from woe_lib.hypotheses.groups import Grouping
from woe_lib.models.installed import versions
from woe_lib.models.sources import ModelSource
from woe_lib.stats.drift import Causes, Shares, separate_causes
from woe_lib.stats.selection import to_shares
from woe_lib.store.stored_audit import StoredAudit

_ROWS, _RUNS = 500, 10


def find_causes(runner: Runner, audit: RunningAudit, comparison: BaselineComparison) -> Causes:
    """Returns which features the model moved, and which the data.

    Raises InputError with the reason, as a clause, if the baseline's model cannot be run again.
    """
    spec, measured, store = audit.spec, audit.measured, audit.attempt.store
    series = measured.series[comparison.context.explainer]
    baseline = StoredAudit(store, store.folder(comparison.context.baseline_id))
    baseline.require_inputs()
    source = _baseline_model(runner, baseline, series)
    audited = measured.model if series.planned.options.model else None
    earlier = runner.run(CheckModel(source, measured.data, spec.output, spec.seed, audited))
    assert series.setup is not None
    setups = {"baseline's": replace(series.setup, model=earlier), "new": series.setup}
    terms = (series.runs[:_RUNS], measured.hypotheses.grouping, opposite_class(spec, measured))
    old, new = runner.map(
        [
            ExplainSample(f"explain {series.planned.name} with the {which} model", setup, *terms)
            for which, setup in setups.items()
        ]
    )
    return separate_causes(comparison.drift, comparison.shares, old, new)


@dataclass(frozen=True)
class ExplainSample(CachedStage[Shares]):
    """Returns the mean shares that some runs give a sample of the rows.

    Signs are flipped in the rows that explain the class `opposite`.
    """

    name = "shares"
    title = "Comparing the models"

    purpose: str = field(metadata=NOT_IN_KEY)  # It only labels the task.
    setup: ExplainerSetup
    runs: list[Run]
    grouping: Grouping
    opposite: str | None

    @property
    def label(self) -> str:
        return self.purpose

    @property
    def upstream(self) -> list[object]:
        return [self.setup.model]

    def compute(self, folder: Path) -> None:
        explainer, model = self.setup.open(), self.setup.model
        problem, rows, _ = model.on_data.open()
        drawn = np.random.default_rng(problem.seed).permutation(len(rows))[:_ROWS]
        sample = (rows[drawn], model.outputs()[drawn], self.runs)
        runs = PreparedExplainer.prepare(explainer, *sample).explain(*sample)
        model.check_unchanged()
        grouped = self.grouping.apply(runs.values)
        shares = to_shares(grouped, "absolute", runs.predictions)
        labels = np.array([str(label) for label in runs.class_labels])
        turned = None if self.opposite is None else labels == self.opposite
        found: Any = Shares.of(shares.mean(axis=1), grouped.mean(axis=1), turned)
        np.save(folder / "shares.npy", found)

    def read(self, folder: Path) -> Shares:
        return Shares(*np.load(folder / "shares.npy"))


def _baseline_model(runner: Runner, baseline: StoredAudit, series: Series) -> ModelSource:
    """Loads or trains the model that the baseline explained under this explainer's name."""
    planned, options = series.planned, series.planned.options
    if planned.model is None or options.method == "python":
        raise InputError("these explanations are not made by one of our methods")
    if options.vary and options.vary.model:
        raise InputError("the baseline's refits are not kept")
    if planned.model.source.rows_are_costly:
        raise InputError("that would send the endpoint more rows")
    key = f"explainers.{planned.name}.model" if options.model else "model"
    model = baseline.spec.models[key]
    if model.train:
        if baseline.record.versions.get("scikit-learn") != versions()["scikit-learn"]:
            raise InputError("the baseline's model was trained by another scikit-learn")
        training = TrainingData(Data(baseline.data_folder))
        if training.data.summary().erased_training:
            raise InputError("a person was erased from the baseline's training data")
        return runner.run(TrainModel(model, training, baseline.spec.seed))
    if (file := baseline.model_file(key)) is None:
        raise InputError("the baseline's model is not in the store")
    source = runner.run(LoadModel(key, model, baseline.spec_folder, file))
    if source.can_change_unseen:
        raise InputError("the baseline's model calls code that the store does not keep")
    return source
