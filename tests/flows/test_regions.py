import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from support.project import finding, loans
from woe_lib.analyses.regions.rules import CodedColumn, rule_of, segment_condition
from woe_lib.data.columns.segments import segment_labels
from woe_lib.data.conditions import rows_meeting
from woe_lib.data.text import as_text
from woe_lib.stats.regions import GAP, Contrast, adjusted_p_values, candidate_regions

EXPLAINER = """
import numpy as np, pandas as pd

def explain(rows, seed):
    weak = {weak}
    values = pd.DataFrame(0.1, index=rows.index, columns=rows.columns)
    return values.assign(income=3.0, debt=np.where(weak, 0.2, 2.0), noise=1.0)
"""


def planted(project, weak, **changes):
    """Audit an explainer whose second reason is wrong where `weak` holds."""
    module = f"planted_{abs(hash(weak))}"
    (project.folder / f"{module}.py").write_text(EXPLAINER.format(weak=weak))
    own = {"method": "python", "function": f"{module}:explain", "takes": "frame"}
    stated = {
        "rows": "all",
        "runs": 1,
        "explainers": {"own": own},
        "hypotheses": {"h": {"reference": ["income", "debt"], "min_agreement": 1}},
    }
    data = {"audit": "week.csv"} | changes.pop("data", {})
    return project.audit(**stated | changes, data=data)


def test_a_planted_region_is_said_in_a_sentence_and_can_be_pasted(project):
    project.save(table := loans(600, seed=1), "week.csv")
    weak = '(rows["age"] < 50) & (rows["region"] == "west")'
    audit = planted(project, weak, data={"segments": ["region"]})
    query = "select rule, sentence, row_count, short_share, p_value from regions where segment"
    [(rule, sentence, rows, share, _)] = project.sql(f"{query} is null")
    assert (rule, share) == ("region = 'west' and age < 50", 1)
    assert sentence == (
        'Reasons fail for 100% of rows with region "west" and age under 50, against 0% of the rest.'
    )
    inside, west = table.eval("age < 50 and region == 'west'"), table["region"] == "west"
    assert 0.3 < rows / inside.sum() < 0.7

    [(rule, _, rows, share, p_value)] = project.sql(f"{query} = 'region'")
    assert (rule, rows, share) == ("region = 'west'", west.sum(), inside[west].mean())
    exact = fisher_exact(pd.crosstab(west, inside), alternative="greater").pvalue
    assert p_value == pytest.approx(3 * exact, abs=0)

    found = [each for each in audit["findings"] if each["code"] == "weak_region"]
    assert [(each["status"], each["gate"]) for each in found] == [("warn", False)] * 2
    where = json.loads(re.search("`where: (.*)`", found[0]["next_step"])[1])
    alone = planted(project, weak, name="alone", data={"where": where})
    query = "select row_id from audited_rows where audit_id = ? order by all"
    assert [id for (id,) in project.sql(query, alone["audit_id"])] == list(table["id"][inside])

    few = planted(project, weak, rows=60)
    assert "takes 100 rows" in finding(few, "weak_region")["message"]


def test_a_rule_on_the_prediction_means_what_a_condition_means_by_it(project):
    project.save(loans(600, seed=1), "week.csv")
    weak = '0.3 * (rows["income"] - 50) - 0.4 * (rows["debt"] - 20) + rows["age"] / 50 < 0'
    stated = {"model": {"train": "linear"}, "output": "No"}
    planted(project, weak, **stated)
    rule, share = project.sql("select rule, short_share from regions order by p_value")[0]
    assert rule.startswith("prediction >= 0.")
    alone = planted(project, weak, **stated, name="alone", data={"where": rule})
    query = "select contradicted / row_count from verdicts where audit_id = ?"
    assert project.sql(query, alone["audit_id"]) == [(pytest.approx(share, abs=0.05),)]


def awkward(rows=300):
    rng = np.random.default_rng(0)

    def some(*values):
        return [values[at] for at in rng.integers(len(values), size=rows)]

    return pd.DataFrame(
        {
            'net "pay": #1': np.where(rng.random(rows) < 0.2, np.nan, rng.lognormal(10, 2, rows)),
            "order": some(-np.inf, -1.5, 2, np.inf, np.nan),
            "single": np.float32(some(0.1, 0.7, 0.70001, 0.3, 16.9)),
            "tiny": rng.normal(size=rows) * 1e-12,
            "huge": rng.normal(size=rows) * 1e25,
            "count": pd.array(some(0, 0, 0, 1, 7, None), "Int64"),
            "flag": pd.array(some(True, False, None), "boolean"),
            "mostly": np.r_[np.arange(30), [np.nan] * 9, np.zeros(rows - 39)],
            "bit": some(0.0, 1.0, np.nan),
            "städte": pd.array(some("l'Aquila", "a, b", "1", None), "str"),
            "code": pd.Categorical(rng.integers(60, size=rows)),
            "day": pd.to_datetime(some("2024-01-01", "2024-02-01", None)),
        }
    )


@pytest.mark.parametrize("name", awkward())
def test_a_rule_picks_exactly_the_rows_of_its_region(name):
    table = awkward()
    column = CodedColumn.of(name, table[name], categorical=False)
    codes, used = np.arange(GAP + 1), np.unique(column.codes)
    middle = used[len(used) // 2]
    for side in (codes < middle, codes <= used[0], codes == middle, codes == GAP):
        for allowed in (side, ~side) if side[0] or side[GAP] else (side, side | (codes == GAP)):
            if (inside := allowed[column.codes]).any():
                rule = rule_of([column.condition(allowed)])
                chosen = rows_meeting(rule, "where", table[[name]], {}, None)
                assert chosen.tolist() == np.flatnonzero(inside).tolist(), rule


@pytest.mark.parametrize("name", [name for name in awkward() if name != "code"])
def test_a_segments_rule_picks_exactly_its_rows(name):
    table = awkward()
    labels = segment_labels(table[name])
    codes = pd.factorize(labels, use_na_sentinel=False)[0]
    for inside in (codes == code for code in np.unique(codes)):
        rule = rule_of([segment_condition(name, labels, as_text(table[name]), inside)])
        chosen = rows_meeting(rule, "where", table[[name]], {}, None)
        assert chosen.tolist() == np.flatnonzero(inside).tolist(), rule


def test_noise_is_seldom_confirmed():
    rng, ordered = np.random.default_rng(0), np.arange(8) < 5
    reports = 0
    for seed in range(200):
        found = candidate_regions(
            rng.integers(GAP, size=(200, 8)), ordered, rng.random(200) < 0.3, seed
        )
        reports += bool(adjusted_p_values([contrast for _, contrast in found]))
    assert reports <= 10


def test_a_significant_trifle_is_not_a_region():
    assert list(
        adjusted_p_values([Contrast(10**6, 41_000, 10**6, 40_000), Contrast(50, 30, 50, 5)])
    ) == [1]
