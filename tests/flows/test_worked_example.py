"""The commands of docs/worked-example.md, run as they stand."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import pytest

from support.project import Project

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def test_a_lender_s_booster_goes_from_init_to_a_passing_audit(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "worked-example.md").read_text("utf-8")
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    make, init, audit = (line.split()[1:] for line in blocks["sh"].replace("\\\n", "").splitlines())
    monkeypatch.delenv("WOE_STORE", raising=False)
    project = Project(shutil.copytree(ROOT / "examples" / "lender", tmp_path / "lender"))
    subprocess.run([sys.executable, *make], cwd=project.folder, check=True)
    monkeypatch.syspath_prepend(project.folder)
    booster = joblib.load(project.folder / "model.joblib")["booster"].estimator.estimator
    assert 0 < booster.best_iteration_ < booster.n_estimators

    assert project.woe(*init).code == 0
    spec = project.folder / "audit.yaml"
    written = [line.partition("  #")[0] for line in spec.read_text().splitlines()]
    assert set(blocks["yaml"].splitlines()) <= set(written)
    ran = project.woe(*audit, "--workers", 1)
    assert ran.code == 0, ran.out + ran.err
    shown = blocks["text"].split()
    assert ran.out.split()[: len(shown)] == shown
    tested = project.sql("select hypothesis from verdicts where status = 'pass' order by all")
    assert tested == [("letters",), ("permitted",), ("refits",), ("repeat",), ("robust",)]
    assert project.sql("from wrong_reasons") == []
