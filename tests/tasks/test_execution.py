"""Tasks on their own, and what a model can do to the worker that runs it."""

from dataclasses import replace

import pytest

from support.project import LOCAL, SPEC
from woe_lib.audit.data import TrainingData
from woe_lib.audit.stages.check_model import CheckModel
from woe_lib.audit.stages.sample import TakeRows
from woe_lib.audit.stages.train import TrainModel
from woe_lib.audit.stages.validate import ValidateData
from woe_lib.flows.sessions import open_session, working_on
from woe_lib.spec.audit import Spec
from woe_lib.store.attempts import leasing
from woe_lib.store.layout import Store

MODEL = """
import ctypes, os, sys, time

def predict(frame):
    {}
    return frame["income"] - frame["debt"]
"""


def test_a_stage_takes_only_what_it_reads_and_makes_its_output_once(project):
    spec, store = Spec.parse(SPEC | {"rows": 8}, "the spec"), Store.open(project.store)
    with leasing(store) as lease, working_on(1), open_session() as session:
        session = session.working_in(store, lease)
        data = session.run(ValidateData(spec, project.folder, None))
        training = TrainModel(spec.model, TrainingData(data), 0)
        model = session.run(training)
        assert session.run(CheckModel(model, data, "Yes", 0)).outputs().tolist() == [1] * 8
        written = model.file.stat().st_mtime_ns
        assert session.run(training) == model
        assert (len([*store.cache.glob("*/")]), model.file.stat().st_mtime_ns) == (3, written)
        assert session.run(replace(training, seed=1)).checksum != model.checksum

        drawn = session.run(ValidateData(spec.changed(rows=3), project.folder, None))
        assert session.run(replace(training, training=TrainingData(drawn))) == model
        first = session.run(TakeRows(data, 3))
        assert first.summary() == drawn.summary()
        assert first.row_ids().tolist() == drawn.row_ids().tolist()


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ("sys.exit()", 2, "sys.exit"),
        ("os._exit(0)", 1, "(exit code 0)"),
        ("ctypes.string_at(0)", 1, "Segmentation fault"),
        # This call holds the interpreter's lock, so no Python can run to end it.
        ("ctypes.PyDLL(None).sleep(600)", 2, "model.timeout is 1 s"),
    ],
)
def test_a_model_that_exits_crashes_or_hangs_cannot_pass_the_gate(
    project, monkeypatch, fault, code, words
):
    monkeypatch.setattr("woe_lib.tasks.execution.retries.RETRY_DELAYS", ())
    (project.folder / "scoring.py").write_text(MODEL.format(fault))
    spec = project.spec(model={"python": "scoring:predict", "timeout": 1})
    ran = project.woe("audit", spec, *LOCAL, "--gate")
    assert (ran.code, ran.out, words in ran.err.splitlines()[-1]) == (code, "", True)


def test_what_a_model_prints_stays_off_standard_output(project):
    noisy = MODEL.format('print("chatter"); os.write(1, b"chatter")')
    (project.folder / "scoring.py").write_text(noisy)
    spec = project.spec(model={"python": "scoring:predict"}, rows=2, runs=2)
    out, err = project.start("audit", spec, *LOCAL, "--json").communicate()
    assert ("chatter" in out, "chatter" in err, out.startswith('{"audit_id"')) == (
        False,
        True,
        True,
    )
