import os
import shutil

import pytest
from hypothesis import settings

os.environ["DO_NOT_TRACK"] = "1"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The slow tests first, so that neither process is left with one at the end."""
    items.sort(key=lambda item: item.path.parent.name != "operations")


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


@pytest.fixture
def project(tmp_path, monkeypatch):
    from support.project import Project

    monkeypatch.delenv("WOE_STORE", raising=False)
    return Project(tmp_path)
