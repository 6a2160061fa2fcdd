"""Older environments, and models that are fitted and asked for their predictions inside them."""

import subprocess
import time
from pathlib import Path

import psutil

from woe_lib.models.environment.resolve import resolve_environment
from woe_lib.models.file_formats import reader_file
from woe_lib.spec.model import ModelOptions

PICKLED = str(reader_file("scikit"))
REQUIREMENTS = {
    "1.0": "# python==3.8\nscikit-learn==1.0.2\npandas==1.3.5\nnumpy==1.21.6\nscipy==1.7.3\n"
    "xgboost==1.0.2\nlightgbm==3.3.5\n",
    "1.3": "python==3.10\nscikit-learn==1.3.2\npandas==1.5.3\nnumpy==1.24.4\nscipy==1.11.4\n"
    "xgboost-cpu==2.1.4\nlightgbm==4.1.0\nshap==0.44.1\n",
    "1.5": "scikit-learn==1.5.2\npandas==2.2.3\nnumpy<2.2\nxgboost-cpu==2.1.4\nlightgbm==4.5.0\n",
}
FIT = """
import joblib, numpy as np, pandas as pd
from lightgbm import LGBMClassifier
from sklearn import ensemble, linear_model, neural_network, preprocessing as pre
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

table = pd.read_csv("loans.csv")
x, y = table.drop(columns=["id", "repaid"]), (table["repaid"] == "Yes").astype(int)
numbers = make_pipeline(SimpleImputer(), pre.StandardScaler(), SelectKBest(k=3))
columns = lambda: ColumnTransformer([
    ("words", pre.OneHotEncoder(drop="first"), ["region"]),
    ("numbers", numbers, ["income", "debt", "age", "noise"]),
])
finals = {
    "forest": ensemble.RandomForestClassifier(30, max_depth=6, random_state=0),
    "logistic": linear_model.LogisticRegression(),
    "xgboost": XGBClassifier(n_estimators=30, max_depth=3, n_jobs=1, subsample=0.8),
    "lightgbm": LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1),
    "boosting": ensemble.GradientBoostingClassifier(n_estimators=10),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=10),
    "calibrated": CalibratedClassifierCV(linear_model.LogisticRegression(), cv=2),
}
for name, final in finals.items():
    model = make_pipeline(columns(), final).fit(x, y)
    joblib.dump(model, name + ".joblib")
    np.save(name + ".npy", model.predict_proba(x))

native = x.astype({"region": pd.CategoricalDtype(["west", "north", "south"])})
bare = LGBMClassifier(n_estimators=30, n_jobs=1, verbose=-1, min_data_per_group=5).fit(native, y)
bare.booster_.save_model("bare.txt")
np.save("bare.npy", bare.predict_proba(native))
"""


def fitted_in(version, folder: Path, table):
    """The environment with that scikit-learn. Its models and predictions are left in `folder`."""
    (folder / "requirements.txt").write_text(REQUIREMENTS[version])
    table.to_csv(folder / "loans.csv", index=False)
    options = ModelOptions(path="forest.joblib", environment="requirements.txt")
    environment = resolve_environment(options, folder, None)
    subprocess.run([environment.python, "-W", "ignore", "-c", FIT], cwd=folder, check=True)
    return environment


def assert_gone(pids):
    """Each process ends within ten seconds."""

    def running(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    left, deadline = list(pids), time.monotonic() + 10
    while (left := [*filter(running, left)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left
