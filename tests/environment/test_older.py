"""Models that were fitted in older Pythons with older libraries, and run there."""

import subprocess
from functools import cache, partial
from itertools import product

import numpy as np
import pytest

import woe_lib
from support.environments import REQUIREMENTS, fitted_in
from support.project import FEATURES, loans
from woe_lib.checks.models import SavedVersion
from woe_lib.models.environment.opening import open_in_environment
from woe_lib.models.environment.resolve import resolve_environment
from woe_lib.models.refit import refit_in_environment
from woe_lib.spec.model import ModelOptions

pytestmark = pytest.mark.slow
TABLE = loans()
TRAINING = TABLE[FEATURES]
ENGINES = {
    **dict.fromkeys(["forest", "xgboost", "lightgbm", "boosting", "histogram"], "tree_coalitions"),
    "logistic": "linear_coalitions",
    "calibrated": "shared_coalitions",
}
CASES = [
    *(("1.0", name) for name in ENGINES),
    *product(["1.3", "1.5"], ["forest", "logistic", "xgboost", "lightgbm"]),
]
REASONS = """
import joblib, pandas as pd, shap
model = joblib.load(__file__.replace("reasons.py", "{name}.joblib"))

def issued(rows, seed):
    values = shap.TreeExplainer(model[-1]).shap_values(model[0].transform(rows))
    values = values[1] if isinstance(values, list) else values
    names = [name.split("__")[1].split("_")[0] for name in model[0].get_feature_names_out()]
    summed = pd.DataFrame(values, columns=names).T.groupby(level=0).sum().T
    return summed.reindex(columns=rows.columns, fill_value=0.0)
"""
MLMODEL = """
flavors:
  python_function: {loader_module: mlflow.sklearn, model_path: model.pkl, python_version: 3.8.13}
  sklearn: {pickled_model: model.pkl, serialization_format: pickle, sklearn_version: 1.0.2}
"""


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    @cache
    def make(version):
        folder = tmp_path_factory.mktemp("older")
        return fitted_in(version, folder, TABLE), folder

    return make


def opened(environment, folder, file):
    loaded = open_in_environment(environment, ModelOptions(path=file), folder / file, folder)
    loaded.model.prepare(TRAINING)
    return loaded


@pytest.mark.parametrize(("version", "name"), CASES)
def test_a_pipeline_gives_its_environments_predictions_and_the_fast_engines(older, version, name):
    environment, folder = older(version)
    assert environment.versions["scikit-learn"].startswith(version)
    model, checks, _ = opened(environment, folder, f"{name}.joblib")
    assert checks == []
    np.testing.assert_array_equal(model.predict(TRAINING), np.load(folder / f"{name}.npy"))
    assert model.inputs.categorical == {"region"}
    assert len(model.unused_features(TRAINING)) >= 1
    fast, stock = (
        woe_lib.explain(model, TRAINING, TRAINING.head(2), "kernel_shap", 1, engine=engine)
        for engine in ("auto", "stock")
    )
    assert fast.engine == ENGINES[name]
    np.testing.assert_allclose(fast.values, stock.values, atol=1e-5)
    if version == "1.0" and name in ("forest", "xgboost", "lightgbm"):
        out = folder / "refit.pkl"
        refit_in_environment(model, TRAINING, TABLE["repaid"], 1, True, out)
        again = opened(environment, folder, out.name).model.predict(TRAINING)
        assert 0 < np.abs(again - model.predict(TRAINING)).mean() < 0.1


@pytest.mark.parametrize("version", REQUIREMENTS)
def test_a_boosters_own_file_gets_its_categories(older, version):
    environment, folder = older(version)
    model = opened(environment, folder, "bare.txt").model
    np.testing.assert_allclose(model.predict(TRAINING), np.load(folder / "bare.npy"))
    assert model.columnwise(TRAINING).ensemble is not None


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm"])
def test_tree_shap_gives_what_productions_own_shap_gives(older, name):
    environment, folder = older("1.3")
    (folder / "reasons.py").write_text(REASONS.format(name=name))
    model, rows = opened(environment, folder, f"{name}.joblib").model, TRAINING.head(20)
    explain = partial(woe_lib.explain, model, TRAINING, rows, runs=1, output=1)
    issued = explain("python", function="reasons:issued", takes="frame")
    np.testing.assert_allclose(explain("tree_shap").values, issued.values, atol=1e-5)


def test_another_version_than_the_one_that_saved_it_is_reported(older):
    _, folder = older("1.3")
    options = ModelOptions(path="logistic.joblib")
    loaded = open_in_environment(older("1.5")[0], options, folder / options.path, folder)
    assert loaded.checks == [SavedVersion("scikit-learn", "1.3.2", "1.5.2")]


def test_an_mlflow_model_runs_in_the_environment_that_it_recorded(older, tmp_path):
    environment, folder = older("1.0")
    convert = "import joblib, pickle; pickle.dump(joblib.load('forest.joblib'), open(1, 'wb'))"
    with (tmp_path / "model.pkl").open("wb") as file:
        subprocess.run([environment.python, "-c", convert], cwd=folder, stdout=file, check=True)
    (tmp_path / "requirements.txt").write_text(REQUIREMENTS["1.0"].partition("\n")[2])
    (tmp_path / "MLmodel").write_text(MLMODEL)
    options = ModelOptions(path=".", environment="recorded")
    recorded = resolve_environment(options, folder, tmp_path)
    assert recorded.versions["python"].startswith("3.8.")
    model = open_in_environment(recorded, options, tmp_path, folder).model
    np.testing.assert_array_equal(model.predict(TRAINING), np.load(folder / "forest.npy"))
