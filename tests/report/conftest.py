"""Audits that the tests of the page, the terminal and the artifacts share."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from support.project import Project, loans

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

    def sql(self, query, *parameters):
        """The first placeholder is the latest audit's id."""
        return self.project.sql(query, self.ids[-1], *parameters)


@pytest.fixture(scope="session")
def weekly(tmp_path_factory):
    """Three weeks of one model. In the last, the feed of `income` is stuck."""
    project, ids = Project(tmp_path_factory.mktemp("weekly")), []
    for week in (1, 2, 3):
        rows = loans(260, seed=week)
        project.save(rows.assign(income=50.0) if week == 3 else rows, "week.csv")
        audit = project.audit(
            data={"audit": "week.csv", "segments": ["region"]},
            rows="all",
            explainers={"lime": {"method": "lime", "samples": 60}, "tree": {"method": "tree_shap"}},
            hypotheses={
                "stability": {"reference": "mean", "top_k": 2},
                "no_age": {"reference": ["age"], "match": "excludes", "top_k": 2},
            },
        )
        ids.append(audit["audit_id"])
    return Audited(project, ids)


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
