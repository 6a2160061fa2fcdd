import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from support import zoo
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.installed import versions
from woe_lib.models.outside_code import distributions_of, modules_here
from woe_lib.models.refit import check_refittable, refit


def predictions(obj, frame):
    model = adapt(obj)
    model.prepare(frame)
    return model.predict(frame)


@pytest.mark.parametrize(
    ("name", "task", "view", "seed"),
    [
        ("forest_pipeline", "binary", zoo.padded, "randomforestclassifier__random_state"),
        ("extra_trees_on_array", "regression", np.asarray, "random_state"),
        ("xgboost", "binary", zoo.categories, "random_state"),
        ("lightgbm", "multiclass", zoo.categories, "random_state"),
    ],
)
@pytest.mark.parametrize("bootstrap", [False, True])
def test_a_refit_is_the_one_made_by_hand(name, task, view, seed, bootstrap):
    member = zoo.member(name, task)
    before = pickle.dumps(member.obj)
    frame = zoo.features()[zoo.NUMBERS] if view is np.asarray else zoo.features()
    rows = np.random.default_rng(7).integers(240, size=240) if bootstrap else np.arange(240)
    own = clone(member.obj).set_params(**{seed: 7})
    own.fit(view(frame.iloc[rows]), member.target.iloc[rows])
    # The file's labels are words, also where the model was fitted on their codes.
    again = refit(member.obj, member.training, zoo.target(zoo.features(), task), 7, bootstrap)
    np.testing.assert_allclose(
        predictions(again, member.training), zoo.outputs_of(own, view(frame)), atol=1e-6
    )
    assert pickle.dumps(member.obj) == before


def test_catboost_keeps_the_categories_that_fit_was_given():
    frame, y = zoo.features().fillna({"home town": "nan"}), zoo.target(zoo.features(), "binary")
    original = zoo.cat("binary", learning_rate=0.3).fit(frame, y, cat_features=zoo.CATEGORIES)
    own = original.copy().__class__(**{**original.get_params(), "random_state": 7})
    own.fit(frame, y, cat_features=zoo.CATEGORIES)
    again = refit(original, zoo.features(), y, 7, False)
    np.testing.assert_allclose(predictions(again, zoo.features()), own.predict_proba(frame))


def test_nested_seeds_and_splitters_are_set():
    folds = KFold(2, shuffle=True, random_state=0)
    member = zoo.fit(
        CalibratedClassifierCV(zoo.forest("binary"), cv=folds), "binary", columns=zoo.COMPLETE
    )
    again = refit(member.obj, member.training, member.target, 7, False)
    assert (again.estimator.random_state, again.cv.random_state, folds.random_state) == (7, 8, 0)


def test_early_stopping_becomes_the_rounds_that_it_kept():
    frame, y = zoo.features()[["débit", "visits"]], zoo.target(zoo.features(), "regression")
    fitted = zoo.xgb("regression", n_estimators=99, early_stopping_rounds=4)
    fitted.fit(frame[:150], y[:150], eval_set=[(frame[150:], y[150:])], verbose=False)
    again = refit(fitted, frame[:150], y[:150], 0, False)
    np.testing.assert_array_equal(again.predict(frame), fitted.predict(frame))


def test_a_bootstrap_keeps_every_category_and_skips_unlabelled_rows():
    frame, y = pd.DataFrame({"x": [*"aaaaaaaabcdefga"]}), pd.Series([*range(14), np.nan])
    original = make_pipeline(OneHotEncoder(), Ridge()).fit(frame[:14], y[:14])
    assert refit(original, frame, y, 0, True)[0].categories_[0].tolist() == [*"abcdefg"]


def test_other_labels_are_refused():
    member = zoo.member("forest")
    with pytest.raises(InputError, match='classes are "No", "Yes"'):
        refit(member.obj, member.training, zoo.target(zoo.features(), "multiclass"), 0, False)


def test_a_model_without_its_recipe_is_refused():
    member = zoo.member("forest")
    frozen = CalibratedClassifierCV(FrozenEstimator(member.obj)).fit(member.training, member.target)
    for obj in (zoo.member("function").obj, zoo.member("xgboost_booster").obj, frozen):
        with pytest.raises(InputError, match=r"vary: \{model: \[a.joblib, b.joblib\]\}"):
            check_refittable(obj)


def libraries_of(model):
    return distributions_of(modules_here(model))


def test_the_libraries_of_a_model():
    base = {"numpy", "pandas", "scipy"}
    assert set(libraries_of(zoo.member("forest").obj)) == base | {"scikit-learn"}
    assert {"xgboost", "scikit-learn"} < set(
        libraries_of(zoo.member("xgboost_sparse_pipeline").obj)
    )
    unknown = set(libraries_of(zoo.member("function").obj))
    assert {"lightgbm", "catboost", "onnxruntime", "mlflow"} < unknown & set(versions())
