"""Subclasses, outlier detectors, imbalanced-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import woe_lib
from support import zoo
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt

X = zoo.features()[["age (years)", "visits"]]
Y = (zoo.target(zoo.features(), "binary") == "Yes").astype(int)


class Named(Pipeline):
    def describe(self):
        return "ours"


class Softened(Pipeline):
    def predict_proba(self, rows):
        return 0.25 + super().predict_proba(rows) / 2


@pytest.mark.parametrize(("kind", "view"), [(Named, zoo.padded), (Softened, pd.DataFrame)])
def test_a_pipeline_subclass_is_looked_into_unless_it_predicts_otherwise(kind, view):
    member = zoo.fit(kind([("a", zoo.one_hot()), ("b", zoo.forest("binary"))]), "binary", view)
    model = member.model()
    np.testing.assert_allclose(model.predict(member.training), member.expected(member.training))
    assert (model.columnwise(member.training) is not None) == (kind is Named)


def test_samplers_do_nothing_at_prediction_and_a_balanced_forest_is_a_forest():
    from imblearn.ensemble import BalancedRandomForestClassifier
    from imblearn.over_sampling import SMOTE
    from imblearn.pipeline import make_pipeline

    forest = BalancedRandomForestClassifier(4, max_depth=3, random_state=0)
    member = zoo.fit(
        make_pipeline(zoo.one_hot(), SMOTE(random_state=0), forest), "binary", zoo.padded
    )
    rows = member.training[:5]
    runs = woe_lib.explain(member.obj, member.training, rows, "tree_shap", runs=1, output="Yes")
    own = shap.TreeExplainer(forest).shap_values(member.obj[0].transform(zoo.padded(rows)))
    towns = ["home town" in name for name in member.obj[0].get_feature_names_out()]
    np.testing.assert_allclose(runs.values[:, 0, 1], own[:, towns, 1].sum(axis=1), atol=1e-9)
    np.testing.assert_allclose(runs.predictions, member.expected(rows)[:, 1])


@pytest.mark.parametrize(
    "detector", [IsolationForest(n_estimators=5), make_pipeline(StandardScaler(), OneClassSVM())]
)
def test_an_outlier_detector_is_explained_by_its_score(detector):
    expected = detector.fit(X).decision_function(X)[:, None]
    np.testing.assert_array_equal(adapt(detector).predict(X), expected)
    np.testing.assert_array_equal(adapt(detector.decision_function).predict(X), expected)


def test_tree_shap_explains_an_isolation_forests_path_length():
    forest = IsolationForest(n_estimators=5, random_state=0).fit(X)
    runs = woe_lib.explain(forest, X, X[:5], "tree_shap", runs=1)
    own = shap.TreeExplainer(forest)(X[:5])
    np.testing.assert_allclose(runs.values[:, 0], own.values, atol=1e-9)
    np.testing.assert_allclose(runs.predictions, own.values.sum(axis=1) + own.base_values.ravel())


def test_infinities_reach_a_model_that_takes_them():
    frame = X.assign(visits=X["age (years)"] / X["visits"])
    fitted = zoo.lgbm("binary").fit(frame.to_numpy(), Y)
    assert not adapt(fitted).inputs.finite
    np.testing.assert_allclose(adapt(fitted).predict(frame), fitted.predict_proba(frame.to_numpy()))
    with pytest.raises(InputError, match='infinity in "visits"'):
        woe_lib.explain(LogisticRegression().fit(X, Y), frame, frame)


def test_cluster_numbers_are_refused():
    with pytest.raises(InputError, match="number of a cluster"):
        adapt(KMeans(2, n_init=1).fit(X))


def test_a_bound_method_gives_margins_and_takes_columns_by_name():
    fitted = LogisticRegression().fit(X, zoo.target(zoo.features(), "multiclass"))
    model = adapt(fitted.decision_function)
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1]), fitted.decision_function(X))
    assert (model.classes, model.scale) == (("low", "mid", "top"), "margin")


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("constant", [None, "first", "last"])
def test_statsmodels_with_or_without_a_constant(constant, named):
    import statsmodels.api as sm

    table = sm.add_constant(X, prepend=constant == "first") if constant else X
    results = sm.Logit(Y, table if named else table.to_numpy()).fit(disp=0)
    expected = np.asarray(results.predict())
    model = adapt(results)
    assert (model.inputs.names, model.inputs.count) == (tuple(X) if named else None, 2)
    np.testing.assert_allclose(model.predict(X)[:, 1], expected)
    weights, base, _ = model.linear()
    np.testing.assert_allclose(X @ weights[0] + base, np.log(expected / (1 - expected)))
    results.remove_data()
    np.testing.assert_allclose(adapt(results).predict(X)[:, 1], expected)


def test_a_statsmodels_formula_takes_the_columns_that_it_names():
    import statsmodels.api as sm

    frame = zoo.features().fillna({"home town": "Ely"}).rename(columns={"home town": "town"})
    formula = "y ~ np.log(Q('age (years)')) + town + C(plan)"
    table = frame.assign(y=Y, town=" " + frame["town"])
    results = sm.GLM.from_formula(formula, table, family=sm.families.Binomial()).fit()
    model = adapt(results)
    assert model.inputs.names == ("age (years)", "town", "plan")
    assert model.inputs.categorical == {"town", "plan"}
    np.testing.assert_allclose(model.predict(frame)[:, 1], results.fittedvalues)


def test_a_statsmodels_offset_is_refused():
    import statsmodels.api as sm

    with pytest.raises(InputError, match="offset or exposure"):
        adapt(sm.GLM(Y, X, offset=np.ones(len(X))).fit())
