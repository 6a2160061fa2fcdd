"""`mlflow models serve` and MLServer give the local model's attributions, through faults."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import joblib
import numpy as np
import pytest
from filelock import FileLock
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

import woe_lib
from support.endpoints import applicants, fitted, free_ports, running, unreliable
from woe_lib import InputError
from woe_lib.models.endpoint import open_endpoint
from woe_lib.spec.model import ModelOptions

pytestmark = pytest.mark.slow

TABLE, TARGET = applicants()
NUMBERS = TABLE[["income", "late"]].fillna(50.0)
MODEL = fitted(TABLE, TARGET)
DECLARED = [
    {"name": name, "datatype": datatype, "shape": [-1, 1]}
    for name, datatype in zip(TABLE, ["FP64", "INT64", "BYTES", "BOOL"], strict=True)
]
HOSTED = {
    "plain": (MODEL, []),
    "declared": (MODEL, DECLARED),
    "regressor": (fitted(TABLE, TABLE.late * 1.5 + TARGET, Ridge()), []),
    "labels": (fitted(TABLE, TARGET, LinearSVC()), []),
    "matrix": (
        LogisticRegression().fit(NUMBERS.to_numpy(), TARGET),
        [{"name": "x", "datatype": "FP64", "shape": [-1, 2]}],
    ),
}
METHODS = {"lime": {"samples": 500}, "kernel_shap": {"background": 20}}
BIN = Path(sys.executable).parent


def mlserver_environment(cache):
    """With our scikit-learn, which wrote the pickles. MLServer needs a Python below 3.13."""
    packages = ["mlserver==1.7.1", "mlserver-sklearn==1.7.1"]
    packages += [f"{name}=={version(name)}" for name in ("scikit-learn", "numpy", "pandas")]
    folder = cache.mkdir("mlserver") / "environment"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "pyvenv.cfg").exists():
            subprocess.run([BIN / "uv", "venv", "--python", ">=3.11,<3.13", folder], check=True)
        subprocess.run([BIN / "uv", "pip", "install", "--python", folder, *packages], check=True)
    return folder


def start_mlserver(folder, environment, port, grpc_port):
    settings = {"host": "127.0.0.1", "http_port": port, "grpc_port": grpc_port}
    settings |= {"metrics_endpoint": None, "parallel_workers": 0, "debug": False}
    (folder / "settings.json").write_text(json.dumps(settings))
    for name, (model, inputs) in HOSTED.items():
        (folder / name).mkdir()
        joblib.dump(model, folder / name / "model.joblib")
        about = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "inputs": inputs}
        about["parameters"] = {"uri": "model.joblib"}
        (folder / name / "model-settings.json").write_text(json.dumps(about))
    command = [environment / "bin" / "mlserver", "start", folder]
    return running(command, f"http://127.0.0.1:{port}/v2/models/plain/ready", folder)


def start_mlflow(folder, port, **saving):
    import mlflow.sklearn

    saving |= {"pip_requirements": [], "serialization_format": "cloudpickle"}
    mlflow.sklearn.save_model(MODEL, folder / "model", **saving)
    command = [BIN / "mlflow", "models", "serve", "-m", folder / "model", "--env-manager", "local"]
    command += ["--host", "127.0.0.1", "--port", port]
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    return running(command, f"http://127.0.0.1:{port}/ping", folder, PATH=path)


@pytest.fixture(scope="module")
def servers(request, tmp_path_factory):
    """By name, a proxy that fails a tenth of the requests to a real server."""
    from mlflow.models import infer_signature

    *ports, grpc_port = free_ports(4)
    new = tmp_path_factory.mktemp
    signature = infer_signature(TABLE, MODEL.predict_proba(TABLE))
    environment = mlserver_environment(request.config.cache)
    with ExitStack() as stack:
        starting = [
            start_mlserver(new("mlserver"), environment, ports[0], grpc_port),
            start_mlflow(
                new("mlflow"), ports[1], signature=signature, pyfunc_predict_fn="predict_proba"
            ),
            start_mlflow(new("mlflow"), ports[2]),
        ]
        for ready in [*map(stack.enter_context, starting)]:
            ready()
        proxies = [stack.enter_context(unreliable(f"http://127.0.0.1:{port}")) for port in ports]
        yield dict(zip(["mlserver", "mlflow", "mlflow_labels"], proxies, strict=True))


def opened(servers, name):
    if name in HOSTED:
        proxy, path = servers["mlserver"], f"/v2/models/{name}/infer"
    else:
        proxy, path = servers[name], "/invocations"
    return proxy, open_endpoint(ModelOptions(url=proxy.url + path, batch_rows=60)).model


def with_whole_numbers(frame):
    return MODEL.predict_proba(frame.assign(late=frame.late.round()))


@pytest.mark.parametrize(
    ("name", "local", "table"),
    [
        ("mlflow", with_whole_numbers, TABLE),
        ("declared", with_whole_numbers, TABLE),
        ("plain", MODEL, TABLE),
        ("regressor", HOSTED["regressor"][0], TABLE),
        ("matrix", HOSTED["matrix"][0], NUMBERS),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_the_attributions_are_the_local_model_s(servers, name, local, table):
    proxy, remote = opened(servers, name)
    failed = proxy.failed
    for method, options in METHODS.items():
        ours, theirs = (
            woe_lib.explain(model, table, table.head(3), method, runs=2, **options).values
            for model in (remote, local)
        )
        assert np.abs(theirs).max() > 0.01
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)
    assert proxy.failed > failed


@pytest.mark.parametrize("name", ["mlflow", "declared", "plain"])
def test_a_row_with_gaps_gets_the_same_answer_alone(servers, name):
    _, remote = opened(servers, name)
    remote.prepare(TABLE)
    for row in (0, 1, 28):
        alone = TABLE.iloc[[row]]
        assert alone.isna().any(axis=None)
        np.testing.assert_allclose(remote.predict(alone), MODEL.predict_proba(alone), atol=1e-12)


@pytest.mark.parametrize("name", ["mlflow", "declared"])
def test_the_signature_is_read_and_columns_go_by_name(servers, name):
    _, remote = opened(servers, name)
    assert (remote.inputs.names, remote.inputs.text) == (tuple(TABLE), {"region"})
    shuffled = TABLE.iloc[:, ::-1]
    np.testing.assert_allclose(remote.predict(shuffled), MODEL.predict_proba(TABLE), atol=1e-12)
    with pytest.raises(InputError, match=r'"late" has gaps, but the endpoint takes it as int64'):
        remote.prepare(TABLE.assign(late=TABLE.late.where(TABLE.late > 0)))


@pytest.mark.parametrize(
    ("name", "fix"),
    [("mlflow_labels", 'pyfunc_predict_fn="predict_proba"'), ("labels", 'named "predict_proba"')],
)
def test_labels_of_0_and_1_are_refused_with_the_server_s_fix(servers, name, fix):
    with pytest.raises(InputError, match=r'answers with labels \("0", "1"\)') as refusal:
        opened(servers, name)[1].prepare(TABLE)
    assert fix in str(refusal.value)


def test_the_model_s_own_error_is_quoted_without_the_rows(servers):
    _, remote = opened(servers, "mlflow")
    with pytest.raises(
        InputError, match=r"status 400 \(ValueError: Found unknown categ"
    ) as refusal:
        remote.prepare(TABLE.assign(region="west", income=123456.0))
    assert "123456" not in str(refusal.value)
