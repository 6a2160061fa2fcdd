"""Whole audits of a model in another environment."""

import json
import os
import signal
import sys
import venv
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import psutil
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from support.environments import assert_gone, fitted_in
from support.project import FEATURES, LOCAL, loans

pytestmark = pytest.mark.slow
REASONS = """
import sys

def issued(rows, seed):
    return rows.assign(region=float("scoring" in sys.prefix))
"""
HANGING = """
import os, time

def predict(rows):
    with open("pid", "w") as told:
        print(os.getpid(), file=told)
    time.sleep(600)
"""


def install(site, name, version):
    (site / "marker.dist-info").mkdir(exist_ok=True)
    (site / "marker.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")


@pytest.fixture
def site(project):
    """Of the environment `scoring`, which borrows our libraries."""
    venv.create(project.folder / "scoring", symlinks=True)
    (site,) = project.folder.glob("scoring/lib/*/site-packages")
    (site / "borrowed.pth").write_text(str(Path(np.__file__).parent.parent))
    return site


def test_an_audit_is_the_local_one_and_its_replay_tells_what_was_upgraded(project, site):
    table = loans()
    columns = make_column_transformer((OneHotEncoder(), ["region"]), remainder="passthrough")
    model = make_pipeline(columns, RandomForestClassifier(5, max_depth=4, random_state=0))
    joblib.dump(model.fit(table[FEATURES], table["repaid"]), project.folder / "model.joblib")
    (project.folder / "reasons.py").write_text(REASONS)
    install(site, "lender-features", "1.0")
    explainers = {
        "lime": {"method": "lime", "samples": 300},
        "issued": {"method": "python", "function": "reasons:issued", "takes": "frame"},
    }
    local = project.audit(model={"path": "model.joblib"}, explainers=explainers)
    there = project.audit(
        model={"path": "model.joblib", "environment": "scoring"}, explainers=explainers
    )
    np.testing.assert_equal(project.values(there), project.values(local))
    region = sorted(FEATURES).index("region")
    assert project.values(there, "issued")[1][:, :, region].all()

    install(site, "lender-features", "1.1")
    ran = project.woe("replay", there["audit_id"], "--workers", "1")
    assert "lender-features was 1.0 and is now 1.1" in " ".join((ran.out + ran.err).split())


def test_an_old_model_is_audited_and_refitted_where_it_was_made(project):
    fitted_in("1.0", project.folder, loans())
    refused = project.woe("audit", project.spec(model={"path": "forest.joblib"}), *LOCAL)
    assert "scikit-learn==1.0.2" in refused.err
    audit = project.audit(
        model={"path": "forest.joblib", "environment": "requirements.txt"},
        output=1,
        runs=2,
        explainers={"refit": {"method": "tree_shap", "vary": {"model": "bootstrap"}}},
    )
    _, values = project.values(audit, "refit")
    assert (values[:, 0] != values[:, 1]).any()
    ((versions,),) = project.sql(
        "select versions from audits where audit_id = ?", audit["audit_id"]
    )
    assert json.loads(versions)["model.environment: scikit-learn"] == "1.0.2"


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_audit(project, how):
    (project.folder / "hanging.py").write_text(HANGING)
    os.mkfifo(project.folder / "pid")
    spec = project.spec(model={"python": "hanging:predict", "environment": sys.executable})
    # A shell's background job ignores SIGINT, and hands that on.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with project.start("audit", spec, "--no-prefect", "--workers", "2", preexec_fn=heed) as audit:
        worker = int((project.folder / "pid").read_text())
        started = [child.pid for child in psutil.Process(audit.pid).children(recursive=True)]
        audit.send_signal(how)
    assert worker in started
    assert_gone(started)
