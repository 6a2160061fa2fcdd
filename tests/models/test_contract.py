"""Every format, task and type of label predicts as its own library does, whatever the order of
the data's columns."""

import pickle
from functools import cache, partial

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, neural_network, svm
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support import zoo
from woe_lib.checks.models import ColumnsByPosition
from woe_lib.data.columns.encoding import Encoding
from woe_lib.explainers.frames import feature_frames
from woe_lib.models.checks import check_model
from woe_lib.models.loading import load
from woe_lib.models.predictor import Predictor
from woe_lib.models.preparation import prepare

pytestmark = pytest.mark.filterwarnings("ignore")

# In sorted order. None is a regression.
LABELS = {
    "value": None,
    "0-1": (0, 1),
    "1-2": (1, 2),
    "booleans": (False, True),
    "two words": ("bad", "good"),
    "three numbers": (-1, 3, 10),
    "three words": ("high", "low", "mid"),
}
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(60, 3)), columns=["income", "debt", "age"])
X = X.astype(np.float32).astype(np.float64)
SCORE = X @ [2, -1, 0.5] + RNG.normal(0, 1.5, len(X))


def targets(classes, coded=False):
    if classes is None:
        return SCORE.to_numpy()
    codes = pd.qcut(SCORE, len(classes), labels=False).to_numpy()
    return codes if coded else np.array(classes)[codes]


def estimator(kind, task):
    regression = task == "regression"
    if kind == "svm":
        return svm.SVR() if regression else svm.SVC()
    if kind == "mlp":
        return zoo.pick(neural_network, "MLP", task, hidden_layer_sizes=4, max_iter=5)
    if kind == "pipeline":
        return make_pipeline(make_column_transformer((StandardScaler(), [*X])), zoo.linear(task))
    if kind == "sampling":
        from imblearn import pipeline, under_sampling

        sampler = "passthrough" if regression else under_sampling.RandomUnderSampler(random_state=0)
        return pipeline.Pipeline([("sample", sampler), ("model", zoo.linear(task))])
    makers = {"linear": zoo.linear, "xgboost": zoo.xgb, "lightgbm": zoo.lgbm, "catboost": zoo.cat}
    return makers[kind](task) if kind in makers else zoo.pick(ensemble, kind, task, n_estimators=3)


@cache
def fitted(kind, classes_name, named):
    """The model, and what its library predicts for X."""
    classes = LABELS[classes_name]
    data, y = X if named else X.to_numpy(), targets(classes, coded=kind == "xgboost")
    if kind == "statsmodels":
        return statsmodels_results(classes, data)
    obj = estimator(kind, "regression" if classes is None else "binary").fit(data, y)
    return obj, zoo.outputs_of(obj, data)


def statsmodels_results(classes, data):
    import statsmodels.api as sm

    several = len(classes or ()) > 2
    kind = sm.OLS if classes is None else sm.MNLogit if several else sm.Logit
    model = kind(targets(classes, coded=True), sm.add_constant(data))
    results = model.fit() if classes is None else model.fit(disp=0)
    own = np.asarray(results.predict(sm.add_constant(data))).reshape(len(data), -1)
    return results, np.hstack([1 - own, own]) if kind is sm.Logit else own


def pickled(obj, path):
    path.write_bytes(pickle.dumps(obj))


def skops(obj, path):
    from skops.io import dump

    dump(obj, path)


def native(obj, path, **options):
    getattr(obj, "booster_", obj).save_model(str(path), **options)


def graph(obj, zipmap=True):
    from skl2onnx import to_onnx

    sample = X[:1] if hasattr(obj, "feature_names_in_") else X[:1].to_numpy()
    options = {"zipmap": zipmap} if hasattr(obj, "classes_") else None
    return to_onnx(obj, sample.astype(np.float32), options=options)


def onnx(obj, path, zipmap=True):
    path.write_bytes(graph(obj, zipmap).SerializeToString())


def mlflow(flavor, obj, path):
    """Only the signature names the columns."""
    import mlflow

    options = {"signature": mlflow.models.infer_signature(X), "pip_requirements": []}
    if flavor == "pyfunc":

        class Scorer(mlflow.pyfunc.PythonModel):
            def predict(self, context, model_input):
                return getattr(obj, "predict_proba", obj.predict)(model_input.to_numpy())

        return mlflow.pyfunc.save_model(path, python_model=Scorer(), **options)
    if flavor in ("sklearn", "lightgbm"):
        options["serialization_format"] = "cloudpickle"
    saved = graph(obj) if flavor == "onnx" else obj
    return getattr(mlflow, flavor).save_model(saved, path, **options)


# By file name: the estimator, how it is saved, and whether it is fitted on named columns.
FORMATS = {
    "forest.joblib": ("RandomForest", joblib.dump, True),
    "unnamed.joblib.gz": ("linear", joblib.dump, False),
    "svm.pkl": ("svm", pickled, True),
    "pipeline.skops": ("pipeline", skops, True),
    "sampling.joblib": ("sampling", joblib.dump, True),
    "statsmodels.pickle": ("statsmodels", pickled, True),
    "xgboost.joblib": ("xgboost", joblib.dump, True),
    "xgboost.json": ("xgboost", native, True),
    "xgboost.ubj": ("xgboost", native, True),
    "lightgbm.joblib": ("lightgbm", joblib.dump, True),
    "lightgbm.txt": ("lightgbm", native, True),
    "catboost.joblib": ("catboost", joblib.dump, True),
    "catboost.cbm": ("catboost", native, True),
    "catboost.json": ("catboost", partial(native, format="json"), True),
    "pipeline.onnx": ("pipeline", onnx, True),
    "forest.onnx": ("RandomForest", partial(onnx, zipmap=False), False),
    "svm.onnx": ("svm", onnx, False),
    "mlp.onnx": ("mlp", partial(onnx, zipmap=False), False),
    "mlflow-sklearn": ("linear", partial(mlflow, "sklearn"), False),
    "mlflow-xgboost": ("xgboost", partial(mlflow, "xgboost"), False),
    "mlflow-lightgbm": ("lightgbm", partial(mlflow, "lightgbm"), False),
    "mlflow-catboost": ("catboost", partial(mlflow, "catboost"), False),
    "mlflow-onnx": ("linear", partial(mlflow, "onnx"), False),
    "mlflow-pyfunc": ("linear", partial(mlflow, "pyfunc"), False),
}
NUMBERED = ("xgboost", "statsmodels", "lightgbm.txt", "pyfunc")


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("name", FORMATS)
def test_predictions_and_classes_are_the_librarys_own(tmp_path, name, labels):
    kind, save, named = FORMATS[name]
    obj, expected = fitted(kind, labels, named)
    save(obj, tmp_path / name)
    model, version_checks, _ = load(tmp_path / name)
    named = named or name.startswith("mlflow")
    data = X[["age", "income", "debt"]] if named else X

    training, rows = feature_frames(model, data, data)
    predictor = Predictor(prepare(model, training), Encoding.fit(training, rows))
    matrix = predictor.encoding.encode(rows)
    np.testing.assert_allclose(predictor(matrix), expected, atol=2e-5)
    np.testing.assert_allclose(predictor(matrix[7:8]), expected[7:8], atol=2e-5)

    classes = LABELS[labels]
    if classes and any(word in name for word in NUMBERED):  # These keep no labels.
        classes = tuple(range(len(classes)))
    scale = "value" if classes is None else "margin" if kind == "svm" else "probability"
    assert (model.classes, model.scale, version_checks) == (classes, scale, [])
    checks = check_model(predictor, training, rows, "predicted")
    warned = [check for check in checks if any(f.status == "warn" for f in check.findings())]
    assert warned == ([] if named else [ColumnsByPosition([*X])])
