from itertools import combinations

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from support.project import finding, loans

NUMBERS = ["income", "debt", "age", "noise"]
WRONG = """
def explain(rows, seed):
    return (rows * 0).assign(noise=2.0, age=1.0)
"""


def linear(project, formula, name="model.joblib"):
    table = loans()
    model = LinearRegression().fit(table[NUMBERS], table.eval(formula))
    joblib.dump(model, project.folder / name)
    return table.set_index("id")[NUMBERS], model.coef_


def test_effects_are_those_of_the_closed_form_and_opposed_reasons_raise_no_alarm(project):
    table, weights = linear(project, "0.3 * income - 0.6 * debt + age / 20")
    audit = project.audit(
        model={"path": "model.joblib"},
        rows=40,
        runs=2,
        explainers={"exact": {"method": "linear_shap", "background": 20}},
    )
    assert finding(audit, "reasons_matter")["status"] == "pass"
    [(background,)] = project.sql("select background_rows[1] from stored.explainers")
    parts = (table - table.iloc[background].mean()) * weights
    query = """
        select row_id, mean_set, effect, random_effect, best_effect
        from deletion join evidence using (row_id)
    """
    lines = project.sql(query)
    assert len(lines) == 40
    for row, reasons, *effects in lines:
        every = [abs(parts.loc[row, list(pair)].sum()) for pair in combinations(NUMBERS, 2)]
        own = abs(parts.loc[row, reasons].sum())
        assert effects == pytest.approx([own, np.mean(every), max(every)])
    assert sum(effect < random for _, _, effect, random, _ in lines) > 4


def test_reasons_that_move_nothing_warn_and_slopes_are_not_tested(project):
    linear(project, "0.3 * income - 0.6 * debt")
    (project.folder / "wrong_reasons.py").write_text(WRONG)
    explainers = {
        "own": {"method": "python", "function": "wrong_reasons:explain", "takes": "frame"},
        "slopes": {"method": "lime", "samples": 50, "discretizer": "none"},
    }
    audit = project.audit(model={"path": "model.joblib"}, rows=150, runs=2, explainers=explainers)
    warning = finding(audit, "reasons_matter", "own")
    assert (warning["status"], warning["gate"]) == ("warn", True)
    assert "a seeded sample of 150: 100%" in warning["message"]
    assert finding(audit, "reasons_matter", "slopes")["status"] == "skipped"


def test_a_challenger_shows_whose_reasons_would_change_and_drifts_only_with_its_own_model(project):
    table, old = linear(project, "0.3 * income - 0.6 * debt")
    _, new = linear(project, "0.3 * income - 0.6 * debt + age / 8", "next.joblib")
    exact = {"method": "linear_shap"}
    spec = {
        "model": {"path": "model.joblib"},
        "data": {"segments": ["region"]},
        "rows": 100,
        "runs": 1,
        "explainers": {"issued": exact, "next": exact | {"model": {"path": "next.joblib"}}},
        "hypotheses": {"same": {"reference": {"explainer": "issued"}, "top_k": 1}},
    }
    project.audit(**spec)
    was, now = (((table - table.mean()) * weights).abs().idxmax(axis=1) for weights in (old, new))
    lines = project.sql("select row_id, dropped, added, segments, changed from reason_changes")
    assert len(lines) == 100 and 0 < sum(line[-1] for line in lines) < 100
    regions = loans().set_index("id")["region"]
    for row, dropped, added, segments, changed in lines:
        assert changed == (was[row] != now[row])
        assert (dropped, added) == ([was[row]] * changed, [now[row]] * changed)
        assert segments == {"region": regions[row]}

    linear(project, "age", "next.joblib")
    audit = project.audit(**spec)
    assert "are the same" in finding(audit, "drift", "issued")["message"]
    assert "the model moved" in finding(audit, "drift", "next")["message"]
