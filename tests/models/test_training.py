from itertools import cycle, repeat
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from support import zoo
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.training import held_out_score, train
from woe_lib.spec.model import Kind

FLOORS = {"binary": ("ROC AUC", 0.7), "multiclass": ("accuracy", 0.5), "regression": ("R2", 0.3)}
SMALL = {"random_forest": {"n_estimators": 20}, "gradient_boosting": {"n_estimators": 30}}


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        *zip(get_args(Kind), cycle(["binary", "multiclass"])),
        *zip(get_args(Kind), repeat("regression")),
    ],
)
def test_every_kind_learns_from_text_and_gaps(kind, task):
    frame = zoo.features(400)
    y = zoo.target(frame, task)
    model = adapt(train(kind, SMALL.get(kind, {}), frame[:300], y[:300], ["plan"], seed=0))
    held_out = frame[300:].copy()
    held_out.loc[300, "home town"] = "Leeds"
    metric, value = held_out_score(model, held_out, y[300:])
    assert metric == FLOORS[task][0]
    assert value > FLOORS[task][1]
    assert model.columnwise(frame) is not None


def test_plain_numbers_get_scikit_learns_default_forest():
    frame, y = zoo.features()[zoo.COMPLETE], zoo.target(zoo.features(), "binary")
    trained = train("random_forest", {}, frame[:200], y[:200], [], seed=3)
    own = RandomForestClassifier(random_state=3).fit(frame[:200], y[:200])
    assert type(trained) is RandomForestClassifier
    np.testing.assert_array_equal(trained.predict_proba(frame), own.predict_proba(frame))
    expected = roc_auc_score(y[200:], own.predict_proba(frame[200:])[:, 1])
    assert held_out_score(adapt(trained), frame[200:], y[200:]) == ("ROC AUC", expected)


def test_a_score_skips_infinite_targets_and_knows_a_label_in_another_spelling():
    frame = pd.DataFrame({"x": np.arange(6.0)})
    target = pd.Series([0, 1, 2, 3, np.inf, np.nan])
    assert held_out_score(adapt(lambda rows: rows["x"]), frame, target) == ("R2", 1)
    labels = pd.Series(["no"] * 3 + ["yes"] * 3)
    spaced = RandomForestClassifier(3, bootstrap=False).fit(frame, " " + labels)
    assert held_out_score(adapt(spaced), frame, labels) == ("ROC AUC", 1)


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([True, False], (False, True)),
        ([1.0, 2.0, 3.0], (1, 2, 3)),
        (range(30), None),
        ([0.5, 1], None),
    ],
)
def test_the_target_decides_the_task(values, classes):
    y = pd.Series(np.resize(values, 240))
    assert adapt(train("decision_tree", {}, zoo.features(), y, [], 0)).classes == classes


def test_rows_with_no_label_are_left_out():
    frame = zoo.features()[zoo.COMPLETE]
    y = zoo.target(zoo.features(), "regression").mask(frame.index < 9)
    own = DecisionTreeRegressor(random_state=0).fit(frame[9:], y[9:])
    trained = train("decision_tree", {}, frame, y, [], seed=0)
    np.testing.assert_array_equal(trained.predict(frame), own.predict(frame))


@pytest.mark.parametrize(
    ("params", "values", "message"),
    [
        ({"max_dept": 3}, [0, 1], 'Did you mean "max_depth"'),
        ({"max_depth": -3}, [0, 1], "max_depth.*model.params"),
        ({}, [1], "one value"),
    ],
)
def test_refusals(params, values, message):
    with pytest.raises(InputError, match=message):
        train("decision_tree", params, zoo.features(), pd.Series(np.resize(values, 240)), [], 0)
