import pytest

from support.project import LOCAL, Project, loans

pytestmark = pytest.mark.usefixtures("blank_reports")

NAN_MODEL = "def predict(frame):\n    return frame['income'].where(frame['debt'] < 25)\n"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("refusals"))
    project.save(loans().assign(id="7"), "twice.csv")
    project.save(loans().drop(columns="debt"), "narrow.csv")
    project.save(loans().assign(debt="much"), "words.csv")
    project.save(loans().head(0), "empty.csv")
    (project.folder / "scoring.py").write_text(NAN_MODEL)
    return project, project.audit()


def stated(**options):
    return {"hypotheses": {"h": options}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"row": 5}, ['unknown key "row"', 'Did you mean "rows"?']),
        (stated(reference=["incom"]), ["hypotheses.h.reference", 'Did you mean "income"?']),
        (stated(top_k=9), ["hypotheses.h.top_k", "5"]),
        (stated(tau=1.2), ["hypotheses.h.tau", "less than 1"]),
        (stated(top_k=2, sign="positive"), ["sign", "output"]),
        (stated(reference={"explainer": "lim"}), ['Did you mean "lime"?']),
        ({"data": {"training": "gone.csv"}}, ["data.training", "gone.csv"]),
        ({"data": {"training": "twice.csv"}}, ["twice.csv", '"7"']),
        ({"data": {"audit": "narrow.csv"}}, ["narrow.csv", '"debt"']),
        ({"data": {"audit": "words.csv"}}, ["words.csv", '"debt"', "much"]),
        ({"data": {"audit": "empty.csv"}}, ["empty.csv"]),
        ({"model": {"path": "gone.joblib"}}, ["model.path", "gone.joblib"]),
        ({"model": {"python": "scoring:predict"}}, ["NaN"]),
        (
            {"model": {"train": "linear"}, "explainers": {"t": {"method": "tree_shap"}}},
            ["kernel_shap"],
        ),
        ({"output": "Maybe"}, ["output", "Maybe", "Yes"]),
        ({"runs": 10_001}, ["runs", "10000"]),
        ({"baseline": "yesterday"}, ["baseline", "yesterday"]),
        ({"schedule": "weekly"}, ["schedule", "cron"]),
    ],
)
def test_bad_input_gets_one_message_and_leaves_earlier_audits_alone(audited, changes, words):
    project, first = audited
    ran = project.woe("audit", project.spec(**changes), *LOCAL)
    message = ran.err.splitlines()[-1]
    assert (ran.code, ran.out) == (2, "")
    assert message.startswith("woe: audit.yaml: ")
    assert [word for word in words if word not in message] == []
    assert project.sql("select audit_id, count(*) from attributions group by all") == [
        (first["audit_id"], 600)
    ]
    assert project.sql("from audits where status = 'running'") == []
