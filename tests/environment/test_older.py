"""Models that were fitted in older Pythons with older libraries, and run there."""

from functools import cache

import numpy as np
import pytest

import woe_lib
from support.environments import REQUIREMENTS, fitted_in
from support.project import FEATURES, loans
from woe_lib.models.environment import open_in_environment
from woe_lib.spec.model import ModelOptions

pytestmark = pytest.mark.slow
TABLE = loans()
TRAINING = TABLE[FEATURES]
ENGINES = {
    **dict.fromkeys(["forest", "xgboost", "lightgbm", "boosting", "histogram"], "tree_coalitions"),
    "logistic": "linear_coalitions",
    "calibrated": "shared_coalitions",
}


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


@pytest.mark.parametrize("name", ENGINES)
@pytest.mark.parametrize("version", REQUIREMENTS)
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
