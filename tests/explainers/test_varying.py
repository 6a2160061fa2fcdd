"""Runs that vary the input or the model, held to shap and to refits made by hand."""

import joblib
import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.base import clone
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeRegressor

import woe_lib
from support.project import finding, loans
from woe_lib.explainers.lime_tabular import Lime
from woe_lib.models.pipeline import PipelineModel

NUMBERS = ["age", "debt", "income", "noise"]
NUDGED = {"input": 0.05}


@pytest.fixture(scope="module")
def fitted():
    data = loans()
    forest = RandomForestClassifier(5, max_depth=4, random_state=0)
    return forest.fit(data[NUMBERS], data["repaid"]), data[NUMBERS], data["repaid"]


def by_shap(forest, rows):
    return shap.TreeExplainer(forest).shap_values(rows)[..., 1]


def explain(fitted, rows, runs=4, **options):
    forest, training, _ = fitted
    return woe_lib.explain(forest, training, rows, "tree_shap", runs, output="Yes", **options)


def test_each_nudged_run_is_shap_on_the_rows_that_it_saw(fitted):
    forest, training, _ = fitted
    runs = explain(fitted, training[10:40], vary=NUDGED)
    for run in range(4):
        seen = runs.inputs(run)
        np.testing.assert_allclose(runs.values[:, run], by_shap(forest, seen), atol=1e-9)
        changed = forest.predict(seen) != forest.predict(training[10:40])
        assert runs.decision_changed[:, run].tolist() == changed.tolist()
    np.testing.assert_allclose(
        runs.unvaried.values[:, 0], by_shap(forest, training[10:40]), atol=1e-9
    )
    assert not runs.deterministic.any()
    assert not set(runs.seeds) & set(runs.unvaried.seeds)


def test_a_nudge_gives_training_values_nearby_and_leaves_the_rest():
    training = pd.DataFrame(
        {
            "even": np.arange(1000),
            "balance": np.r_[np.zeros(700), np.arange(300) + 0.5],
            "town": np.tile(["Ely", "Rye"], 500),
        }
    )
    rows = pd.DataFrame(
        {"even": [500, 0, 2000], "balance": [0, np.nan, -1], "town": ["Ely", "Rye", "Looe"]}
    )

    def seen(some, **vary):
        options = {
            "function": lambda predict, training, row, seed: np.ones(3),
            "vary": NUDGED | vary,
        }
        runs = woe_lib.explain(lambda f: f["even"], training, some, "python", 200, **options)
        return pd.concat([runs.inputs(run) for run in range(200)])

    nudged = seen(rows)
    middle = nudged.loc[0, "even"]
    assert middle.dtype == np.int64
    assert (450 <= middle.min() < 456, 544 < middle.max() <= 550) == (True, True)
    assert abs(middle.mean() - 500) < 3 * 29 / np.sqrt(200)
    assert 0.4 < (nudged.loc[1, "even"] == 0).mean() < 0.6
    assert set(nudged.loc[2, "even"]) == {2000}
    pd.testing.assert_frame_equal(
        nudged.drop_duplicates(["balance", "town"]).iloc[:, 1:], rows.iloc[:, 1:]
    )
    assert seen(rows.iloc[[1, 0]]).loc[0, "even"].tolist() == middle.tolist()
    assert set(seen(rows, columns=["balance"]).loc[0, "even"]) == {500}


def test_a_step_beside_the_row_is_crossed_as_often_as_its_distance_says():
    training = pd.DataFrame(
        {"a": np.arange(1000.0), "b": np.random.default_rng(0).permutation(1000)}
    )
    step = DecisionTreeRegressor(max_depth=1).fit(training, training["a"] >= 510)
    rows = pd.DataFrame({"a": [500.0, 100.0], "b": 3})
    runs = woe_lib.explain(step, training, rows, "tree_shap", 400, vary={"input": 0.02})
    crossed = (runs.values[:, :, 0] > 0).mean(axis=1)
    # The step lies 0.0095 of rank above the first row, so (0.02 - 0.0095) / 0.04 of runs cross it.
    assert crossed.tolist() == [pytest.approx(0.2625, abs=0.07), 0]


def test_a_refit_is_the_one_made_by_hand_and_a_file_is_one_run(fitted, tmp_path):
    forest, training, target = fitted
    runs = explain(fitted, training[:5], 2, vary={"model": "seed"}, target=target)
    files = [str(tmp_path / f"{seed}.joblib") for seed in runs.seeds]
    for run, seed in enumerate(runs.seeds):
        own = clone(forest).set_params(random_state=seed % (2**31 - 1)).fit(training, target)
        np.testing.assert_allclose(runs.values[:, run], by_shap(own, training[:5]), atol=1e-9)
        joblib.dump(own, files[run])
    np.testing.assert_array_equal(
        explain(fitted, training[:5], vary={"model": files}).values, runs.values
    )


@pytest.mark.parametrize(
    ("vary", "words"),
    [
        ({"model": "seed"}, "target"),
        ({"input": 2}, "vary.input is 2"),
        ({"input": 0.1, "columns": ["incom"]}, 'Did you mean "income"'),
        ({"columns": ["income"]}, "no `input`"),
        ({"model": ["a.joblib", "s3://me:secret@models/b.joblib"]}, "^(?!.*secret).*a password"),
    ],
)
def test_what_cannot_vary_is_refused(fitted, vary, words):
    with pytest.raises(woe_lib.InputError, match=words):
        explain(fitted, fitted[1][:2], vary=vary)


def explain_files(fitted, model, folder):
    files = [str(folder / name) for name in ("a.joblib", "b.joblib")]
    for file in files:
        joblib.dump(model.fit(*fitted[1:]), file)
    return explain(fitted, fitted[1][:3], vary={"model": files})


def test_log_odds_are_not_mixed_with_probabilities(fitted, tmp_path):
    with pytest.raises(woe_lib.InputError, match='scale "log_odds", and the audited one is on "pr'):
        explain_files(fitted, GradientBoostingClassifier(n_estimators=2), tmp_path)


def test_a_refit_whose_trees_are_misread_is_refused(fitted, tmp_path, monkeypatch):
    honest, odd_row = PipelineModel.predict, fitted[1][:3]

    def predict(self, frame):
        outputs = honest(self, frame)
        misread = "Extra" in self.description and frame.equals(odd_row)
        return outputs[:, ::-1] if misread else outputs

    monkeypatch.setattr(PipelineModel, "predict", predict)
    with pytest.raises(woe_lib.InputError, match="misses the model's own output"):
        explain_files(fitted, ExtraTreesClassifier(3, random_state=0), tmp_path)


def test_the_background_can_be_the_approved(fitted):
    forest, training, _ = fitted
    runs = explain(fitted, training[:2], background=10, background_where="prediction > 0.5")
    assert set(forest.predict(training.iloc[runs.background_rows[0]])) == {"Yes"}


def test_an_engine_that_strays_gives_way_to_the_library_with_a_warning(fitted, monkeypatch):
    forest, training, _ = fitted
    honest = woe_lib.explain(forest, training, training[:2], runs=2, samples=50, engine="stock")
    fast = Lime.fast
    monkeypatch.setattr(Lime, "fast", lambda *arguments: fast(*arguments) + 1e-6)
    with pytest.warns(RuntimeWarning, match="stock engine ran instead"):
        runs = woe_lib.explain(forest, training, training[:2], runs=2, samples=50)
    assert runs.engine == "stock"
    np.testing.assert_array_equal(runs.values, honest.values)


def test_an_audit_varies_as_python_does_and_shares_its_refits(fitted, project):
    forest, training, target = fitted
    joblib.dump(forest, project.folder / "model.joblib")
    other = clone(forest).set_params(random_state=7).fit(training[NUMBERS[::-1]], target)
    joblib.dump(other, project.folder / "next.joblib")
    varied = {
        "nudged": NUDGED,
        "refit": {"model": "bootstrap"},
        "both": NUDGED | {"model": "bootstrap"},
    }
    explainers = {name: {"method": "tree_shap", "vary": vary} for name, vary in varied.items()}
    explainers["challenger"] = {"method": "tree_shap", "model": {"path": "next.joblib"}}
    audit = project.audit(
        model={"path": "model.joblib"}, explainers=explainers, output="Yes", runs=3
    )
    ids, values = project.values(audit, "challenger")
    rows = training.iloc[[*map(int, ids)]]
    np.testing.assert_allclose(
        values[:, 0], by_shap(other, rows[NUMBERS[::-1]])[:, ::-1], atol=1e-9
    )
    for name, vary in varied.items():
        expected = explain(fitted, rows, 3, vary=vary, target=target).values
        np.testing.assert_array_equal(project.values(audit, name)[1], expected)
    assert len([*project.store.glob("cache/refit-*")]) == 3
    assert finding(audit, "refits", "refit")["status"] == "pass"
    assert "is identical" in project.woe("replay", audit["audit_id"], "--workers", 1).out


@pytest.mark.parametrize("method", ["tree_shap", "kernel_shap", "exact_lime"])
def test_a_model_file_with_fewer_columns_in_another_order_is_read_by_name(fitted, tmp_path, method):
    forest, training, target = fitted
    files = [str(tmp_path / name) for name in ("a.joblib", "b.joblib")]
    narrow = clone(forest).fit(training[["income", "debt"]], target)
    for file in files:
        joblib.dump(narrow, file)

    def values(model, **options):
        return woe_lib.explain(
            model, training, training[:3], method, 2, output="Yes", **options
        ).values

    found = values(forest, vary={"model": files})
    np.testing.assert_allclose(found[..., [0, 3]], 0, atol=1e-9)
    if method != "exact_lime":  # Its kernel's width follows the number of features.
        np.testing.assert_allclose(found[..., [2, 1]], values(narrow), atol=1e-9)
