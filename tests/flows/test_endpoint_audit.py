"""Whole audits of a model behind a URL, on loopback."""

import inspect
import json
import logging
import re

import numpy as np
import pytest

from support.endpoints import scoring
from support.http import Reply, serving
from support.project import LOCAL

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("blank_reports")]

TOKEN = "s3cret-t0ken"
EXPLAINERS = {
    "first": {"method": "lime", "samples": 150},
    "second": {"method": "lime", "samples": 350},
}


def repayment(frame, weight=0.1):
    margin = weight * (frame.income - 50) - 0.2 * (frame.debt - 20) + frame.age / 100
    margin += (frame.region == "north") + 0.1 * frame.noise
    return np.column_stack([1 / (1 + np.exp(margin)), 1 / (1 + np.exp(-margin))])


def sizes(requests):
    return [len(request.json["dataframe_split"]["data"]) for request in requests]


@pytest.fixture
def production(monkeypatch):
    """Serves `repayment`. Once `then` is set, it answers from halfway through `second`."""
    monkeypatch.setenv("TOKEN", TOKEN)

    def answer(request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return Reply(status=401)
        server.neighbourhoods += sizes([request]) == [349]
        changed = server.then and server.neighbourhoods > 10
        return (server.then if changed else scoring(repayment))(request)

    with serving(answer) as server:
        server.then, server.neighbourhoods = None, 0
        model = {"url": f"{server.url}/invocations", "token_env": "TOKEN"}
        server.keys = {"model": model, "explainers": EXPLAINERS}
        yield server


def assert_as_local(project, audit, explainers=EXPLAINERS):
    (project.folder / "lender.py").write_text(f"import numpy as np\n{inspect.getsource(repayment)}")
    local = project.audit(name="local", model={"python": "lender:repayment"}, explainers=explainers)
    query = (
        "select value from attributions where audit_id = ? order by explainer, row_id, run, feature"
    )
    ours, theirs = (project.sql(query, done["audit_id"]) for done in (audit, local))
    assert np.abs(theirs).max() > 0.1
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)


def test_an_audit_says_how_many_rows_it_will_send_and_gives_the_local_values(project, production):
    explainers = {"lime": EXPLAINERS["second"], "shap": {"method": "kernel_shap", "background": 10}}
    spec = project.spec(**production.keys | {"explainers": explainers})
    ran = project.woe("audit", spec, *LOCAL, "--json")
    assert ran.code == 0, ran.err
    forecast = int(re.search(r"([\d,]+) rows (?:will be sent )?to", ran.err)[1].replace(",", ""))
    assert forecast / 2 < sum(sizes(production.requests)) < forecast * 1.5
    assert_as_local(project, json.loads(ran.out), explainers)


def test_a_rerun_resumes_after_an_outage_and_the_token_is_nowhere(project, production, caplog):
    caplog.set_level(logging.DEBUG)
    production.then = lambda _: Reply({"error": f"no {TOKEN}"}, 503, {"Retry-After": "7200"})
    ran = project.woe("audit", project.spec(**production.keys), *LOCAL)
    assert ran.code == 1
    assert f"The endpoint {production.url}/invocations answered with status 503" in ran.err
    assert "resume" in ran.err
    assert production.neighbourhoods == 11, "The task was retried."

    production.then = None
    production.requests.clear()
    production.keys["model"] |= {"requests_per_second": 1000}
    resumed = project.audit(**production.keys)
    assert sizes(production.requests).count(149) <= 3, "Only the engine's check is repeated."
    assert_as_local(project, resumed)
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []
    assert TOKEN not in ran.out + ran.err + caplog.text + str(project.sql("from audits"))


def test_a_swap_fails_the_audit_and_leaves_nothing_for_after_the_rollback(project, production):
    production.then = scoring(lambda frame: repayment(frame, weight=0.11))
    ran = project.woe("audit", project.spec(**production.keys), *LOCAL)
    assert ran.code == 2
    assert "swapped during the audit" in ran.err
    production.then = None
    assert_as_local(project, project.audit(**production.keys))


def test_a_swap_between_audits_reuses_nothing(project, production):
    production.keys["model"] |= {"version": "forgotten"}
    project.audit(**production.keys)
    production.then = scoring(lambda frame: repayment(frame, weight=0.11))
    production.requests.clear()
    project.audit(**production.keys)
    assert sizes(production.requests).count(149) >= 20


def test_a_redirect_in_mid_audit_takes_nothing_to_another_server(project, production):
    with serving(scoring(repayment)) as other:
        production.then = lambda _: Reply(status=307, headers={"Location": other.url})
        ran = project.woe("audit", project.spec(**production.keys), *LOCAL)
    assert (ran.code, other.requests) == (2, [])
    assert f"redirects to {other.url}" in ran.err


def test_a_swap_is_caught_while_features_are_ranked(project, production, monkeypatch):
    from woe_lib.audit import measure as measuring

    def swapped_first(*arguments, rank=measuring._with_importances):
        production.then = scoring(lambda frame: repayment(frame, weight=0.11))
        production.neighbourhoods = 11
        return rank(*arguments)

    monkeypatch.setattr(measuring, "_with_importances", swapped_first)
    hypotheses = {"global": {"reference": "model", "top_k": 2}}
    ran = project.woe("audit", project.spec(**production.keys, hypotheses=hypotheses), *LOCAL)
    assert "swapped during the audit" in ran.err
    assert 149 not in sizes(production.requests)
