"""Refits as stages: their time limit, their names in the cache and their processes."""

import gc
import sys
from dataclasses import replace

import psutil
import pytest

from support.project import LOCAL
from woe_lib.audit.cache.stage import write_summary
from woe_lib.audit.data import Data, TrainingData
from woe_lib.audit.stages.train import RefitModel
from woe_lib.models.sources import Caller, source_of
from woe_lib.spec.model import ModelOptions

pytestmark = pytest.mark.usefixtures("blank_reports")

HANGS_IN_FIT = """
import time
from sklearn.base import BaseEstimator, RegressorMixin

class Slow(RegressorMixin, BaseEstimator):
    def fit(self, rows, target):
        time.sleep(60)

    def predict(self, rows):
        return (rows["income"] - rows["debt"]).to_numpy()

model = Slow()
model.fitted_ = True
"""


def test_a_refit_that_hangs_is_ended(project):
    (project.folder / "scoring.py").write_text(HANGS_IN_FIT)
    spec = project.spec(
        data={"target": "noise", "drop": ["repaid", "region"]},
        model={"python": "scoring:model", "timeout": 4},
        explainers={"refit": {"method": "lime", "samples": 50, "vary": {"model": "bootstrap"}}},
    )
    ran = project.woe("audit", spec, *LOCAL)
    assert 'model.timeout is 4 s, and the model took longer during "refit by' in ran.err


def test_a_refit_is_not_shared_by_files_that_spell_a_level_differently(project, in_process):
    project.audit(runs=2)
    (data,) = map(Data, project.store.glob("cache/validate-*"))
    model = source_of(
        ModelOptions(python="scoring:model", version="1"), project.folder, None, Caller()
    )
    refit = RefitModel(model, TrainingData(data), bootstrap=True, seed=0)
    before = refit.folder_name
    write_summary(data.folder, replace(data.summary(), spellings={"region": {"west": " west"}}))
    assert refit.folder_name != before


def test_models_that_are_done_with_do_not_pile_up_as_processes(tmp_path):
    options = ModelOptions(python="math:sin", environment=sys.executable)
    source = source_of(options, tmp_path, None, Caller())
    before = set(psutil.Process().children())
    gc.disable()
    try:
        # As an explainer does, this refers to itself.
        held = [source.open()]
        held.append(held)
        del held
        second = source.open()
    finally:
        gc.enable()
    assert len(set(psutil.Process().children()) - before) == 1
    second.model.worker.close()
