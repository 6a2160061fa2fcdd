"""Every kind of model is the same from a worker as it is in this process."""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import woe_lib
from support import zoo
from support.environments import PICKLED
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.environment.opening import model_in
from woe_lib.models.environment.process import Worker
from woe_lib.models.environment.resolve import resolve_environment
from woe_lib.models.refit import check_refittable, refit, refit_in_environment
from woe_lib.spec.model import ModelOptions

SAVED = [name for name in zoo.NAMES if name != "function"]
CASES = [(name, zoo.TASKS[at % 3]) for at, name in enumerate(SAVED)]


@pytest.fixture(scope="module")
def remote(tmp_path_factory):
    """Opens each model in the one worker, since starting one costs seconds."""
    path = tmp_path_factory.mktemp("models") / "model.joblib"
    options = ModelOptions(path=path.name, environment=sys.executable)
    worker = Worker(resolve_environment(options, Path(), None), 60, "python", "math:sin", [])

    def open_model(obj, training):
        joblib.dump(obj, path)
        worker.opened = worker.call("open", PICKLED, str(path), [])
        model = model_in(worker)
        model.prepare(training)
        return model

    yield open_model
    worker.close()


@pytest.mark.parametrize(("name", "task"), CASES)
def test_a_model_gives_its_own_predictions_and_the_local_structure(remote, name, task):
    member = zoo.member(name, task)
    training, local = member.training, member.model()
    model = remote(member.obj, training)
    np.testing.assert_allclose(model.predict(training), member.expected(training), atol=1e-6)
    for fact in ("inputs", "classes", "scale", "float32", "description"):
        assert getattr(model, fact) == getattr(local, fact), fact
    assert model.unused_features(training) == local.unused_features(training)
    np.testing.assert_equal(model.native_importances(training), local.native_importances(training))
    theirs, ours = model.columnwise(training), local.columnwise(training)
    assert (theirs is None) == (ours is None)
    if ours is not None:
        np.testing.assert_equal(theirs.owner, ours.owner)
        np.testing.assert_equal(theirs.transform(training), ours.transform(training))
        np.testing.assert_equal(theirs.ensemble, ours.ensemble)
        np.testing.assert_equal(theirs.linear, ours.linear)


@pytest.mark.parametrize("method", ["lime", "kernel_shap", "tree_shap"])
def test_attributions_are_those_of_the_local_model(remote, method):
    member = zoo.member("forest_pipeline", "binary")
    options = {"samples": 200} if method == "lime" else {"background": 5}
    training = member.training.dropna(subset=["débit"])
    theirs, ours = (
        woe_lib.explain(model, training, training.head(2), method, runs=2, **options)
        for model in (remote(member.obj, training), member.obj)
    )
    assert theirs.engine == ours.engine != "stock"
    np.testing.assert_allclose(theirs.values, ours.values, atol=1e-7)


def test_trees_that_do_not_give_the_workers_numbers_are_not_used(remote):
    member = zoo.member("forest_pipeline", "binary")
    model = remote(member.obj, member.training)
    tree = model.worker.opened["model"]["state"]["steps"][-1][1]["state"]["estimators_"][0]
    tree["state"]["tree_"]["state"]["threshold"] += 1
    split = model.columnwise(member.training)
    assert split.ensemble is None
    found = split.predict(split.transform(member.training))
    np.testing.assert_allclose(found, member.expected(member.training))


def test_a_wrong_lineage_leaves_plain_calls(remote):
    member = zoo.member("linear_pipeline", "binary")
    model = remote(member.obj, member.training)
    columns = model.worker.opened["model"]["state"]["steps"][0][1]["state"]
    columns["_transformer_to_input_indices"]["numbers"].reverse()
    model = model_in(model.worker)
    model.prepare(member.training)
    assert model.columnwise(member.training) is None
    assert model.linear() is None
    np.testing.assert_allclose(model.predict(member.training), member.expected(member.training))


@pytest.mark.parametrize("name", ["searched_tree", "xgboost_sparse_pipeline", "lightgbm"])
def test_a_refit_is_the_one_that_would_be_made_here(remote, tmp_path, name):
    member, out = zoo.member(name, "binary"), tmp_path / "refit.pkl"
    training, target = member.training, member.target
    refit_in_environment(remote(member.obj, training), training, target, 5, True, out)
    ours = adapt(refit(member.obj, training, target, 5, True))
    ours.prepare(training)
    theirs = remote(joblib.load(out), training).predict(training)
    np.testing.assert_allclose(theirs, ours.predict(training), atol=1e-6)
    assert np.abs(theirs - member.expected(training)).max() > 0.01


def test_a_raw_booster_cannot_be_refitted(remote):
    member = zoo.member("lightgbm_booster", "binary")
    with pytest.raises(InputError, match="cannot refit this model: it is a function, a raw"):
        check_refittable(remote(member.obj, member.training))


def test_another_method_of_an_estimator_is_the_one_called(remote):
    member = zoo.member("linear_pipeline", "binary")
    rows = zoo.padded(member.training)
    model = remote(member.obj["logisticregression"].decision_function, rows)
    assert model.inputs.count == member.obj[-1].n_features_in_
    columns = pd.DataFrame(member.obj[:-1].transform(rows).toarray())
    np.testing.assert_allclose(model.predict(columns)[:, 0], member.obj.decision_function(rows))


def test_a_pipeline_is_only_called_where_we_lack_its_boosters_library(remote, monkeypatch):
    member = zoo.member("xgboost_sparse_pipeline", "binary")
    training, expected = member.training, member.expected(member.training)
    worker = remote(member.obj, training).worker
    monkeypatch.setitem(sys.modules, "xgboost", None)
    model = model_in(worker)
    model.prepare(training)
    np.testing.assert_allclose(model.predict(training), expected)
    with pytest.raises(InputError, match="recent xgboost beside woe-audit"):
        woe_lib.explain(model, training, training.head(1), "tree_shap", 1)
