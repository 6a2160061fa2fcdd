"""A model gets the table as its owner gave it, and scores a row the same in any batch."""

from io import StringIO
from zlib import crc32

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from pandas.util import hash_pandas_object
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from tenacity import wait_none

import woe_lib
from support import zoo
from support.endpoints import scoring
from support.grammar import Means, Opaque, scored
from support.http import Reply, serving
from support.project import finding
from woe_lib.checks.check import findings_of
from woe_lib.errors import InputError
from woe_lib.models.adapt import adapt
from woe_lib.models.checks import check_model
from woe_lib.models.codes import with_encoding
from woe_lib.models.endpoint import client, open_endpoint
from woe_lib.models.libraries.lightgbm.estimator import LightGBM
from woe_lib.models.loading import load
from woe_lib.models.preparation import prepare
from woe_lib.models.refit import refit
from woe_lib.spec.model import ModelOptions

RNG = np.random.default_rng(0)
HOME = RNG.choice(["family", "own", "rent"], 200)
X = pd.DataFrame({"debt": RNG.normal(size=200).round(3), "home": HOME})
Y = (X["debt"] + 2 * (HOME == "rent") - 2 * (HOME == "own") + RNG.logistic(size=200) > 0) * 1
SMALL = {
    "hypotheses": {"stability": {"top_k": 1}},
    "runs": 2,
    "rows": "all",
    "explainers": {"lime": {"method": "lime", "samples": 50}},
}


def encoded(*steps, last=None):
    columns = make_column_transformer((make_pipeline(*steps), ["home"]), remainder="passthrough")
    return make_pipeline(columns, last or LogisticRegression())


def renting(cell):
    return X.assign(home=pd.Series([cell if own == "rent" else own for own in HOME], dtype=object))


@pytest.fixture
def held_to(tmp_path):
    """Saves `table`, and asserts that we score it as `model` scores `seen`. Gives the findings."""

    def held_to(model, seen, table=None, form="csv", expected=None, logged=None):
        table, file = seen if table is None else table, tmp_path / f"t.{form}"
        table.to_csv(file, index=False) if form == "csv" else table.to_parquet(file)
        outputs, checks = scored(model, file, logged=logged)
        expected = zoo.outputs_of(model, seen) if expected is None else expected
        np.testing.assert_allclose(outputs, expected, atol=1e-6)
        return {found.code: found for found in findings_of(checks)}

    return held_to


@pytest.mark.parametrize("word", ["NA", "None", "-nan"])
@pytest.mark.parametrize("as_gap", [True, False])
def test_a_gap_word_reaches_a_hidden_encoder_as_it_did_in_fitting(held_to, word, as_gap):
    seen = renting(np.nan if as_gap else word)
    found = held_to(encoded(Means()).fit(seen, Y), seen, renting(word))
    assert set(found) == ({"columns_converted"} if as_gap else set())


def test_a_word_in_parquet_stays_a_word(held_to):
    model = encoded(Means()).fit(renting(np.nan), Y)
    assert not held_to(model, renting("NA"), form="parquet")


@pytest.mark.parametrize(("word", "in_doubt"), [("NA", True), ("null", False)])
def test_a_word_beside_empty_cells_is_in_doubt_if_it_could_be_the_reference(
    held_to, word, in_doubt
):
    table = renting(word)
    table.loc[:9, "home"] = np.nan
    seen = table.mask(table == word)
    assert ("plain_call" in held_to(encoded(Means()).fit(seen, Y), seen, table)) == in_doubt


def test_catboost_gets_the_word_that_stood_for_its_gaps(held_to):
    model = zoo.cat("binary", cat_features=["home"]).fit(renting("missing"), Y)
    held_to(model, renting("missing"), renting("NA"))


def hashed(rows):
    return np.array([[crc32(str(cell).encode()) / 2**32] for cell in rows["home"]])


def test_readings_that_trial_cannot_tell_apart_count_unless_the_logged_score_can():
    model = encoded(FunctionTransformer(hashed), last=Ridge()).fit(renting(np.nan), Y)
    spellings = {"home": {"NA": None}}
    predictor = with_encoding(
        prepare(adapt(model), renting("NA"), spellings), renting("NA"), renting("NA"), []
    )
    for scores, counts in ((None, True), ([*map(str, model.predict(renting(np.nan)))], False)):
        checks = check_model(predictor, renting("NA"), renting("NA"), "predicted", scores=scores)
        (found,) = [each for each in findings_of(checks) if each.code == "plain_call"]
        assert (found.is_problem and found.gate) == counts


def spelled_out(rows):
    return rows.astype(object).map(str)


def coded(codes, dtype):
    cells = [dict(zip(["family", "own", "rent"], codes, strict=True))[own] for own in HOME]
    return X.assign(home=pd.Series(cells, dtype=dtype))


def looking_up():
    return encoded(FunctionTransformer(spelled_out), Means())


@pytest.mark.parametrize("read_back", [False, True])
@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("codes", "dtype"),
    [
        (["01", "02", "10"], "str"),
        (["01", None, "10"], "str"),
        (["1", None, "7"], "str"),
        ([1, None, 7], "Int64"),
        ([1, None, 7], "float64"),
        (["1.10", "1.2", "2.00"], "str"),
        (["1", "1.5", None], "str"),
    ],
)
def test_numbers_reach_a_lookup_as_they_did_in_fitting(held_to, codes, dtype, form, read_back):
    table = coded(codes, dtype)
    seen = pd.read_csv(StringIO(table.to_csv(index=False))) if read_back else table
    found = held_to(looking_up().fit(seen, Y), seen, table if form == "csv" else seen, form)
    assert "plain_call" not in found


def test_a_gap_or_a_fraction_does_not_change_the_whole_numbers_beside_it():
    seen = coded([1, 2, 7], "int64")
    model = looking_up().fit(seen, Y)
    rows = seen.assign(home=[np.nan, 1.5, *seen["home"][2:]])
    outputs = prepare(adapt(model), seen, {"home": {}}).predict(rows)
    np.testing.assert_allclose(outputs[2:], model.predict_proba(seen)[2:])


def first_digit(rows):
    return rows.map(lambda cell: int(str(cell)[0]))


@pytest.mark.parametrize("step", [hashed, first_digit])
def test_leading_zeros_are_in_doubt_for_a_model_that_takes_any_code(held_to, step):
    seen = coded([1, 2, 10], "int64")
    model = encoded(FunctionTransformer(step), last=Ridge()).fit(seen, Y)
    found = held_to(model, seen, coded(["01", "02", "10"], "str"))["plain_call"]
    assert (found.is_problem, found.gate, "Parquet" in found.next_step) == (True, True, True)


@pytest.mark.parametrize("step", [hashed, first_digit])
@pytest.mark.parametrize("as_text", [False, True])
def test_the_logged_score_chooses_between_them(held_to, step, as_text):
    table = coded(["01", "02", "10"], "str")
    seen = table if as_text else coded([1, 2, 10], "int64")
    model = encoded(FunctionTransformer(step), last=Ridge()).fit(seen, Y)
    found = held_to(model, seen, table, logged=model.predict(seen))
    assert ("columns_converted" in found) == as_text


def test_the_logged_score_chooses_for_each_column(held_to):
    def score(rows):
        return sum(hashed(rows[[name]].set_axis(["home"], axis=1))[:, 0] for name in rows)

    table = pd.DataFrame({"a": renting("NA")["home"], "b": coded(["01", "2", "3"], "str")["home"]})
    table["c"] = table["b"]
    seen = table.astype({"c": int})
    held_to(score, seen, table, expected=score(seen)[:, None], logged=score(seen))


def test_the_logged_score_does_not_overrule_what_the_model_is_known_to_need(held_to):
    model = encoded(Means()).fit(renting(np.nan), Y)
    in_production = model.predict_proba(renting("NA"))[:, 1]
    held_to(model, renting(np.nan), renting("NA"), logged=in_production)


@pytest.mark.slow
def test_an_audit_filters_and_refits_on_the_reading_that_the_log_chose(project):
    steps = FunctionTransformer(hash_pandas_object, kw_args={"index": False})
    model = encoded(steps, FunctionTransformer(pd.DataFrame), StandardScaler(), last=Ridge())
    logged = model.fit(renting("NA"), Y).predict(renting("NA"))
    joblib.dump(model, project.folder / "m.joblib")
    project.save(renting("NA").assign(repaid=Y, id=range(200), logged=logged))
    refits = {"lime": SMALL["explainers"]["lime"] | {"vary": {"model": "seed"}}}
    audit = project.audit(
        model={"path": "m.joblib"},
        data={"score": "logged", "where": "prediction > 0.6"},
        **SMALL | {"explainers": refits},
    )
    for code in ("production_score", "plain_call", "refit_recipe"):
        assert finding(audit, code)["status"] == "pass"
    assert {*project.values(audit)[0]} == {*map(str, np.flatnonzero(logged > 0.6))}


def doubled(rows):
    return rows * 2


@pytest.mark.parametrize("codes", [["01", "02", "10"], ["01", None, "10"], ["1.10", "2", "2.50"]])
def test_a_step_that_computes_with_numbers_is_not_in_doubt(held_to, codes):
    table = coded(codes, "str")
    seen = table.astype({"home": float})
    model = encoded(FunctionTransformer(doubled), SimpleImputer(), last=Ridge()).fit(seen, Y)
    assert not held_to(model, seen, table)


def one_split():
    """Splits on `own` and on debt, so that any other level scores as an unknown one does."""
    return DecisionTreeClassifier(max_depth=2, random_state=0)


def filled(cell):
    table = renting(cell)
    table.loc[table.index[HOME == "family"][5:], "home"] = "own"
    return table, (table["home"] == "own") & (table["debt"] > -0.5)


@pytest.mark.parametrize("cell", [None, np.nan, "NA", " "])
def test_a_hidden_encoder_is_seen_to_know_a_level_that_no_score_shows(held_to, cell):
    seen, y = filled(cell)
    steps = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    model = encoded(*steps, last=one_split()).fit(seen, y)
    expected, before = model.predict_proba(seen), OneHotEncoder.transform
    assert "plain_call" not in held_to(
        lambda rows: model.predict_proba(rows), seen, expected=expected
    )
    assert OneHotEncoder.transform is before


@pytest.mark.parametrize("cell", [None, "null"])
@pytest.mark.parametrize("steps", [True, False])
def test_a_level_that_trees_may_hide_behind_an_imputer_is_in_doubt(tmp_path, cell, steps):
    seen, y = filled(cell if steps else np.nan)
    last = one_split() if steps else LogisticRegression()
    model = encoded(SimpleImputer(strategy="most_frequent"), Means(), last=last).fit(seen, y)
    filled(cell)[0].to_csv(file := tmp_path / "t.csv", index=False)
    assert ("plain_call" in [found.code for found in findings_of(scored(model, file)[1])]) == steps
    expected = model.predict_proba(seen)
    np.testing.assert_allclose(scored(model, file, logged=expected[:, 1])[0], expected)


def test_a_mix_of_none_and_nan_is_in_doubt(tmp_path):
    seen = renting(None)
    seen.loc[HOME == "own", "home"] = np.nan
    seen.to_csv(file := tmp_path / "t.csv", index=False)
    checks = scored(Opaque(encoded(OneHotEncoder())).fit(seen, Y), file)[1]
    assert [found.code for found in findings_of(checks) if found.is_problem] == ["plain_call"]


def filling():
    fill, encoder = SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    return Opaque(encoded(fill, encoder))


def test_codes_that_turn_out_to_be_text_may_have_none_for_a_gap(held_to):
    seen = coded(["01", "02", None], object)
    assert "plain_call" not in held_to(filling().fit(seen, Y), seen)


def test_blank_text_beside_none_is_refused(held_to):
    seen = coded([" ", "own", None], object)
    with pytest.raises(InputError, match='as a gap and as " "'):
        held_to(filling().fit(seen, Y), seen)


@pytest.mark.parametrize("encoder", [OneHotEncoder(), Means()])
def test_a_gap_word_may_have_become_none(held_to, encoder):
    fill = SimpleImputer(missing_values=None, strategy="constant")
    model = Opaque(encoded(fill, encoder)).fit(renting(None), Y)
    held_to(model, renting(None), renting("NA"))


def test_a_column_is_tried_again_once_another_is_read_rightly(held_to):
    def score(rows):
        return (1.0 + rows["home"].eq("NA")) * rows["code"].eq("01")

    table = renting("NA").assign(code=["01", "02"] * 100)[["home", "code"]]
    held_to(score, table, expected=score(table).to_numpy()[:, None])


@pytest.mark.parametrize("status", [400, 500])
@pytest.mark.parametrize("codes", [["01", "02", "10"], ["1.10", "1.2", "3"]])
@pytest.mark.parametrize("as_text", [False, True])
def test_an_endpoint_gets_numbers_as_it_did_in_fitting(
    held_to, monkeypatch, codes, as_text, status
):
    table = coded(codes, "str")
    seen = table if as_text else pd.read_csv(StringIO(table.to_csv(index=False)))
    model = (looking_up() if as_text else encoded(FunctionTransformer(np.sqrt))).fit(seen, Y)

    def answer(request):
        try:
            return scoring(model.predict_proba)(request)
        except (TypeError, ValueError):
            return Reply(status=status)

    monkeypatch.setattr(client, "BACK_OFF", wait_none())
    with serving(answer) as server:
        options = ModelOptions(url=f"{server.url}/invocations", batch_rows=60)
        found = held_to(
            open_endpoint(options).model, seen, table, expected=model.predict_proba(seen)
        )
    assert set(found) == ({"columns_converted"} if as_text else set())


@pytest.mark.parametrize(
    "codes", [["01", "1", "02"], ["1", "01", "2"], ["1.10", "1.1", "2.5"], ["1.1", "1.10", "2.5"]]
)
def test_codes_that_differ_only_in_zeros_are_refused(held_to, codes):
    seen = coded(codes, "str")
    with pytest.raises(InputError, match="spaces or zeros"):
        held_to(looking_up().fit(seen, Y), seen)


@pytest.mark.parametrize(
    "score",
    [
        lambda rows: rows["home"].fillna(3) * 2 + rows["debt"],
        lambda rows: rows["home"].ne(1).fillna(False).astype(float),
        lambda rows: rows.select_dtypes("number").sum(axis=1),
    ],
)
def test_arithmetic_on_whole_numbers_gets_them_as_pandas_reads_them(held_to, score):
    seen = coded([1, None, 10], "float64")
    expected = score(seen).to_numpy()[:, None]
    assert not held_to(score, seen, coded(["01", None, "10"], "str"), expected=expected)


@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("marker", [None, "NA", "?", ""])
@pytest.mark.parametrize("hidden", [False, True])
def test_an_imputers_own_marker(held_to, marker, form, hidden):
    fill = SimpleImputer(missing_values=marker, strategy="constant", fill_value="unknown")
    model = encoded(fill, OneHotEncoder())
    if hidden and (marker, form) != ("", "csv"):
        model = Opaque(model)
    held_to(model.fit(renting(marker), Y), renting(marker), form=form)


def test_none_is_not_sent_because_only_a_part_of_the_model_knows_it(held_to):
    members = [
        ("a", encoded(Means())),
        ("b", encoded(SimpleImputer(strategy="most_frequent"), Means())),
    ]
    held_to(VotingClassifier(members, voting="soft").fit(renting(np.nan), Y), renting(np.nan))


def test_spellings_that_the_model_tells_apart_are_refused(project):
    table = renting(" own").assign(repaid=Y, id=range(200))
    joblib.dump(encoded(OneHotEncoder()).fit(table[[*X]], Y), project.folder / "m.joblib")
    project.save(table)
    ran = project.woe("audit", project.spec(model={"path": "m.joblib"}, **SMALL), "--no-prefect")
    assert (ran.code, "differ only in spaces" in " ".join(ran.err.split())) == (2, True)


def test_spellings_that_were_tidied_before_fitting_are_one(held_to):
    model = encoded(OneHotEncoder(handle_unknown="ignore")).fit(renting("own"), Y)
    assert not held_to(model, renting("own"), renting(" own"))


def test_an_audit_stores_the_score_of_the_plain_call(project):
    model = encoded(FunctionTransformer(pd.isna), last=Ridge()).fit(renting(np.nan), Y)
    joblib.dump(model, project.folder / "m.joblib")
    project.save(
        renting("NA").assign(repaid=Y, id=range(200), logged=model.predict(renting(np.nan)))
    )
    audit = project.audit(model={"path": "m.joblib"}, data={"score": "logged"}, **SMALL)
    assert finding(audit, "production_score")["status"] == "pass"


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("wrapper", ["calibrator", "stack"])
def test_a_booster_inside_a_wrapper_gets_its_categories(held_to, wrapper, ordered):
    seen = X.assign(home=pd.Categorical(HOME, ["own", "family", "rent"], ordered))
    members = [("trees", zoo.lgbm("binary")), ("linear", encoded(OneHotEncoder()))]
    model = (
        StackingClassifier(members, cv=2)
        if wrapper == "stack"
        else CalibratedClassifierCV(zoo.lgbm("binary"), cv=2)
    )
    held_to(model.fit(seen, Y), seen)
    again = refit(model, X, Y, 0, False)
    np.testing.assert_allclose(again.predict_proba(seen), model.predict_proba(seen))


@pytest.mark.parametrize("regions", [5, 7])
@pytest.mark.parametrize("order", [["grade", "region"], ["region", "grade"]])
def test_lightgbms_levels_stay_with_their_column(held_to, order, regions):
    rng = np.random.default_rng(0)
    grade, region = rng.integers(1, 8, 200), rng.integers(1, regions + 1, 200)
    seen = pd.DataFrame({"grade": pd.Categorical(grade, ordered=True), "region": region})[order]
    model = zoo.lgbm("regression").fit(
        seen, grade + 3 * (region % 3), categorical_feature=["region"]
    )
    held_to(model, seen)


def test_a_hidden_booster_that_lacks_its_types_is_not_given_an_array(held_to):
    seen = X.assign(home=pd.Categorical(X["home"].str.len()))
    with pytest.raises(InputError, match="`category` type"):
        held_to(Opaque(zoo.lgbm("binary")).fit(seen, Y), seen)


class Network(RegressorMixin, BaseEstimator):
    """Takes only arrays in single precision, and records nothing of its input, as in PyTorch."""

    def fit(self, rows, y):
        self.weights_ = np.linalg.lstsq(rows, y)[0].astype(np.float32)
        return self

    def predict(self, rows):
        if not isinstance(rows, np.ndarray):
            raise TypeError("forward() got an unexpected keyword argument")
        return np.tanh(np.matmul(rows, self.weights_, dtype=np.float32, casting="no"))


@pytest.mark.parametrize("scaled", [False, True])
def test_a_network_gets_single_precision_and_arrays(held_to, scaled):
    table = X.assign(home=X["home"].str.len())
    seen = table.astype(np.float32) if scaled else table.to_numpy(np.float32)
    model = (make_pipeline(StandardScaler(), Network()) if scaled else Network()).fit(seen, Y)
    assert "single precision" in held_to(model, seen, table)["columns_converted"].message


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_model_that_was_fitted_under_global_pandas_output(held_to):
    with sklearn.config_context(transform_output="pandas"):
        fill = SimpleImputer(strategy="most_frequent")
        model = make_pipeline(fill, encoded(OneHotEncoder(sparse_output=False))).fit(X, Y)
        expected = model.predict_proba(X)
    held_to(model, X, expected=expected)
    held_to(refit(model, X, Y, 0, False), X, expected=expected)
    with sklearn.config_context(transform_output="pandas"):
        wrapped = Opaque(model).fit(X, Y)
    held_to(wrapped, X, expected=expected)


def test_pandas_output_is_found_in_a_wrapper_within_a_wrapper():
    seen = renting(None)
    with sklearn.config_context(transform_output="pandas"):
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        inner = Opaque(encoded(SimpleImputer(strategy="most_frequent"), encoder))
        model = CalibratedClassifierCV(inner, cv=2).fit(seen, Y)
        expected = model.predict_proba(seen)
    np.testing.assert_allclose(
        prepare(adapt(model), X.assign(home=seen["home"].astype("str"))).predict(seen), expected
    )


@pytest.mark.parametrize("fails", [False, True])
def test_a_model_that_we_misread_is_called_whole(held_to, monkeypatch, fails):
    monkeypatch.setattr(
        LightGBM, "predict", lambda self, data: np.full((len(data), 2), 1 / (2 - 2 * fails))
    )
    model = zoo.lgbm("binary").fit(X[["debt"]], Y)
    assert "called whole" in held_to(model, X[["debt"]])["plain_call"].message
    with pytest.raises(InputError, match="tree_shap does not apply"):
        woe_lib.explain(model, X[["debt"]], X[["debt"]], "tree_shap")


@pytest.mark.parametrize(
    "score",
    [
        lambda rows: rows["debt"] + rows["home"].astype("category").cat.codes,
        lambda rows: rows["debt"] + pd.factorize(rows["home"])[0],
        lambda rows: pd.get_dummies(rows).to_numpy(float) @ [1, 2, 3, 4],
        lambda rows: rows["debt"] - rows["debt"].mean(),
        lambda rows: rows["debt"].mask(rows["debt"] > 1.5).fillna(rows["debt"].min()),
    ],
)
def test_a_model_that_works_per_batch_is_refused(score):
    with pytest.raises(InputError, match="according to the rows that are sent with it"):
        woe_lib.explain(score, X, X[:3], runs=1, samples=50)


def test_dummies_of_a_rare_category_are_refused_for_that_cause():
    table = X.assign(home=X["home"].mask(X.index == 7, "boat"))
    with pytest.raises(InputError, match="fails unless they hold every category"):
        prepare(adapt(lambda rows: pd.get_dummies(rows).to_numpy(float) @ np.arange(5)), table)


CODES = X.assign(home=X["home"].map({"family": 300, "own": 200, "rent": 100}))


@pytest.mark.parametrize("model", [encoded(Means()), Opaque(encoded(OneHotEncoder()))])
@pytest.mark.parametrize("unit", [1, 0.001])
def test_lime_treats_hidden_codes_as_categories(model, unit):
    table = CODES.assign(home=CODES["home"] * unit)
    model.fit(table, Y)
    found, declared = (
        woe_lib.explain(model, table, table[:4], runs=1, samples=200, **given).values
        for given in ({}, {"categorical": ["home"]})
    )
    np.testing.assert_array_equal(found, declared)
    assert np.abs(found[..., 1]).max() > 0.2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "score",
    [
        lambda rows: 1.0 * (rows["home"] > 100),
        lambda rows: 1.0 * (rows["home"] >= 300),
        lambda rows: np.sqrt(rows["home"] - 100),
        lambda rows: rows["home"].round(),
        lambda rows: rows["debt"],
    ],
)
def test_whole_numbers_that_are_numbers_stay_so(score):
    assert with_encoding(prepare(adapt(score), CODES), CODES, CODES, []).model.found_codes == ()


@pytest.mark.parametrize(("objective", "told"), [("count:poisson", True), (None, False)])
def test_an_offset_that_may_be_left_out_is_mentioned(objective, told):
    model = zoo.xgb("regression", objective=objective).fit(CODES, Y)
    predictor = with_encoding(prepare(adapt(model), CODES), CODES, CODES, [])
    for scores in (None, [*map(str, model.predict(CODES))]):
        checks = check_model(predictor, CODES, CODES, "predicted", scores=scores)
        assert ("offset_unknown" in [f.code for f in findings_of(checks)]) == (told and not scores)


def test_a_missing_library_can_come_from_another_environment(tmp_path):
    (tmp_path / "m.pkl").write_bytes(b"cno_such_library\nModel\n.")
    with pytest.raises(InputError, match=r"needs no_such_library.*`--environment`"):
        load(tmp_path / "m.pkl")


@pytest.fixture(scope="module")
def give():
    table = X.assign(flag=Y, region=HOME[::-1])
    columns = make_column_transformer(("passthrough", ["debt", "flag"]))
    model = make_pipeline(columns, Ridge()).fit(table, X["debt"] + Y)
    return woe_lib.reasoner(model, table, "exact_lime", top_k=3), table


@pytest.mark.parametrize("change", [{"flag": "1"}, {"region": 5}])
def test_a_reasoner_names_a_cell_of_the_wrong_kind(give, change):
    reasoner, table = give
    with pytest.raises(InputError, match=f'rows holds .* in "{next(iter(change))}"'):
        reasoner(table.iloc[0].to_dict() | change)


def test_exact_lime_gives_nothing_to_a_new_category_that_the_model_drops(give):
    reasoner, table = give
    values, _ = reasoner.attributions(table.assign(region="west"))
    assert not values[:, 3].any()
    np.testing.assert_allclose(values, reasoner.attributions(table)[0], atol=1e-12)
