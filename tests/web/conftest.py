"""One store for all the app's tests. Its names could all pass for markup, paths or formulas."""

import shutil
from types import SimpleNamespace

import joblib
import pytest
from sklearn.ensemble import RandomForestClassifier

from support.project import Project, loans
from support.web import Client

NAME = "</title><script>alert(1)</script>"
DEBT = "=debt<iframe>"
ODD_IDS = [
    *("a/b", "../../sign", ".", "..", "/", "50%", "%2F", "a?b#c&d", "a\\b", "two\nlines"),
    *("\"'><img src=x onerror=alert(2)>", "=1+1", "年 齢", "{{ 7 * 7 }}"),
]


@pytest.fixture(scope="session")
def audited(tmp_path_factory):
    """`sampled` has 6 of the table's 60 rows. `whole` came later, has all, and asks less."""
    project = Project(tmp_path_factory.mktemp("web"))
    training = loans().rename(columns={"debt": DEBT}).drop(columns="region")
    features = training.drop(columns=["id", "repaid"])
    model = RandomForestClassifier(5, max_depth=4, random_state=0).fit(features, training["repaid"])
    joblib.dump(model, project.folder / "model.joblib")
    table = loans(60, seed=1).rename(columns={"debt": DEBT}).assign(first="income", second="age")
    table.loc[: len(ODD_IDS) - 1, "id"] = ODD_IDS
    table.loc[20, "noise"] = None
    project.save(training)
    project.save(table, "week.csv")

    def audit(rows, tolerance, **more):
        return project.audit(
            name=NAME,
            owner="<embed>",
            data={"audit": "week.csv", "segments": ["region"]},
            model={"path": "model.joblib"},
            output="No",
            rows=rows,
            explainers={"<video>": {"method": "lime", "samples": 60}},
            hypotheses={
                "stability": {"reference": "mean", "top_k": 2, "tolerance": tolerance},
                "issued": {"reference": {"columns": ["first", "second"]}, "top_k": 2},
            },
            **more,
        )["audit_id"]

    return SimpleNamespace(
        project=project,
        table=table.set_index("id"),
        model=model,
        name=NAME,
        odd_ids=ODD_IDS,
        sampled=audit(6, 0.1, as_of="2025-01-31"),
        whole=audit("all", 0.25),
        client=Client(project.store),
    )


@pytest.fixture
def copied(audited, project):
    """A project with a copy of that store, to change."""
    shutil.copytree(audited.project.store, project.store)
    return project
