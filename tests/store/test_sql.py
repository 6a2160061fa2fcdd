import csv
import io
import json
import math
import shutil

import duckdb
import pandas as pd
import pytest

import woe_lib
from support.project import Project
from woe_lib.sql import queries

# Six rows have no weak region, and the model and the data do not change.
ONLY_WHEN_FOUND = ("regions", "reason_changes", "wrong_reasons", "reason_rates")
EXTREMES = "select unnest(['inf', '-inf', null, '-1.5'])::double as woe"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("sql"))
    project.audit(data={"segments": ["region"]})
    last = project.audit(data={"segments": ["region"]}, seed=1)
    project.woe(
        "sign", last["audit_id"], "--by=Validator", "--decision=approve", "--note=It's fine."
    )
    return project


def test_an_empty_store_has_every_view_with_the_columns_of_a_full_one(audited, tmp_path):
    empty, full = woe_lib.connect(tmp_path / "none"), woe_lib.connect(audited.store)
    for view in queries("views"):
        assert empty.sql(f"from {view}").fetchall() == []
        assert full.sql(f"from {view}").fetchall() != [] or view in ONLY_WHEN_FOUND, view
        assert empty.sql(f"describe {view}").fetchall() == full.sql(f"describe {view}").fetchall()
    assert [empty.sql(report).fetchall() for report in queries("reports").values()] == [[]] * 9
    assert not (tmp_path / "none").exists()


def test_no_stored_number_is_nan(audited):
    connection = woe_lib.connect(audited.store)
    for view in queries("views"):
        for name, kind, *_ in connection.sql(f"describe {view}").fetchall():
            if kind == "DOUBLE":
                assert connection.sql(f'from {view} where isnan("{name}")').fetchall() == []


def test_json_is_strict_and_keeps_the_infinities_and_null_apart(audited):
    out = audited.woe("sql", EXTREMES, "--format", "json").out
    lines = json.loads(out, parse_constant=pytest.fail)
    assert [line["woe"] for line in lines] == ["+inf", "-inf", None, -1.5]
    assert audited.woe("sql", "select 1 as a, 2 as a", "--format", "json").code == 2


def test_csv_keeps_numbers_and_starts_no_formula(audited):
    out = audited.woe("sql", EXTREMES + ", 0 as other", "--format", "csv").out
    assert pd.read_csv(io.StringIO(out))["woe"].fillna(0).tolist() == [math.inf, -math.inf, 0, -1.5]
    query = """select unnest(['=1+1', '+A1', '-A1', '@A1', ' =1', 'plain']) as "=name" """
    cells = [
        cell
        for (cell,) in csv.reader(io.StringIO(audited.woe("sql", query, "--format", "csv").out))
    ]
    assert cells == ["'=name", "'=1+1", "'+A1", "'-A1", "'@A1", "' =1", "plain"]


def test_the_table_shows_markup_and_control_characters_as_text(audited):
    out = audited.woe("sql", "select '[bold]x[/bold]' || chr(27) || '[2J' as a").out
    assert "[bold]x[/bold]" in out
    assert "\x1b" not in out


def test_a_query_may_be_a_file_and_mistakes_are_refused(audited):
    (audited.folder / "mine.sql").write_text("-- Two audits\r\nselect count(*) as n from audits;")
    assert json.loads(audited.woe("sql", "mine.sql", "--format", "json").out) == [{"n": 2}]
    assert all(name in audited.woe("sql").out for name in queries("reports"))
    for query, words in [("histroy", 'Did you mean "history"?'), ("from nothing", "nothing")]:
        ran = audited.woe("sql", query)
        assert (ran.code, words in ran.err) == (2, True)


def test_a_store_moved_to_an_odd_place_opens_here_and_in_plain_duckdb(audited, tmp_path):
    moved = shutil.copytree(audited.store, tmp_path / "run=7" / "it's [a] *store?")
    query = "from attributions order by all"
    assert woe_lib.connect(moved).sql(query).fetchall() == audited.sql(query)
    plain = duckdb.connect()
    plain.execute(audited.woe("sql", "--views", "--store", moved).out)
    assert plain.sql(query).fetchall() == audited.sql(query)


def test_a_store_of_a_newer_format_is_refused(project):
    project.store.mkdir()
    (project.store / "format.json").write_text('{"format": 3}')
    for command in (["sql", "history"], ["audit", project.spec(), "--no-prefect"], ["prune"]):
        ran = project.woe(*command)
        assert (ran.code, "Upgrade woe-audit" in ran.err) == (2, True)


def test_a_report_can_show_an_earlier_audit(history):
    ran = history.woe("sql", "latest_verdicts", "--audit", history.passed, "--format", "json")
    assert [line["audit_id"] for line in json.loads(ran.out)] == [history.passed]
    assert history.woe("sql", "latest_verdicts", "--audit", "none").code == 2
