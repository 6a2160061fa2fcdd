import pickle
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn

from support import zoo
from woe_lib.errors import InputError
from woe_lib.explainers.frames import feature_frames
from woe_lib.importing import import_object
from woe_lib.models.loading import fetch_mlflow, load


def skops_dump(obj, path):
    from skops.io import dump

    dump(obj, path)


def save_model(obj, path):
    obj.save_model(str(path))


FILES = {
    "m.joblib": ("forest_pipeline", joblib.dump),
    "m.joblib.gz": ("xgboost", joblib.dump),
    "m.pkl": ("lightgbm", lambda obj, path: path.write_bytes(pickle.dumps(obj))),
    "m.skops": ("linear_pipeline", skops_dump),
    "m.json": ("xgboost", save_model),
    "m.ubj": ("xgboost_booster", save_model),
    "m.txt": ("lightgbm_booster", save_model),
    "m.cbm": ("catboost", save_model),
}


def assert_same(path, member, rows=None):
    model, findings, _ = load(path)
    rows = member.training if rows is None else rows
    model.prepare(rows)
    np.testing.assert_allclose(model.predict(rows), member.expected(member.training), atol=2e-5)
    assert findings == []
    return model


@pytest.mark.parametrize("name", FILES)
def test_a_saved_model_keeps_its_categories(tmp_path, name):
    kind, save = FILES[name]
    member = zoo.member(kind)
    save(member.obj, tmp_path / name)
    assert assert_same(tmp_path / name, member).classes == member.model().classes


def test_an_xgboost_file_stops_at_the_wrappers_best_round(tmp_path):
    frame, y = zoo.features()[["débit", "visits"]], zoo.target(zoo.features(), "regression")
    fitted = zoo.xgb("regression", n_estimators=99, early_stopping_rounds=4)
    fitted.fit(frame[:150], y[:150], eval_set=[(frame[150:], y[150:])], verbose=False)
    fitted.save_model(tmp_path / "m.json")
    member = zoo.Member(fitted, frame, y, lambda rows: zoo.outputs_of(fitted, rows))
    assert_same(tmp_path / "m.json", member)


def test_a_pickle_from_another_version_names_both(tmp_path, monkeypatch):
    member = zoo.member("forest")
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.2.2")
        joblib.dump(member.obj, tmp_path / "m.joblib")
    (finding,) = load(tmp_path / "m.joblib").checks[0].findings()
    assert finding.status == "warn"
    assert f"1.2.2 and loaded with {sklearn.__version__}" in finding.message


def test_a_pickle_finds_its_classes_in_the_specs_folder(tmp_path):
    (tmp_path / "own.py").write_text("class Own:\n def predict(self, x): return x['a'] + 1")
    joblib.dump(import_object("own:Own", tmp_path)(), tmp_path / "m.joblib")
    (tmp_path / "elsewhere").mkdir()
    with pytest.raises(InputError, match="needs own"):
        load(tmp_path / "m.joblib", tmp_path / "elsewhere")
    model = load(tmp_path / "m.joblib", tmp_path).model
    assert model.predict(pd.DataFrame({"a": [1.0]})).tolist() == [[2.0]]


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"{}", b"\xff\x00\x81"])
@pytest.mark.parametrize("name", [*FILES, "m.onnx", "m.csv"])
def test_a_file_that_is_no_model_is_refused_by_name(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        load(tmp_path / name)


@pytest.mark.parametrize("name", FILES)
def test_half_a_file_is_refused(tmp_path, name):
    kind, save = FILES[name]
    path = tmp_path / name
    save(zoo.member(kind).obj, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        load(path)


def test_a_missing_library_gives_the_install_command(tmp_path, monkeypatch):
    joblib.dump(zoo.member("xgboost").obj, tmp_path / "m.joblib")
    for name in [name for name in sys.modules if name.partition(".")[0] == "xgboost"]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(InputError, match="Run `pip install xgboost`"):
        load(tmp_path / "m.joblib")


def test_mlflow_registry(tmp_path, monkeypatch):
    import mlflow

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'registry.db'}")
    member = zoo.member("forest_pipeline")
    with mlflow.start_run():
        mlflow.sklearn.log_model(
            member.obj,
            name="model",
            registered_model_name="churn",
            serialization_format="cloudpickle",
            pip_requirements=[],
        )
    model = assert_same(fetch_mlflow("models:/churn/1", tmp_path / "fetched"), member)
    assert model.classes == ("No", "Yes")
    assert model.columnwise(member.training).ensemble is not None
    with pytest.raises(InputError, match="models:/churn/2"):
        fetch_mlflow("models:/churn/2", tmp_path / "other")


@pytest.mark.filterwarnings("ignore")
def test_mlflow_pyfunc_gets_its_signatures_types_and_may_lack_optional_columns(tmp_path):
    import mlflow

    class Doubler(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input):
            return 2 * model_input["count"] + model_input["size"] + model_input.get("bonus", 0)

    column = mlflow.types.ColSpec
    columns = [
        column("integer", "count"),
        column("float", "size"),
        column("double", "bonus", required=False),
    ]
    signature = mlflow.models.ModelSignature(mlflow.types.Schema(columns))
    mlflow.pyfunc.save_model(
        tmp_path / "m", python_model=Doubler(), signature=signature, pip_requirements=[]
    )
    model = load(tmp_path / "m").model
    data = pd.DataFrame({"size": [0.5], "count": [2.8]})
    for given, expected in ((data, 6.5), (data.assign(bonus=1), 7.5)):
        assert model.predict(feature_frames(model, given, given)[0]).tolist() == [[expected]]
