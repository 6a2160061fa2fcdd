import gc
import os
import shutil

import pytest
from hypothesis import settings

os.environ["DO_NOT_TRACK"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")

LONGEST = ("operations", "store", "report", "web")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server or a prebuilt store run in one process. The longest go first."""
    for item in items:
        folder, served = item.path.parent.name, "server" in item.fixturenames
        together = folder in ("report", "web") or (served and folder == "operations")
        item.add_marker(
            pytest.mark.xdist_group(folder if together else f"{folder}-{item.path.stem}")
        )
    items.sort(key=lambda item: item.path.parent.name not in LONGEST)


def pytest_collection_finish():
    """Or each sweep for garbage goes through every library that the tests import."""
    gc.freeze()


@pytest.fixture(scope="session")
def browser():
    """A playwright Browser on the Chromium found on PATH."""
    chromium = shutil.which("chromium")
    if chromium is None:
        refuse = pytest.fail if os.environ.get("CI") else pytest.skip
        refuse("The browser tests need `chromium` on PATH.")
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=quiet)
        yield launched
        launched.close()


@pytest.fixture(scope="session", autouse=True)
def warm_pool():
    """Commands run in this process share one worker, which spares each of them its imports."""
    from woe_lib.flows import sessions
    from woe_lib.tasks.execution.pool import Pool

    class Shared(Pool):
        def close(self):
            pass

    with pytest.MonkeyPatch.context() as patch:
        shared = Shared(1)
        patch.setattr(
            sessions, "Pool", lambda workers=None: shared if workers == 1 else Pool(workers)
        )
        yield
        Pool.close(shared)


@pytest.fixture
def in_process(monkeypatch):
    """Jobs run in this process, where they see what a test has patched."""
    from woe_lib.audit.cache.stage import produce
    from woe_lib.tasks.execution.pool import Pool

    def execute(pool, stage, output):
        produce(output, stage)

    monkeypatch.setattr(Pool, "execute", execute)


@pytest.fixture
def blank_reports(monkeypatch):
    """Drawing the report is a third of a small audit. This spares the tests that never read it."""
    monkeypatch.setattr("woe_lib.audit.stages.publish.page_html", lambda *_: "<p>Blank")


@pytest.fixture
def project(tmp_path, monkeypatch):
    from support.project import Project

    monkeypatch.delenv("WOE_STORE", raising=False)
    return Project(tmp_path)
