"""The docs' examples run, and their lists are complete."""

import json
import re
import shlex
import shutil
from pathlib import Path
from typing import get_args

import pytest
import typer
from ruamel.yaml import YAML

import woe_lib
from support.project import LOCAL, loans
from woe_lib.checks.catalog import finding_types
from woe_lib.explainers import registry
from woe_lib.flows.cli.app import app
from woe_lib.spec.audit import Spec
from woe_lib.spec.explainers import METHODS
from woe_lib.sql import queries
from woe_lib.stats.verdicts import Status

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def blocks(page, language=r"\w+"):
    return re.findall(rf"^```{language}\n(.*?)^```", text(page), re.DOTALL | re.MULTILINE)


@pytest.fixture
def examples(project, monkeypatch):
    """A folder with the files of the guide and of the page on explainers."""
    for block in blocks("guide.md") + blocks("explainers.md"):
        if block.startswith("# "):
            name, content = block.removeprefix("# ").split("\n", 1)
            (project.folder / name).write_text(content)
    monkeypatch.chdir(project.folder)
    exec((project.folder / "production.py").read_text(), {})
    return project


@pytest.mark.parametrize("spec", ["code", "logged"])
def test_your_own_method_and_logged_runs(examples, blank_reports, spec):
    ran = examples.woe("audit", f"{spec}.yaml", *LOCAL, "--json")
    assert ran.code == 0, ran.err
    query = "select count(distinct feature) from attributions where audit_id = ?"
    assert examples.sql(query, json.loads(ran.out)["audit_id"]) == [(3,)]
    assert examples.woe("sql", blocks("sql.md", "sql")[0]).code == 0


def test_the_python_example(capsys):
    exec(blocks("interface.md", "python")[0], {})
    assert capsys.readouterr().out.split()[:4] == ["reference", "agreement", "woe", "verdict"]


def test_an_explainer_takes_one_file_and_one_line(monkeypatch):
    module = {}
    exec(blocks("architecture.md", "python")[0], module)
    monkeypatch.setitem(registry.EXPLAINERS, module["OcclusionOptions"], module["Occlusion"])
    monkeypatch.setitem(METHODS, "occlusion", module["OcclusionOptions"])
    table = loans()[["income", "debt"]]
    runs = woe_lib.explain(lambda frame: frame["debt"], table, table[:1], "occlusion", 3)
    assert runs.values.any(axis=1).tolist() == [[False, True]]


def test_every_spec_in_the_reference_is_valid():
    specs = [YAML(typ="safe").load(block) for block in blocks("spec.md", "yaml")]
    assert [Spec.parse(spec, "the spec").name for spec in specs] == ["churn"]


def test_every_spec_key_is_documented():
    schema = Spec.model_json_schema()
    keys = {key for part in [schema, *schema["$defs"].values()] for key in part["properties"]}
    assert keys - set(re.findall(r"`(?:\{|model\.)?(\w+)", text("spec.md"))) == set()


def test_every_finding_code_is_documented():
    listed = set(re.findall(r"^\| `(\w+)`", text("findings.md"), re.MULTILINE))
    assert listed - set(get_args(Status)) == set(finding_types())


def test_the_documented_views_and_reports_are_those_that_exist(tmp_path):
    connection = woe_lib.connect(tmp_path)
    rows = re.findall(r"^\| `(\w+)` \| [A-Z].* \| ([a-z]\w*, .*) \|$", text("sql.md"), re.MULTILINE)
    documented = {view: ["audit_id", *columns.split(", ")] for view, columns in rows}
    documented["latest_audits"] = documented["audits"]
    assert documented == {view: connection.sql(f"from {view}").columns for view in queries("views")}
    assert all(f"| `{name}` |" in text("sql.md") for name in queries("reports"))


def test_the_documented_commands_and_names_are_those_that_exist():
    rows = re.findall(r"^\| `woe (\w+).*\|(.*)\|$", text("interface.md"), re.MULTILINE)
    documented = {name: {"--store", *re.findall(r"--[\w-]+", flags)} for name, flags in rows}
    assert documented == {
        name: {flag for each in command.params for flag in each.opts if flag.startswith("--")}
        for name, command in typer.main.get_command(app).commands.items()
    }
    names = re.findall(r"^\| `([\w.]+)[(`]", text("interface.md"), re.MULTILINE)
    of_runs = {"Runs.index", "Runs.inputs", "Runs.to_frame", "Runs.plot", "Runs.to_shap"}
    assert sorted(names) == sorted([*woe_lib.__all__, *of_runs, "woe_lib.flows.audit"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def anchors(page):
    titles = re.findall(r"^#+ (.*)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def test_the_guide_from_the_files_to_a_signed_audit(examples):
    lines = "".join(blocks("guide.md", "sh")).splitlines()
    _, init, audit, listing, copy, gated, sign, status, pack = (
        shlex.split(line)[1:] for line in lines
    )
    assert examples.woe(*init).code == 0
    screen = examples.woe(*audit, *LOCAL).out
    assert screen.split()[: len(shown := blocks("guide.md", "text")[1].split())] == shown
    prohibited, blank = json.loads(examples.woe(*listing, "--format", "json").out)
    assert (prohibited["told"], "prohibited" in prohibited["faults"]) == (["R09"], True)
    assert (blank["told"], blank["faults"]) == ([], ["blank"])
    assert re.fullmatch(r"R0[123] \w+ .*", *blank["should_be_told"])
    assert examples.woe(*status).code == 3

    shutil.copy(*copy)
    ran = examples.woe(*gated, *LOCAL, "--json")
    assert ran.code == 0, ran.err
    audit_id = json.loads(ran.out)["audit_id"]
    assert examples.woe(*(word.replace("AUDIT_ID", audit_id) for word in sign)).code == 0
    assert (examples.woe(*status).code, examples.woe(*pack).code) == (0, 0)
    assert examples.sql("select audit_id, decision from signoffs") == [(audit_id, "approve")]
