"""Every experiment as a Prefect flow, at a small size, on generated files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import woe_lib
from woe_lib.flows.paper import datasets
from woe_lib.flows.paper.design import Setup, Sizes
from woe_lib.flows.paper.experiments import EXPERIMENTS
from woe_lib.flows.paper.flow import run_as_flows
from woe_lib.flows.paper.page import render_page
from woe_lib.flows.paper.running import run_locally
from woe_lib.flows.serving.server import prefect_api
from woe_lib.store.layout import Store

pytestmark = pytest.mark.slow

SMALL = Sizes(
    rows=4,
    runs=3,
    noises=(0, 0.65),
    widths=(0.5,),
    samples=(20, 500),
    levels=(0.5, 2),
    run_counts=(2, 3),
)
AUDITS = {"titanic": 1, "ground-truth": 2, "stability": 1, "variance": 6, "runs": 2}


def write_files(folder):
    """In this Titanic, sex and class decide everything. Heart, Mobile and Churn are missing."""
    rng = np.random.default_rng(0)
    idle = ["PassengerId", "Name", "Ticket", "Cabin", "Parch"]
    titanic = pd.DataFrame(rng.integers(0, 3, (200, 5)), columns=idle).assign(
        Sex=rng.choice(["female", "male"], 200), Pclass=rng.choice([1, 3], 200)
    )
    diabetes = pd.DataFrame(rng.normal(size=(200, 4)), columns=["Glucose", "BMI", "Age", "Insulin"])
    files = {
        "titanic": titanic.assign(Survived=(titanic.Sex == "female") & (titanic.Pclass == 1)),
        "diabetes": diabetes.assign(Outcome=diabetes @ [3, 2, 1, 1] > 0),
    }
    for name, table in files.items():
        table.to_csv(folder / f"{name}.csv", index=False)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return Store.open(tmp_path_factory.mktemp("store")).create()


@pytest.fixture(scope="module")
def setup(tmp_path_factory, store):
    data = tmp_path_factory.mktemp("data") / "public [files]"
    data.mkdir()
    write_files(data)
    return Setup(data, store.root / "paper", 1, SMALL)


@pytest.fixture(scope="module")
def finished(setup, store):
    """The results by name, and what the server then knows: flow runs by flow, and artifacts."""
    from prefect import get_client

    with prefect_api(store), get_client(sync_client=True) as client:
        results = run_as_flows(list(EXPERIMENTS.values()), setup, store, 2)
        flows = {flow.id: flow.name for flow in client.read_flows()}
        runs = {flows[run.flow_id]: run.state_name for run in client.read_flow_runs()}
        tables = {each.key: each.data for each in client.read_artifacts() if each.type == "table"}
    return {result.experiment.name: result for result in results}, runs, tables


@pytest.fixture(scope="module")
def results(finished):
    return finished[0]


def test_each_experiment_is_a_flow_run_with_a_table_of_its_claims(finished):
    _, runs, tables = finished
    assert runs == {f"paper-{name}": "Completed" for name in AUDITS}
    for name, experiment in EXPERIMENTS.items():
        assert experiment.claims[0].statement in tables[f"paper-{name}"]


def test_each_case_is_an_audit_in_the_store(results, store):
    assert {name: len(result.audited) for name, result in results.items()} == AUDITS
    ids = {audit.audit_id for result in results.values() for audit in result.audited}
    with woe_lib.connect(store.root) as connection:
        query = "select audit_id from audits where name like 'paper/%' and status = 'completed'"
        assert ids <= set(connection.sql(query).df().audit_id)


def test_planted_reasons_are_found(results):
    titanic = results["titanic"].evidence
    assert titanic.groupby("explainer").agreement.agg(list).to_dict() == {
        "LIME": [1] * 4,
        "SHAP": [1] * 4,
    }


def test_results_carry_the_labels_of_their_sweep(results):
    def swept(name, *columns):
        return set(
            results[name].evidence.dropna(subset=columns).groupby([*columns, "split"]).groups
        )

    assert swept("ground-truth", "level", "width") == {(0, 1, 0), (0.65, 0.5, 0), (0.65, 1, 0)}
    assert swept("variance", "subject", "samples") == {
        (model, samples, 0) for model in ("Forest", "MLP", "Tree", "SVM") for samples in (20, 500)
    }
    assert swept("runs", "level") == {(2, 0), (3, 0)}
    assert swept("stability", "subject") == {("Diabetes", 0)}


def test_a_rerun_without_prefect_computes_nothing_and_agrees(results, setup, store):
    for again in run_locally(list(EXPERIMENTS.values()), setup, store, 1):
        assert [audit.computed for audit in again.audited] == [0] * len(again.audited)
        pd.testing.assert_frame_equal(again.evidence, results[again.experiment.name].evidence)


def test_another_split_has_other_results_and_keeps_the_first(results, setup, store):
    synthetic_only = replace(setup, data=None, splits=2)
    (result,) = run_locally([EXPERIMENTS["variance"]], synthetic_only, store, 1)
    assert [(a.split, a.computed) for a in result.audited] == [(0, 0), (0, 0), (1, 12), (1, 12)]
    first, second = (rows.tolist() for _, rows in result.evidence.groupby("split").woe)
    assert first != second


def test_the_page_shows_every_claim_and_figure_offline(results, setup, browser, tmp_path):
    path, asked = tmp_path / "paper.html", []
    path.write_text(render_page(list(results.values()), setup, ["<b>a note</b>"]), "utf-8")
    page = browser.new_page(viewport={"width": 400, "height": 800})
    page.on("request", lambda request: asked.append(request.url))
    page.goto(path.as_uri())

    claims = [graded for result in results.values() for graded in result.claims]
    assert page.locator("#overview .result").all_inner_texts() == [c.result for c in claims]
    assert [page.locator(f"#figure-{n} svg").count() for n in range(1, 8)] == [1] * 7
    # Four features are few enough for Kernel SHAP to try every coalition.
    kernel = page.locator("#table-1 tr", has_text="Our Kernel SHAP").locator("td")
    assert kernel.all_inner_texts() == ["4 / 0", "skipped", "skipped", "skipped"]
    assert page.locator(".warning").all_inner_texts() == ["<b>a note</b>"]
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    assert asked == [path.as_uri()]
    page.close()


def test_redundant_columns_go_from_mixtures_to_noise():
    mixed, noisy = (datasets.known_truth(noise, seed=0).drop(columns="label") for noise in (0, 1))
    assert np.linalg.matrix_rank(mixed) == 3
    assert noisy.corr().iloc[:3, 3:].abs().max(axis=None) < 0.15
    pd.testing.assert_frame_equal(mixed.iloc[:, :3], noisy.iloc[:, :3])


def test_the_synthetic_explainer_has_the_papers_means_and_noise():
    values = datasets.noisy_runs(0.5, 50, 50, seed=0).drop(columns=["row_id", "run"])
    np.testing.assert_allclose(values.mean(), np.arange(10) / 9, atol=0.02)
    np.testing.assert_allclose(values.std(), 0.2, atol=0.02)
