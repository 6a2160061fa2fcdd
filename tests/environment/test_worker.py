"""A worker's life, with this Python as the environment and models that need only NumPy."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import woe_lib
from support.environments import assert_gone
from woe_lib.errors import InputError
from woe_lib.models.environment.opening import open_in_environment
from woe_lib.models.environment.resolve import resolve_environment
from woe_lib.models.outside_code import runs_outside_code
from woe_lib.spec.model import ModelOptions

SCORING = """
import ctypes, os, subprocess, sys

def predict(rows):
    print("scoring", len(rows), "rows")
    if len(rows) == 2:
        os._exit(7)
    if len(rows) == 3:
        child = subprocess.Popen(["sleep", "600"])
        with open(sys.modules[__name__].__file__ + ".pids", "w") as told:
            print(os.getpid(), child.pid, file=told)
        ctypes.PyDLL(None).sleep(600)  # No other thread can run meanwhile.
    if len(rows) == 4:
        raise KeyError("debt")
    if len(rows) == 5:
        raise ConnectionError("feature store")
    return rows["x"] * 2

calls = []

def reasons(rows, seed):
    calls.append(len(rows))
    return (rows * seed).assign(pid=os.getpid(), calls=len(calls)).iloc[::-1, ::-1]
"""
ROWS = pd.DataFrame({"x": np.arange(10.0), "pid": np.arange(10.0), "calls": np.arange(10.0)})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoring")
    (folder / "scoring.py").write_text(SCORING)
    return folder


@pytest.fixture(scope="module")
def environment(folder):
    return resolve_environment(ModelOptions(path="m", environment=sys.prefix), folder, None)


@pytest.fixture(scope="module")
def model(environment, folder):
    model = open_in_environment(environment, ModelOptions(python="scoring:predict"), None, folder)[
        0
    ]
    yield model
    model.worker.close()


def test_the_versions_are_those_installed(environment):
    assert environment.versions["pandas"] == pd.__version__
    assert environment.versions["python"] == sys.version.split()[0]


def test_a_function_predicts_there_and_may_print(model):
    np.testing.assert_equal(model.predict(ROWS)[:, 0], ROWS["x"].to_numpy() * 2)
    assert runs_outside_code(model.worker.call("modules"))


def test_a_frame_function_runs_there_once_per_run(model):
    options = {"function": "scoring:reasons", "takes": "frame", "runs": 3}
    runs = woe_lib.explain(model, ROWS, ROWS, "python", **options)
    np.testing.assert_equal(runs.values[:, :, 0], np.outer(ROWS["x"], runs.seeds))
    assert os.getpid() not in runs.values[:, :, 1]
    assert np.diff(runs.values[:, :, 2]).tolist() == [[1, 1]] * len(ROWS)


def test_errors_are_refusals_unless_a_retry_may_cure_them(model):
    with pytest.raises(InputError, match=r"failed to predict \(KeyError: 'debt'\)"):
        model.predict(ROWS.head(4))
    with pytest.raises(OSError, match="feature store"):
        model.predict(ROWS.head(5))


def test_a_worker_that_dies_gives_its_last_output_and_is_replaced(model):
    with pytest.raises(InputError, match=r"(?s)died \(exit code 7\).*scoring 2 rows$"):
        model.predict(ROWS.head(2))
    assert model.predict(ROWS.tail(1)) == 18


def test_a_worker_that_hangs_is_stopped_with_its_children(environment, folder):
    options = ModelOptions(python="scoring:predict", timeout=1)
    model = open_in_environment(environment, options, None, folder).model
    with pytest.raises(InputError, match=r"(?s)no answer in 1 s.*model.timeout.*scoring 3 rows$"):
        model.predict(ROWS.head(3))
    assert_gone(map(int, (folder / "scoring.py.pids").read_text().split()))


def test_no_hanging_worker_outlives_a_kill(tmp_path):
    (tmp_path / "scoring.py").write_text(SCORING)
    os.mkfifo(tmp_path / "scoring.py.pids")
    script = (
        "import sys, pathlib\n"
        "from woe_lib.models.environment.process import Environment, Worker\n"
        "here = Environment(pathlib.Path(sys.executable), {})\n"
        "Worker(here, 600, 'python', 'scoring:predict', ['.']).call('call', '__call__', [1, 2, 3])"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as parent:
        pids = (tmp_path / "scoring.py.pids").read_text().split()
        parent.send_signal(signal.SIGKILL)
    assert_gone(map(int, pids))


def test_zeros_are_gaps_there_when_the_spec_says_so(environment, tmp_path):
    from scipy.sparse import csr_matrix
    from xgboost import XGBRegressor

    table = pd.DataFrame(np.random.default_rng(0).integers(-1, 2, (200, 3)) * 1.0).add_prefix("x")
    fitted = XGBRegressor(n_estimators=5, n_jobs=1).fit(csr_matrix(table), table["x0"].abs())
    fitted.save_model(file := tmp_path / "model.json")
    options = ModelOptions(path=file.name, sparse=True)
    model = open_in_environment(environment, options, file, tmp_path).model
    model.prepare(table)
    np.testing.assert_allclose(model.predict(table)[:, 0], fitted.predict(csr_matrix(table)))
    assert model.columnwise(table).ensemble is not None


def test_a_model_that_cannot_be_loaded_names_the_python_and_the_cause(environment, folder):
    with pytest.raises(InputError, match=r"cannot be loaded by .*python \(ModuleNotFoundError"):
        open_in_environment(environment, ModelOptions(python="absent:predict"), None, folder)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("absent", "which is not in"),
        (".", "no working bin/python"),
        ("conda.yaml", "conda env create"),
        ("python3", "does not run as a Python"),
        ("recorded", "not an MLflow folder"),
    ],
)
def test_what_is_no_environment_is_refused(tmp_path, given, said):
    for name in ("conda.yaml", "python3"):
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=said):
        resolve_environment(ModelOptions(path="m.pkl", environment=given), tmp_path, None)


def test_a_requirements_file_is_built_once_and_again_when_it_changes(tmp_path, monkeypatch):
    from woe_lib.models.environment.build import build_environment

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    (tmp_path / "requirements.txt").write_text("-r base.txt\n")
    (tmp_path / "base.txt").write_text("")
    python = build_environment(tmp_path / "requirements.txt")
    (python.parent / "mark").touch()
    assert build_environment(tmp_path / "requirements.txt") == python
    assert (python.parent / "mark").exists()
    (tmp_path / "base.txt").write_text("scikit-learn==1.0.2\n")
    with pytest.raises(InputError, match=r"(?s)cannot be built from requirements.txt.*uv said"):
        build_environment(tmp_path / "requirements.txt")
