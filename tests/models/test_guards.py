import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import woe_lib
from support import zoo
from woe_lib.checks.catalog import read_checks, write_checks
from woe_lib.checks.check import findings_of
from woe_lib.data.columns.encoding import Encoding
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_model
from woe_lib.models.loading import load
from woe_lib.models.predictor import Predictor
from woe_lib.models.preparation import prepare
from woe_lib.models.refit import refit

FRAME = pd.DataFrame({"a": np.linspace(0.01, 0.99, 50) ** 1.5, "home": ["own", "rent"] * 25})
SPELLINGS = {"home": {"own": " own", "rent": " rent"}}


def findings(obj, frame=FRAME, output="predicted", spellings=None, **given):
    predictor = Predictor(prepare(adapt(obj), frame, spellings), Encoding.fit(frame, frame))
    with TemporaryDirectory() as folder:
        write_checks(Path(folder), check_model(predictor, frame, frame, output, **given))
        checks = read_checks(Path(folder))
    return {finding.code: finding for finding in findings_of(checks)}


def two_classes(rows):
    return np.column_stack([1 - rows["a"], rows["a"]])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda f: np.column_stack([10 * f["a"], 50 * f["a"]]), "range from 0.01 to 49"),
        (lambda f: 0.9 * two_classes(f), "sum to 0.9"),
        (
            lambda f: pd.DataFrame({"prediction": f["a"].round(), "probability": f["a"]}),
            r'\("prediction", "probability"\) that are not the probabilities',
        ),
        (lambda f: two_classes(f) * (1 + (len(f) > 100)), "not the probabilities"),
    ],
)
def test_outputs_that_are_no_probabilities_are_refused_on_any_call(function, message):
    with pytest.raises(InputError, match=message):
        woe_lib.explain(function, FRAME, FRAME, runs=1, samples=200)


@pytest.mark.parametrize("obj", [zoo.lgbm, zoo.cat])
def test_one_model_for_each_class_need_not_sum_to_one(obj):
    loss = "multiclassova" if obj is zoo.lgbm else "MultiClassOneVsAll"
    member = zoo.fit(obj("multiclass", objective=loss), "multiclass", columns=zoo.NUMBERS)
    problem = member.problem()
    expected = member.expected(member.training)
    np.testing.assert_allclose(problem.predictor(problem.training), expected)


def saved_by_old_version(obj, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.3.2")
        joblib.dump(obj, path)
    return path


BLAME = r"saved with scikit-learn 1.3.2.*`scikit-learn==1.3.2`.*environment: requirements.txt\}`"


@pytest.mark.parametrize("fault", ["counts", "attribute"])
def test_the_failure_of_an_old_model_blames_its_version(tmp_path, monkeypatch, fault):
    member = zoo.fit(zoo.forest("binary"), "binary", columns=zoo.COMPLETE)
    for tree in member.obj.estimators_:
        if fault == "counts":  # What the leaves held before version 1.4.
            tree.tree_.value[:] *= tree.tree_.n_node_samples[:, None, None]
        else:
            del tree.n_outputs_
    model = load(saved_by_old_version(member.obj, tmp_path / "m.joblib", monkeypatch)).model
    with pytest.raises(InputError, match=BLAME) as refusal:
        findings(model, member.training)
    assert "Check that the data" not in str(refusal.value)


@pytest.mark.parametrize("moved", [(b"_ridge", b"_ridgy"), (b"Ridge", b"Ridgy")])
def test_an_old_pickle_that_does_not_load_blames_its_version(tmp_path, monkeypatch, moved):
    path = saved_by_old_version(Ridge().fit([[0]], [0]), tmp_path / "m.joblib", monkeypatch)
    path.write_bytes(path.read_bytes().replace(*moved))
    with pytest.raises(InputError, match=BLAME):
        load(path)


def test_a_pickle_that_exits_is_refused(tmp_path):
    class Exits:
        def __reduce__(self):
            return sys.exit, (0,)

    joblib.dump(Exits(), tmp_path / "m.joblib")
    with pytest.raises(InputError, match=r"m.joblib called sys.exit\(0\)"):
        load(tmp_path / "m.joblib")


def test_a_level_that_never_matches_is_found_though_a_gap_does():
    frame = FRAME.assign(home=FRAME["home"].mask(FRAME.index < 5))
    found = findings(lambda f: f["a"] + (f["home"] == "OWN") + f["home"].isna(), frame)
    finding = found["column_has_no_effect"]
    assert (finding.status, finding.gate) == ("warn", True)
    assert finding.message.startswith('Changing "home" never')


def test_an_idle_column_of_fractions_is_shown_but_does_not_count():
    finding = findings(lambda f: 1.0 * (f["home"] == "own"))["column_has_no_effect"]
    assert (finding.status, finding.gate) == ("warn", False)


def test_an_idle_column_does_not_count_where_production_is_reproduced():
    found = findings(two_classes, scores=FRAME["a"].astype(str))
    assert not found["column_has_no_effect"].gate


def test_a_column_of_mostly_gaps_may_matter_by_its_gaps_alone():
    frame = FRAME.assign(home=FRAME["home"].mask(FRAME.index > 5))
    found = findings(lambda f: f["a"] + f["home"].isna(), frame)
    assert found["column_has_no_effect"].status == "pass"


def test_a_rare_effect_is_an_effect():
    frame = pd.DataFrame({"a": np.arange(5000.0), "b": np.arange(5000) % 50})
    found = findings(lambda f: 1.0 * ((f["a"] == 4999) & (f["b"] > 40)) + f["b"], frame)
    assert found["column_has_no_effect"].status == "pass"


@pytest.mark.parametrize("name", zoo.NAMES)
def test_no_false_alarm(name):
    member = zoo.member(name)
    found = findings(member.obj, member.training).values()
    assert not [finding for finding in found if finding.gate and finding.status == "warn"]


def hidden(unknown):
    opaque = FunctionTransformer(lambda rows: rows)
    return make_pipeline(opaque, OneHotEncoder(handle_unknown=unknown), Ridge())


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize("padded", [[], ["home"], ["home", "job"]])
def test_trial_finds_the_spelling_that_a_hidden_encoder_knows(unknown, padded):
    frame = pd.DataFrame({"home": ["own", "rent", None] * 4, "job": ["x", "y"] * 6})
    seen, y = frame.assign(**{name: " " + frame[name] for name in padded}), pd.Series(range(12))
    obj, spellings = hidden(unknown).fit(seen, y), {**SPELLINGS, "job": {"x": " x", "y": " y"}}
    model = prepare(adapt(obj), frame, spellings)
    np.testing.assert_array_equal(model.predict(frame)[:, 0], obj.predict(seen))
    assert ("columns_converted" in findings(obj, frame, spellings=spellings)) == bool(padded)
    np.testing.assert_allclose(
        refit(obj, frame, y, 0, False, spellings).predict(seen), obj.predict(seen)
    )


def test_trial_finds_the_columns_that_are_needed_as_dates():
    def score(rows):
        return rows["day"].dt.month + 100 * (rows["batch"].str[:4] == "2024")

    frame = pd.DataFrame(
        {"day": ["2024-03-01", "2024-11-30"], "batch": ["2024-01-01", "2025-01-01"]}
    )
    assert prepare(adapt(score), frame).predict(frame).tolist() == [[103], [11]]
    assert '"day" as dates' in findings(score, frame)["columns_converted"].message


def scored(scores, obj=two_classes, **given):
    ids = [f"r{n}" for n in FRAME.index]
    return findings(obj, scores=scores, row_ids=ids, **given)["production_score"]


@pytest.mark.parametrize(
    "write",
    [
        "{:.2f}".format,
        "{:.3g}".format,
        "{:.4e}".format,
        "{:.1%}".format,
        lambda score: str(round(score, 3)),
        lambda score: repr(float(np.float32(score))),
    ],
)
def test_scores_match_to_the_digits_logged(write):
    assert scored([*map(write, FRAME["a"])]).status == "pass"
    assert scored([*map(write, FRAME["a"] + 0.011)]).status == "fail"


def test_the_worst_rows_are_named_and_dropped_zeros_give_no_leeway():
    scores = [f"{score:.4f}" for score in FRAME["a"]]
    scores[30], scores[3], scores[9] = "0.5", "0.9", f"{FRAME['a'][9] + 0.0001:.4f}"
    finding = scored(scores)
    assert finding.status == "fail"
    assert "on 3 of 50" in finding.message
    assert finding.message.split('row "')[1:] == [
        f'r{n}" logged {scores[n]}, model {FRAME["a"][n]:.9g}{end}'
        for n, end in ((3, "; "), (30, "; "), (9, "."))
    ]


def test_which_class_a_score_is_of():
    first, top = (1 - FRAME["a"]).astype(str), two_classes(FRAME).max(axis=1).astype(str)
    assert 'class "0" matches' in scored(first).message
    assert "predicted class matches" in scored(top).message
    assert scored(first, output=0).status == "pass"
    finding = scored(first, output=1)
    assert finding.status == "fail"
    assert 'matches its score for class "0"' in finding.next_step
    assert scored(first, lambda rows: 1 - rows["a"]).status == "pass"


def test_rows_without_a_score_are_no_pass():
    assert scored(None).status == "skipped"
    assert scored([None] * 50).status == "warn"
    finding = scored([np.nan, "n/a", *FRAME["a"][2:].astype(str)])
    assert (finding.status, finding.message[:7]) == ("warn", "2 of 50")
