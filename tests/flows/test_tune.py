from ruamel.yaml import YAML

from support.project import finding, loans

LINEAR = "def predict(frame):\n    return frame['income'] * {} + frame['debt'] * {}\n"


def tune(project, weights, explainer, **changes):
    """Every audited row is in the top bin of each feature, so the weights set the order."""
    (project.folder / "scoring.py").write_text(LINEAR.format(*weights))
    project.save(loans(4).assign(income=75.0, debt=33.0), "top.csv")
    settings = {
        "model": {"python": "scoring:predict"},
        "data": {"audit": "top.csv"},
        "explainers": {"mine": explainer},
        "hypotheses": {"stability": {"top_k": 1}},
    } | changes
    ran = project.woe("tune", project.spec(**settings), "--workers", 1)
    assert ran.code == 0, ran.err
    return ran, settings


def advised(ran):
    lines = ran.out.splitlines()
    start = lines.index("  explainers:")
    return YAML(typ="safe").load("\n".join(lines[start : start + 2]))["explainers"]


def test_the_advised_budget_passes_where_the_specs_does_not(project):
    ran, settings = tune(project, (1, 1.75), {"method": "lime", "samples": 100})
    assert "samples 100: short" in ran.err
    assert "on fresh seeds: passes" in ran.err
    assert project.sql("from audits") == []
    assert advised(ran)["mine"]["samples"] > 100
    audit = project.audit(**settings | {"explainers": advised(ran)})
    assert finding(audit, "stability")["status"] == "pass"


def test_a_generous_budget_is_lowered(project):
    ran, _ = tune(project, (1, 0.1), {"method": "lime", "samples": 1600})
    assert advised(ran) == {"mine": {"method": "lime", "samples": 200}}


def test_a_tie_that_no_budget_breaks_is_named(project):
    data = loans()
    project.save(data.assign(debt=data["income"].sample(frac=1, random_state=0).to_numpy()))
    (project.folder / "scoring.py").write_text(LINEAR.format(1, 1))
    project.save(loans(4).assign(income=75.0, debt=75.0), "top.csv")
    spec = project.spec(
        model={"python": "scoring:predict"},
        data={"audit": "top.csv"},
        explainers={"mine": {"method": "lime", "samples": 100}},
        hypotheses={"stability": {"top_k": 1}},
    )
    out = project.woe("tune", spec, "--workers", 1).out
    assert "No budget passes. The largest tried was samples 1,600." in out
    assert 'most often tied are "income", "debt"' in out


def test_a_resampled_background_is_enlarged(project):
    resampled = {"method": "kernel_shap", "background": 1, "resample_background": True}
    ran, _ = tune(project, (1, 1.3), resampled)
    assert advised(ran)["mine"]["background"] > 1


def test_an_exact_explainer_has_nothing_to_tune(project):
    ran, _ = tune(project, (1, 0.1), {"method": "kernel_shap"})
    assert "no budget to tune" in ran.out
