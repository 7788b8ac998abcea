"""The ways in which kbproj gets into DSH, each ending in the real thing."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from playwright.sync_api import expect

from kbproj import __version__
from tests.support.live import Live, commit_all
from tests.support.scripted_dsh import OFFLINE_ENV, call, dsh_program, say
from tests.support.scripted_web import open_page, send, web_ui
from tests.support.world import ROOT, eventually, get, put

SCRIPTS = sysconfig.get_path("scripts")
PLUGIN = "kbproj/hosts/dsh/plugin"


@pytest.fixture
def clone(world):
    clone = world.root / "clone"
    shutil.copytree(ROOT / "kbproj", clone / "kbproj", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, clone)
    commit_all(clone)
    return clone


@pytest.fixture
def plugin_manager(world, monkeypatch):
    if not shutil.which("pnpm"):
        pytest.skip("pnpm is not installed")
    monkeypatch.setenv("HOME", str(world.root))

    def run(profile, *arguments):
        command = [
            dsh_program(),
            "plugin",
            "--profile",
            profile,
            *map(str, arguments),
            "--config.offline=true",
        ]
        done = subprocess.run(command, env=os.environ | OFFLINE_ENV, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def works(live, session="s"):
    with live.running():
        [reply] = live.turn(call("memory", action="write", text="用 pnpm"), say("好"), session=session)
    return reply.startswith("Saved")


def test_the_readmes_line_installs_from_a_git_url(world, model, clone, monkeypatch):
    line = re.search(r"^uv tool install .*", get(ROOT / "README.md"), re.MULTILINE)[0].partition("#")[0]
    tools = {"UV_TOOL_DIR": str(world.root / "tools"), "UV_TOOL_BIN_DIR": str(world.root / "bin")}
    environment = os.environ | tools | {"UV_PYTHON": sys.executable, "PATH": SCRIPTS + os.pathsep + os.environ["PATH"]}
    shell = ["pwsh", "-Command"] if os.name == "nt" else ["sh", "-c"]
    command = [*shell, line.replace("URL", clone.as_uri())]
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert "Created the profile web" in done.stdout, done.stderr
    shutil.rmtree(clone, ignore_errors=True)
    runtime = json.loads(get(world.home / "profiles/web/node_modules/dsh-kbproj/runtime.json"))
    assert runtime["python"].startswith(tools["UV_TOOL_DIR"])
    kbproj = shutil.which("kbproj", path=tools["UV_TOOL_BIN_DIR"])
    live = Live(world, model)
    subprocess.run([kbproj, "install"], check=True, stdin=subprocess.DEVNULL, capture_output=True)
    assert works(live)


def test_after_an_upgrade_the_plugin_renews_itself(live, world):
    live.install()
    bundle = world.home / "profiles/sdk/node_modules/dsh-kbproj"
    runtime = json.loads(get(bundle / "runtime.json"))
    put(bundle / "runtime.json", json.dumps(runtime | {"modified": 1, "tools": []}))
    put(world.home / "profiles/sdk/.kbproj/dsh-kbproj/connect.js", "throw new Error('the old one')")
    assert "renews itself" in world.run("doctor").out
    assert works(live)
    assert json.loads(get(bundle / "package.json"))["version"] == __version__
    world.run("doctor")


def test_added_by_the_plugin_manager_it_finds_kbproj_and_outlasts_other_plugins(
    live, world, clone, plugin_manager, monkeypatch
):
    monkeypatch.setenv("PATH", SCRIPTS + os.pathsep + os.environ["PATH"])
    plugin_manager("sdk", "add", clone / PLUGIN)
    assert works(live)
    assert not (clone / PLUGIN / "runtime.json").exists()
    put(world.root / "other" / "package.json", '{"name": "other", "version": "1.0.0"}')
    for number, change in enumerate([("add", world.root / "other"), ("remove", "other")]):
        plugin_manager("sdk", *change)
        assert works(live, f"s{number}")
    world.run("doctor")


def test_added_with_no_kbproj_it_names_the_missing_command(world, model, browser, clone, plugin_manager, monkeypatch):
    plugin_manager("web", "add", clone / PLUGIN)
    with monkeypatch.context() as bare:
        bare.setenv("PATH", os.defpath)
        with web_ui(world.home, world.workspace, model) as url:
            page = open_page(browser, url)
            send(page, "你好")
            send(page, "/kb status")
            expect(page.get_by_text("uv tool install").first).to_be_attached()
            page.get_by_role("tab", name="kbproj").click()
            expect(page.locator("pre[role=alert]")).to_contain_text(f'uv tool install "{clone}"')
    monkeypatch.setenv("PATH", SCRIPTS + os.pathsep + os.environ["PATH"])
    with web_ui(world.home, world.workspace, model) as url:
        page = open_page(browser, url, is_first_run=False)
        page.get_by_role("button", name="New session").last.click()
        send(page, "再来一次")
        eventually(lambda: "再来一次" in world.documents())
        page.get_by_role("tab", name="kbproj").click()
        expect(page.locator("pre[role=alert]")).to_contain_text("Restart DSH to see this tab")
    world.run("doctor")
