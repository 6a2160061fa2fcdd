import json

import numpy as np
import pandas as pd
import pytest

from support.tables import customers, finding, load
from woe_lib.checks.check import findings_of
from woe_lib.checks.data import COMPARISONS, allowed_unseen, by_chance
from woe_lib.errors import InputError

TRAINING, AUDIT = customers(400), customers(100, seed=1)


def warned(dataset):
    return {finding.code for finding in findings_of(dataset.checks) if finding.status == "warn"}


@pytest.mark.parametrize("seed", range(3))
def test_a_random_hold_out_passes_in_silence(tmp_path, capfd, seed):
    rng = np.random.default_rng(seed)
    data = TRAINING.assign(skewed=rng.lognormal(size=400), rare=rng.geometric(0.3, 400))
    got = load(tmp_path, data, trains=True, target="left", categorical=["rare"], seed=seed)
    statuses = {f.code: f.status for f in findings_of(got.checks)}
    assert statuses == dict.fromkeys([*COMPARISONS, "trained_features"], "pass")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("code", "column", "rows", "value", "words"),
    [
        ("unseen_categories", "home city", 1, "Oslo", '1 of 100 rows (0 allowed), such as "Oslo"'),
        ("missing_values_jump", "income", 50, np.nan, "against 10% in training"),
        ("missing_values_jump", "income", 100, np.nan, "100 of 100 rows"),
        ("out_of_range", "age", 20, 95, "20 of 100 rows"),
        ("out_of_range", "age", 1, 999, "such as 999 against 18 to 79"),
        ("constant_column", "age", 100, 40, '"age" has one value'),
    ],
)
def test_a_planted_fault_raises_its_own_finding(tmp_path, code, column, rows, value, words):
    audit = AUDIT.copy()
    audit.loc[100 - rows :, column] = value
    got = load(tmp_path, TRAINING, audit, rows=2)
    assert warned(got) == {code}
    assert words in finding(got, code).message


def test_one_row_cannot_show_a_constant_column(tmp_path):
    assert finding(load(tmp_path, TRAINING, AUDIT[:1]), "constant_column").status == "skipped"


def test_the_allowance_for_the_range_matches_a_simulation():
    draws = np.random.default_rng(0).normal(size=(20_000, 100))
    old, new = draws[:, :60], draws[:, 60:]
    outside = (new < old.min(1, keepdims=True)) | (new > old.max(1, keepdims=True))
    assert by_chance(1, 60, 40, 0.05) == np.quantile(outside.sum(1), 0.95)


def test_a_column_with_a_rare_category_may_show_a_rarer_one():
    assert allowed_unseen(pd.Series([1000, 950, 50]), 900, 0.001) >= 2
    assert allowed_unseen(pd.Series([1000, 800, 200]), 900, 0.001) == 0


def with_suite(folder, *expectations):
    (folder / "suite.json").write_text(json.dumps({"name": "s", "expectations": expectations}))
    return load(folder, TRAINING, AUDIT, expectations="suite.json")


def at_least(minimum, column="AGE", **more):
    kwargs = {"column": column, "min_value": minimum}
    return {"type": "expect_column_values_to_be_between", "kwargs": kwargs, **more}


def test_the_users_suite_fails_or_warns_by_severity(tmp_path, capfd):
    got = with_suite(
        tmp_path, at_least(0), at_least(30), at_least(40, severity="warning"), at_least(0, "absent")
    )
    failed, warning, broken = (f for f in findings_of(got.checks) if f.code == "user_expectations")
    assert (failed.status, warning.status, broken.status) == ("fail", "warn", "fail")
    assert f"not met by {(AUDIT['age'] < 30).sum()} of" in failed.message
    assert "could not be evaluated" in broken.message
    assert capfd.readouterr() == ("", "")


def test_a_suite_as_great_expectations_saves_it(tmp_path):
    import great_expectations as gx

    expectation = gx.expectations.ExpectColumnValuesToNotBeNull(column="age")
    saved = gx.ExpectationSuite("s", [expectation]).to_json_dict()["expectations"]
    assert finding(with_suite(tmp_path, *saved, *saved), "user_expectations").status == "pass"


@pytest.mark.parametrize(
    "entry", [at_least(0, type="expect_colum_values"), at_least(0, severity="x"), {"kwargs": {}}, 3]
)
def test_a_misspelled_expectation_is_refused_and_not_dropped(tmp_path, entry):
    with pytest.raises(InputError, match=r"^suite\.json: expectation 2"):
        with_suite(tmp_path, at_least(0), entry)
