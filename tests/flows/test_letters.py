"""Every letter is read. The clean ones come from LightGBM's own contributions."""

import io
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier

import woe_lib
from support.project import LOCAL, finding
from woe_lib.analyses.reason_rates.run import how_well_it_reveals
from woe_lib.stats.drift import holm
from woe_lib.stats.rates import LEAST_DIFFERENCE, SIGNIFICANCE, compare_rates

pytestmark = pytest.mark.usefixtures("in_process")

FEATURES = ["income", "debt", "late", "tenure", "limit", "idle"]
LETTER = ["reason_1", "reason_2"]
CODES = (
    "code,feature,wording,direction\n"
    + "".join(f"0{at},{name},About {name},\n" for at, name in enumerate([*FEATURES, "age"]))
    + "LOW,income,Income too low,low\nHIGH,income,Income too high,high\n"
)
CUT = {"top_k": 2, "sign": "positive"}
SPEC = {
    "data": {
        "training": "training.csv",
        "audit": "month.csv",
        "reasons": "codes.csv",
        "segments": ["young"],
    },
    "model": {"path": "model.joblib"},
    "output": 1,
    "cutoff": 0.5,
    "rows": 5,
    "runs": 2,
    "explainers": {"issued": {"method": "tree_shap"}},
    "hypotheses": {
        "letters": {"reference": {"columns": LETTER}} | CUT,
        "permitted": {"reference": ["age", "idle"], "match": "excludes"} | CUT,
    },
}


@pytest.fixture(scope="module")
def lender():
    """The model, its training rows, the month's table, and each row's features from the worst."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1500, 6)).round(3), columns=FEATURES).assign(idle=0.0)
    risk = table[FEATURES[:5]] @ [-1, 1, 1, -1, 0.8] + rng.logistic(0, 0.3, 1500)
    table.loc[table.index % 25 == 0, "income"] = np.nan
    model = LGBMClassifier(n_estimators=30, num_leaves=6, verbose=-1, n_jobs=1)
    model.fit(table[:900], (risk[:900] > 0).astype(int))
    month = table[900:].reset_index(drop=True)
    effects = model.predict(month, pred_contrib=True)[:, :-1]
    order = (-effects).argsort(axis=1)
    worst = np.where(
        np.take_along_axis(effects, order, 1) > 0, np.char.add("0", order.astype(str)), None
    )
    month[LETTER] = np.where(model.predict(month)[:, None] == 1, worst[:, :2], None)
    age = 45 + 10 * (0.9 * month["tenure"] + 0.19**0.5 * rng.normal(size=600))
    return model, table[:900], month.assign(id=month.index, age=age, young=age < 40), worst, order


def audited(project, lender, month, codes=CODES, **changes):
    joblib.dump(lender[0], project.folder / "model.joblib")
    project.save(lender[1], "training.csv")
    project.save(month, "month.csv")
    (project.folder / "codes.csv").write_text(codes)
    return project.audit(**SPEC | changes)


def listed(project):
    return project.sql("select row_id::int, fault from wrong_reasons order by all")


def test_clean_letters_pass_in_any_spelling_and_a_proxy_is_named(project, lender):
    month = lender[2].copy()
    words = {f"0{at}": f" ABOUT {name}" for at, name in enumerate(FEATURES)}
    month["reason_2"] = month["reason_2"].map(words)
    audit = audited(project, lender, month)
    assert (audit["verdict"], listed(project)) == ("pass", [])
    assert (audit["answers"]["issued"], audit["answers"]["permitted"]) == ("yes", "yes")
    assert f"All {month['reason_1'].count()} letters" in finding(audit, "issued_reasons")["message"]
    assert "nobody's real reason" in finding(audit, "prohibited_reasons")["message"]
    proxy = finding(audit, "proxy")
    assert (proxy["status"], proxy["gate"], proxy["message"].count("alone")) == ("warn", False, 1)
    assert proxy["message"].startswith('"tenure"')
    query = (
        "select rate from reason_rates where differs and reason = 'tenure' and value ilike 'true'"
    )
    assert project.sql(query) == [
        (pytest.approx((lender[3][month["young"], :2] == "03").any(axis=1).mean()),)
    ]
    assert "Who gets which reason?" in Path(audit["report"]).read_text()


def test_exactly_the_planted_faults_are_listed(project, lender):
    _, _, month, worst, order = lender
    month, free = month.copy(), list(month.index[month["reason_2"].notna() & pd.notna(worst[:, 2])])

    def take(count, meets=True):
        chosen = [row for row in free if np.broadcast_to(meets, 600)[row]][:count]
        free[:] = [row for row in free if row not in chosen]
        assert len(chosen) == count
        return chosen

    planted = {
        "value_missing": take(1, month["income"].isna()),
        "wrong_direction": take(3, (month["income"] < -1) & (month["reason_1"] == "00")),
        **{
            fault: take(3)
            for fault in (
                "prohibited",
                "blank",
                "unknown",
                "not_adverse",
                "main_reason_missing",
                "differs",
            )
        },
    }
    for fault, column, cells in [
        ("value_missing", "reason_2", "LOW"),
        ("wrong_direction", "reason_1", "Income too high"),
        ("prohibited", "reason_2", "06"),
        ("blank", LETTER, None),
        ("unknown", "reason_2", "R99"),
        ("not_adverse", "reason_2", [FEATURES[at] for at in order[planted["not_adverse"], -1]]),
        ("main_reason_missing", "reason_1", worst[planted["main_reason_missing"], 2]),
        ("differs", "reason_2", worst[planted["differs"], 2]),
    ]:
        month.loc[planted[fault], column] = cells
    audit = audited(project, lender, month)
    found, expected = (
        set(listed(project)),
        {(row, f) for f, rows in planted.items() for row in rows},
    )
    assert found >= expected
    assert {row for row, _ in found} == {row for row, _ in expected}
    assert {fault for _, fault in found - expected} <= {"not_adverse"}
    assert audit["findings"][0]["code"] == "prohibited_reasons"
    query = "select question, people from answers where answer = 'no' order by all"
    assert project.sql(query) == [("issued", 22), ("permitted", 3)]
    row = planted["differs"][0]
    [(told, should)] = project.sql(
        "select told, should_be_told from wrong_reasons where row_id = ?", str(row)
    )
    assert (told, len(should)) == (month.loc[row, LETTER].tolist(), 2)
    assert "Who must be written to again?" in Path(audit["report"]).read_text()


@pytest.mark.usefixtures("blank_reports")
@pytest.mark.parametrize("cause", ["one row off", "another background", "`sign: absolute`"])
def test_letters_from_another_set_up_are_not_listed(project, lender, cause):
    month, changes = lender[2].dropna(subset="reason_1").copy(), {}
    if cause == "one row off":
        month[LETTER] = np.roll(month[LETTER].to_numpy(), 1, axis=0)
    elif cause == "another background":
        other = {
            "method": "tree_shap",
            "background": 30,
            "background_where": "debt < -0.5 and late > 0",
        }
        changes = {"explainers": {"issued": other}}
    else:
        effects = lender[0].predict(month[FEATURES], pred_contrib=True)[:, :-1]
        month[LETTER] = np.array(FEATURES)[(-abs(effects)).argsort(axis=1)[:, :2]]
    found = finding(audited(project, lender, month, **changes), "issued_reasons")
    assert (found["status"], found["people"], listed(project)) == ("fail", None, [])
    assert cause in found["next_step"]


@pytest.mark.usefixtures("blank_reports")
def test_a_sampled_explainer_judges_its_sample_and_every_letter_is_still_read(project, lender):
    month = lender[2].dropna(subset="reason_1").copy()
    month.loc[month.index[-1], "reason_1"] = "age"
    lime = {"issued": {"method": "lime", "samples": 100}}
    audit = audited(
        project, lender, month, CODES.replace("01,debt,About debt,\n", ""), explainers=lime
    )
    assert (month.index[-1], "prohibited") in listed(project)
    assert "judged on the sample" in finding(audit, "issued_reasons")["message"]
    assert '"debt" for' in finding(audit, "uncoded_reason")["message"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (
            "01,late,Another wording,high",
            'line 11 contradicts line 3: it gives "01" another wording',
        ),
        ("X,income,,low", "line 11 contradicts line 9"),
        ("X,incme,,", 'Did you mean "income"'),
        ("X,debt,,small", "Write low, high or missing"),
    ],
)
def test_a_sheet_that_contradicts_itself_is_refused_with_its_line(project, lender, line, words):
    with pytest.raises(AssertionError, match=words):
        audited(project, lender, lender[2], f"{CODES}{line}\n")


def test_independent_columns_seldom_show_a_proxy_or_a_difference():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(100):
        rates = compare_rates(rng.integers(4, size=250), rng.random((250, 6)) < 0.4)
        large = np.abs(rates.rate - rates.rest_rate).ravel() >= LEAST_DIFFERENCE
        columns = (pd.Series(rng.normal(size=100)) for _ in range(2))
        alarms += (
            large & (holm(rates.p_value.ravel()) < SIGNIFICANCE)
        ).any() or how_well_it_reveals(*columns)[0] >= 0.25
    assert alarms <= 5


def test_a_reasoner_and_the_command_give_the_code_that_is_true(project, lender):
    model, training, month, *_ = lender
    sheet = pd.read_csv(io.StringIO(CODES), dtype=str)
    give = woe_lib.reasoner(model, training, "tree_shap", output=1, reasons=sheet, **CUT)
    given = give(month)
    income = given["reason_1"].isin(["income"]).to_numpy(bool)
    median = training["income"][model.predict(training) == 0].median()
    expected = np.select([month["income"].isna(), month["income"] <= median], ["00", "LOW"], "HIGH")
    assert given["code_1"][income].tolist() == expected[income].tolist()
    assert set(given["wording_1"][given["reason_1"] == "debt"]) == {"About debt"}
    assert give(month[FEATURES].iloc[0].to_dict()).iloc[0].equals(given.iloc[0])
    audited(project, lender, month)
    assert project.woe("reasons", "audit.yaml", "--out", "given.parquet", "--workers", 1).code == 0
    written = pd.read_parquet(project.folder / "given.parquet")
    assert written["code_2"].fillna("").tolist() == given["code_2"].fillna("").tolist()


@pytest.mark.usefixtures("blank_reports")
def test_fillers_are_blank_short_letters_are_listed_and_unread_ones_prove_nothing(project, lender):
    month = lender[2].copy()
    short = month.index[month["reason_2"].notna()][:70]
    month.loc[short, "reason_2"] = None
    month.loc[month["reason_1"].last_valid_index(), "reason_1"] = "Age; late"
    month["reason_1"] = month["reason_1"].replace("01", "01: About debt")
    sheet = CODES.replace("00,income,About income,\n", "").replace("LOW,", "00,") + "X,Sex,,\n"
    audit = audited(project, lender, month.fillna({"reason_1": "NULL", "reason_2": "N/A"}), sheet)
    assert {row for row, fault in listed(project) if fault == "differs"} >= set(
        short[month.loc[short, "reason_1"] != "00"]
    )
    assert [fault for _, fault in listed(project)].count("unknown") == 1
    assert audit["answers"]["permitted"] == "unsure"
    screen = " ".join(project.woe("audit", "audit.yaml", *LOCAL).out.split())
    assert "Some letters could not be read" in screen


def test_a_reason_with_no_true_code_is_a_warning(lender):
    model, training, month, worst, _ = lender
    sheet = pd.read_csv(io.StringIO(CODES), dtype=str).query("code not in ('00', 'LOW')")
    median = training["income"][model.predict(training) == 0].median()
    untrue = ((worst[:, :2] == "00").any(axis=1) & ~(month["income"] >= median)).sum()
    with pytest.warns(RuntimeWarning, match=f'"income" for {untrue} of 600 rows'):
        woe_lib.reasoner(model, training, "tree_shap", output=1, reasons=sheet, **CUT)(month)


def test_codes_need_a_sign(project, lender):
    sheet = pd.read_csv(io.StringIO(CODES), dtype=str)
    with pytest.raises(woe_lib.InputError, match="in a person's favour"):
        woe_lib.reasoner(*lender[:2], "tree_shap", output=1, reasons=sheet)
    spec = project.spec(**SPEC | {"hypotheses": {"repeat": {"top_k": 2}}})
    ran = project.woe("reasons", spec, "--out", "given.csv")
    assert (ran.code, "in a person's favour" in ran.err) == (2, True)


@pytest.mark.usefixtures("blank_reports")
def test_no_letter_can_put_right_a_prohibited_reason_that_the_model_uses(project, lender):
    barred = {"permitted": {"reference": ["debt"], "match": "excludes"} | CUT}
    audit = audited(project, lender, lender[2], hypotheses=SPEC["hypotheses"] | barred)
    assert "must take that input out" in audit["findings"][0]["next_step"]
    assert project.sql("select distinct should_be_told from wrong_reasons") == [(None,)]


@pytest.mark.usefixtures("blank_reports")
def test_an_exception_for_one_kind_of_faulty_letter_covers_no_other(project, lender):
    month = lender[2].copy()
    low = month.index[(month["income"] < -1) & (month["reason_1"] == "00")]

    def gate(rows, columns, cell):
        changed = month.copy()
        changed.loc[rows, columns] = cell
        audit = audited(project, lender, changed)
        return audit["audit_id"], project.woe("audit", "audit.yaml", *LOCAL, "--gate")

    signed, ran = gate(low[:2], "reason_1", "HIGH")
    assert "Letters say something untrue about a person's figures." in ran.out
    exception = ("--decision=exception", "--finding=issued_reasons", "--until=2999-01-01")
    assert project.woe("sign", signed, "--by=Model risk", "--note=Known.", *exception).code == 0
    assert gate(low[2:4], "reason_1", "HIGH")[1].code == 0
    assert gate(low[:2], LETTER, None)[1].code == 3


def test_assess_reads_the_letters_whatever_else_it_is_asked(lender):
    model, training, month, *_ = lender
    month, sheet = month.copy(), pd.read_csv(io.StringIO(CODES), dtype=str)
    month.loc[row := month["reason_1"].first_valid_index(), "reason_1"] = "06"
    asked = {"output": 1, "cutoff": 0.5, "rows": 5, "runs": 2, "data": {"reasons": sheet}}
    own = {"own": {"reference": ["age"], "match": "excludes"} | CUT}
    for more in ({"hypotheses": own}, {"prohibited": ["age"], "explainers": SPEC["explainers"]}):
        result = woe_lib.assess(model, training, month, **asked, **more)
        assert result.answers["permitted"] == "no"
        assert result.sql("wrong_letters")["row_id"].tolist() == [str(row)]
