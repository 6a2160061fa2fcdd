"""Audits that the tests of the page, the terminal and the artifacts share."""

from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from support.project import Project, loans
from woe_lib.report.results import load_results
from woe_lib.store.layout import Store

ODD = {
    "income": "<script>alert(1)</script>",
    "debt": "$x_1$ [bold]",
    "age": "年齢 {{ 7 * 7 }}",
    "region": "\"'><img src=x onerror=alert(2)>",
    "noise": "w" * 300,
}


class Audited(NamedTuple):
    project: Project
    ids: list[str]

    def html(self, which=-1):
        return (self.project.store / "audits" / self.ids[which] / "report.html").read_text("utf-8")

    def results(self, which=-1):
        return load_results(Store.open(self.project.store), self.ids[which])

    def sql(self, query, *parameters):
        """The first placeholder is the latest audit's id."""
        return self.project.sql(query, self.ids[-1], *parameters)


@pytest.fixture(scope="session")
def weekly(tmp_path_factory):
    """Two weeks of one model. In the second, the feed of `income` is stuck."""
    project, ids = Project(tmp_path_factory.mktemp("weekly")), []
    for week in (1, 2):
        rows = loans(260, seed=week)
        project.save(rows.assign(income=50.0) if week == 2 else rows, "week.csv")
        audit = project.audit(
            data={"audit": "week.csv", "segments": ["region"]},
            rows="all",
            explainers={"lime": {"method": "lime", "samples": 60}, "tree": {"method": "tree_shap"}},
            hypotheses={
                "stability": {"reference": "mean", "top_k": 2, "tolerance": 0.5},
                "no_age": {"reference": ["age"], "match": "excludes", "top_k": 2},
            },
        )
        ids.append(audit["audit_id"])
    return Audited(project, ids)


@pytest.fixture(scope="session")
def lender(tmp_path_factory):
    """A user's own model under every kind of variation. It fails, then passes an easier spec."""
    project, rows = Project(tmp_path_factory.mktemp("lender")), loans(400)
    rows = rows.rename(columns={"debt": "outstanding_debt_to_income"})
    project.save(rows)
    numbers = rows[["income", "outstanding_debt_to_income", "age", "noise"]]
    for file, depth in (("champion.joblib", 5), ("next.joblib", 3)):
        model = DecisionTreeClassifier(max_depth=depth, random_state=0)
        joblib.dump(model.fit(numbers, rows["repaid"]), project.folder / file)

    def audit(as_of, **eased):
        tree, top = {"method": "tree_shap"}, {"top_k": 2} | eased
        return project.audit(
            as_of=as_of,
            owner="Credit risk",
            data={"drop": ["region"], "segments": ["region"]},
            model={"path": "champion.joblib"},
            output="No",
            rows=260,
            explainers={
                "issued": tree,
                "nudged": tree | {"vary": {"input": 0.05}},
                "refit": tree | {"vary": {"model": "bootstrap"}},
                "challenger": tree | {"model": {"path": "next.joblib"}},
            },
            hypotheses={
                "repeats": {"explainers": ["issued"], "top_k": 2},
                "robust": {"reference": "unvaried", "explainers": ["nudged", "refit"]} | top,
                "same_story": {
                    "reference": {"explainer": "issued"},
                    "explainers": ["issued", "challenger"],
                    "top_k": 2,
                    "gate": False,
                },
                "no_age": {"reference": ["age"], "match": "excludes", "explainers": ["issued"]}
                | top,
            },
        )["audit_id"]

    return Audited(project, [audit("2025-01-31"), audit("2025-02-28", tolerance=0.99)])


@pytest.fixture(scope="session")
def odd(tmp_path_factory):
    """A regression with a group, audited twice, in which every name could pass for markup."""
    project = Project(tmp_path_factory.mktemp("odd"))
    frame = loans().replace({"north": "</td><iframe>", "south": "\x1b[31m"})
    frame = frame.assign(id="<object>" + frame["id"], repaid=frame["income"] - 2 * frame["debt"])
    project.save(frame.rename(columns=ODD))
    spec = {
        "name": "</title><script>alert(3)</script>",
        "data": {"segments": [ODD["region"]], "groups": {"<embed>": [ODD["age"], ODD["noise"]]}},
        "explainers": {"[red]$\\frac$ 説明": {"method": "lime", "samples": 20}},
        "hypotheses": {
            "<video>|*x*": {"reference": "mean", "top_k": 3},
            "[link](http://a.test)": {"reference": [ODD["income"], ODD["region"]]},
        },
    }
    return Audited(project, [project.audit(**spec)["audit_id"] for _ in range(2)])


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """Audits an array (row, run, feature) with no model and no data."""

    def audit(values, hypotheses, explainers=("logged",), project=None):
        project = project or Project(tmp_path_factory.mktemp("logged"))
        rows, runs, features = values.shape
        frame = pd.DataFrame(values.reshape(-1, features)).add_prefix("f")
        keys = {"row_id": np.repeat(range(rows), runs), "run": np.tile(range(runs), rows)}
        frame.assign(**keys).to_parquet(project.folder / "logged.parquet")
        outcome = project.audit(
            data=dict.fromkeys(("training", "target", "id")),
            model=None,
            rows="all",
            explainers={
                name: {"method": "imported", "path": "logged.parquet"} for name in explainers
            },
            hypotheses=hypotheses,
        )
        return Audited(project, [outcome["audit_id"]])

    return audit


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report from a file, and fails if it complains, fetches or is wider than a phone."""
    page, events = browser.new_page(viewport={"width": 390, "height": 800}), []
    file = tmp_path / "report.html"
    for name in ("console", "pageerror", "dialog", "request"):
        page.on(name, lambda event: events.append(getattr(event, "url", event)))

    def open_report(html):
        file.write_text(html, "utf-8")
        events.clear()
        page.goto(file.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert events == [file.as_uri()]
        return page

    yield open_report
    page.close()
