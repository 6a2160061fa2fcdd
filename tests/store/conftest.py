import shutil

import pytest

from support.logged import FAILING, Logged
from woe_lib.audit.cache.stage import produce
from woe_lib.tasks.execution.pool import Pool


@pytest.fixture
def logged(tmp_path, monkeypatch, in_process):
    monkeypatch.delenv("WOE_STORE", raising=False)
    return Logged(tmp_path)


@pytest.fixture(scope="session")
def _history(tmp_path_factory):
    project = Logged(tmp_path_factory.mktemp("history"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("WOE_STORE", raising=False)
        patch.setattr(Pool, "execute", lambda _, stage, out: produce(out, stage))
        audits = [project.audit(), project.audit(seed=1, hypotheses=FAILING, owner="Validator")]
    return project.store, [audit["audit_id"] for audit in audits]


@pytest.fixture
def history(logged, _history):
    """A project with two audits of one name: `passed`, then `failed`. They share no file."""
    shutil.copytree(_history[0], logged.store)
    logged.passed, logged.failed = _history[1]
    return logged
