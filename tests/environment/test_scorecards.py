"""additive_shap on optbinning's and InterpretML's models, which run in their own environment."""

import subprocess
from importlib.metadata import version

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import woe_lib
from support.project import FEATURES, loans
from support.shapley import brute_force
from woe_lib.explainers.registry import exact_methods
from woe_lib.models.environment.opening import open_in_environment
from woe_lib.models.environment.resolve import resolve_environment
from woe_lib.spec.model import ModelOptions

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::RuntimeWarning")]
TABLE = loans(800)
TABLE["bad"] = (TABLE.repaid == "No") ^ (np.random.default_rng(1).random(800) < 0.1)
TABLE["bad"] |= (TABLE.region == "west") & (TABLE.age < 30)
TABLE.loc[2::11, "income"] = np.nan
TRAINING, ROWS = TABLE[FEATURES], TABLE[FEATURES][:4]
FIT = """
import joblib, numpy as np, pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

table = pd.read_csv("loans.csv")
x, y = table.drop(columns=["id", "repaid", "bad"]), table["bad"].astype(int)
bins = lambda: BinningProcess(list(x), categorical_variables=["region"])
scaling = {"pdo": 20, "odds": 50, "scorecard_points": 600}
card = Scorecard(bins(), LogisticRegression(), "pdo_odds", scaling).fit(x, y)
pairs = [(0, 1), (2, 3)]
ebm = ExplainableBoostingClassifier(interactions=pairs, outer_bags=1, max_rounds=60, n_jobs=1)
models = {"card": card, "bins": make_pipeline(bins(), LogisticRegression()), "ebm": ebm}
for name, model in models.items():
    joblib.dump(model if model is card else model.fit(x, y), name + ".joblib")

points = {}
places = card.binning_process_.transform(x, metric="indices", metric_missing="empirical")
for name, lines in card.table().groupby("Variable"):
    own = lines["Points"].to_numpy()[places[name]]
    points[name] = own.max() - own
pd.DataFrame(points).to_csv("below.csv", index=False)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorecards")
    ours = [f"{name}=={version(name)}" for name in ("scikit-learn", "numpy", "pandas")]
    wanted = ["optbinning==1.0.0", "interpret-core==0.7.8", *ours]
    (folder / "requirements.txt").write_text("\n".join(wanted))
    TABLE.to_csv(folder / "loans.csv", index=False)
    python = resolve_environment(options("card"), folder, None).python
    subprocess.run([python, "-W", "ignore", "-c", FIT], cwd=folder, check=True)
    return folder


def options(name):
    return ModelOptions(path=f"{name}.joblib", environment="requirements.txt")


def opened(folder, name):
    environment = resolve_environment(options(name), folder, None)
    return open_in_environment(environment, options(name), folder / f"{name}.joblib", folder).model


@pytest.mark.parametrize(
    ("name", "engine"), [("card", "single_terms"), ("bins", "single_terms"), ("ebm", "pair_terms")]
)
def test_the_values_are_brute_force_s(folder, name, engine):
    model = opened(folder, name)
    runs = woe_lib.explain(model, TRAINING, ROWS, "additive_shap", 1, output=1)
    assert (runs.scale, runs.engine) == ("log_odds", engine)
    background = TRAINING.iloc[runs.background_rows[0]]
    for i, values in enumerate(runs.values[:, 0]):
        expected = brute_force(lambda t: logit(model.predict(t)[:, 1]), ROWS[i : i + 1], background)
        np.testing.assert_allclose(values, expected, atol=1e-9, rtol=0)
    assert exact_methods(model, TRAINING) == ["additive_shap"]


def test_relative_to_best_gives_the_scorecard_s_own_points_below_the_maximum(folder):
    model = opened(folder, "card")
    runs = woe_lib.explain(
        model, TRAINING, TRAINING, "additive_shap", 1, output=1, relative_to="best"
    )
    below = pd.read_csv(folder / "below.csv")[FEATURES]
    np.testing.assert_allclose(runs.values[:, 0] * 20 / np.log(2), below, atol=1e-9, rtol=0)
