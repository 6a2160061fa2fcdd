import pickle
from itertools import cycle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, VotingClassifier
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from support import zoo
from woe_lib.checks.models import ModelCategories
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_round_trip

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
OPAQUE = ("pca_pipeline", "function")


def prepared(obj, frame):
    model = adapt(obj)
    model.prepare(frame)
    return model


@pytest.mark.parametrize(("name", "task"), [*zip(zoo.NAMES, cycle(zoo.TASKS))])
def test_text_gaps_and_categories_reach_the_model_as_in_fitting(name, task):
    member = zoo.member(name, task)
    problem = member.problem()
    expected = member.expected(member.training)
    np.testing.assert_allclose(problem.predictor(problem.training), expected, atol=1e-6)
    # One row holds few of the levels, so codes taken from the batch would be wrong.
    np.testing.assert_allclose(problem.predictor(problem.training[3:4]), expected[3:4], atol=1e-6)
    classes = problem.predictor.model.classes
    assert len(classes or "1") == expected.shape[1]
    assert (classes is None) == (task == "regression")
    check_round_trip(problem.predictor, member.training)


@pytest.mark.parametrize("name", [name for name in zoo.NAMES if name != "wrapped_pipeline"])
def test_mixing_rows_and_transforming_commute(name):
    member = zoo.member(name)
    problem = member.problem()
    form = problem.predictor.model.columnwise(member.training)
    assert (form is None) == (name in OPAQUE)
    if form is not None:
        keep = np.random.default_rng(0).random((100, problem.training.shape[1])) < 0.5
        columns = form.transform(member.training)
        mixed = np.where(keep[:, form.owner], columns[:100], columns[100:200])
        expected = problem.predictor(
            np.where(keep, problem.training[:100], problem.training[100:200])
        )
        np.testing.assert_allclose(form.predict(mixed), expected, atol=1e-12)


@pytest.mark.parametrize("name", ["forest_pipeline", "wrapped_pipeline", "xgboost", "lightgbm"])
def test_inputs_name_the_categories(name):
    member = zoo.member(name)
    inputs, town = adapt(member.obj).inputs, member.training.columns[1]
    assert inputs.names == tuple(member.training.columns)
    assert inputs.categorical == {town, "plan"}
    assert inputs.text == {town}
    assert "visits" in inputs.numeric


@pytest.mark.parametrize(
    ("fitted", "read"),
    [
        ([1, 2, 3], ["1", "2", "3"]),
        (["1", "2", "3"], [1.0, 2.0, 3.0]),
        ([True, False, True], ["True", "FALSE", "true"]),
        (["a", " a", "b "], ["a", " a", "b"]),
        (["01", "1", "x"], ["01", "1", "x"]),
        (["a", "b", np.nan], ["a", "b", "NA"]),
        (["a", "None", np.nan], ["a", "None", np.nan]),
        (["a", "b", None], ["a", "b", np.nan]),
    ],
)
def test_values_are_mapped_to_the_fitted_levels(fitted, read):
    frame = pd.DataFrame({"x": pd.Series(fitted, dtype=object if None in fitted else None)})
    pipeline = make_pipeline(OneHotEncoder(), Lasso(0.01)).fit(frame, [1, 5, 9])
    predicted = adapt(pipeline).predict(pd.DataFrame({"x": read}))
    np.testing.assert_array_equal(predicted[:, 0], pipeline.predict(frame))


def test_categories_that_the_model_never_saw_are_a_finding():
    member = zoo.member("xgboost")
    model = member.model()
    changed = member.training.replace({"home town": {"Ely": "Leeds"}})
    (finding,) = ModelCategories(model.unseen_levels(changed), 240).findings()
    assert finding.status == "warn"
    assert '"home town" has "Leeds"' in finding.message
    assert ModelCategories(model.unseen_levels(member.training), 240).findings()[0].status == "pass"


def test_xgboost_without_recorded_levels_gets_the_sorted_training_levels():
    def view(frame):
        return frame.astype(dict.fromkeys(zoo.CATEGORIES, "category"))

    member = zoo.fit(zoo.xgb("regression", enable_categorical=True), "regression", view)
    forgetful = member.obj.get_booster()[:8]  # A slice keeps no levels, like an old model.
    rows = member.training.query("plan == 30")
    predicted = prepared(forgetful, member.training).predict(rows)
    np.testing.assert_array_equal(predicted, member.expected(member.training)[rows.index])


def test_xgboost_levels_beyond_ascii():
    frame = pd.DataFrame({"town": ["Århus", "Köln", "Ely", "Zürich"] * 20})
    fitted = zoo.xgb("regression", enable_categorical=True)
    fitted.fit(frame.astype("category"), np.arange(80) % 4)
    predicted = prepared(fitted, frame).predict(frame)[:, 0]
    np.testing.assert_array_equal(predicted, fitted.predict(frame.astype("category")))


def test_lightgbm_with_an_ordered_category():
    def view(frame):
        return zoo.categories(frame).astype({"plan": pd.CategoricalDtype([30, 10, 20], True)})

    member = zoo.fit(zoo.lgbm("binary"), "binary", view)
    model = member.model()
    np.testing.assert_allclose(model.predict(member.training), member.expected(member.training))
    assert "plan" in model.inputs.categorical


def test_boosters_inside_an_ensemble_get_categories_and_are_left_unchanged():
    voters = [("a", zoo.xgb("binary", enable_categorical=True, n_jobs=2))]
    member = zoo.fit(VotingClassifier(voters, voting="soft"), "binary", zoo.categories)
    predicted = member.model().predict(member.training)
    assert member.obj.estimators_[0].n_jobs == 2
    np.testing.assert_allclose(predicted, member.expected(member.training))


def test_neither_the_estimator_nor_the_frame_is_changed():
    frame = zoo.features()[["age (years)", "constant"]]
    forest = RandomForestRegressor(3, n_jobs=2)
    pipeline = make_pipeline(StandardScaler(copy=False), forest).fit(frame.copy(), range(240))
    before, values = pickle.dumps(pipeline), frame.copy()
    prepared(pipeline, frame).predict(frame)
    assert pickle.dumps(pipeline) == before
    pd.testing.assert_frame_equal(frame, values)


def test_labels_and_scales():
    member = zoo.member("forest_pipeline")
    assert adapt(member.obj.predict_proba).classes == ("No", "Yes")
    assert zoo.member("svm_margins").model().scale == "margin"
    assert zoo.member("function", "multiclass").model().classes == (0, 1, 2)


def test_pairwise_margins_become_one_per_class():
    pairwise = zoo.fit(SVC(decision_function_shape="ovo"), "multiclass", columns=zoo.COMPLETE)
    plain = zoo.fit(SVC(), "multiclass", columns=zoo.COMPLETE)
    predicted = pairwise.model().predict(plain.training)
    np.testing.assert_array_equal(predicted, plain.expected(plain.training))


def test_a_function_gets_an_array_when_asked():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})
    assert adapt(lambda x: x[:, 1], arrays=True).predict(frame).tolist() == [[3.0], [4.0]]


@pytest.mark.parametrize(
    "name", ["forest_pipeline", "histogram_boosting_categories", "xgboost", "lightgbm", "catboost"]
)
def test_the_constant_column_is_unused(name):
    member = zoo.member(name, "regression")
    unused = member.model().unused_features(member.training)
    assert "constant" in unused
    assert not {"débit", "plan"} & set(unused)


def test_zero_weights_and_dropped_columns_are_unused():
    lasso = zoo.fit(Lasso(0.01), "regression", columns=zoo.COMPLETE)
    zero = lasso.training.columns[lasso.obj.coef_ == 0].tolist()
    assert lasso.model().unused_features(lasso.training) == zero != []
    opaque = ColumnTransformer([("own", FunctionTransformer(lambda x: x + 1), ["visits", "plan"])])
    member = zoo.fit(make_pipeline(opaque, Lasso()), "regression", columns=zoo.COMPLETE)
    assert member.model().unused_features(member.training) == ["age (years)", "constant", "active"]
    assert member.model().columnwise(member.training) is None


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm", "catboost"])
def test_native_importances_are_the_librarys(name):
    member = zoo.member(name)
    found = member.model().native_importances(member.training)
    np.testing.assert_allclose(found, member.obj.feature_importances_, rtol=1e-5)


def test_native_importances_are_summed_to_the_features():
    member = zoo.member("forest_pipeline")
    towns = ["home town" in name for name in member.obj[0].get_feature_names_out()]
    found = member.model().native_importances(member.training)
    assert found[1] == pytest.approx(member.obj[-1].feature_importances_[towns].sum())


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (LogisticRegression(), "not fitted"),
        (LogisticRegression, "fitted instance"),
        ({"model": 1}, "cannot predict"),
        (RandomForestClassifier(2).fit([[0], [1]], [[0, 1], [1, 0]]), "several targets"),
        (LogisticRegression().fit([[0, 0], [1, 1]], [0, 1]), "takes 2 unnamed columns"),
        (lambda frame: frame["b"], "KeyError: 'b'"),
        (lambda frame: ["Yes", "No"], "not labels"),
        (lambda frame: [1.0], r"shape \(1,\) for 2 rows"),
    ],
)
def test_refusals(obj, message):
    with pytest.raises(InputError, match=message):
        adapt(obj).predict(pd.DataFrame({"a": [1.0, 2.0]}))


def test_passing_failures_are_not_refusals():
    def predict(frame):
        raise ConnectionError("try again")

    with pytest.raises(ConnectionError):
        adapt(predict).predict(pd.DataFrame({"a": [1.0]}))
