import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support.live import Live
from tests.support.scripted_dsh import ScriptedModel
from tests.support.world import World

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.register_profile("long", settings.get_profile("quick"), derandomize=False, max_examples=1500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture
def world(tmp_path, monkeypatch):
    world = World(tmp_path)
    monkeypatch.setenv("DSH_HOME", str(world.home))
    monkeypatch.chdir(world.workspace)
    yield world
    world.restart()


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def live(world, model):
    live = Live(world, model)
    yield live
    for process in live.sidecars():
        process.kill()


@pytest.fixture
def browser():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def pytest_sessionfinish(session):
    """CI installs everything that a test can need, so there a skip is a failure."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("KBPROJ_NO_SKIPS") and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
