"""The manual says what the product does."""

import importlib
import json
import re
import subprocess
import sys
import tomllib
from typing import get_args

import pytest

from kbproj import projections
from kbproj.app.tool import all_tools
from kbproj.base.settings import Settings
from kbproj.cli.commands import MODULES
from kbproj.events import session
from kbproj.hosts.dsh import protocol
from tests.support.world import ROOT, get, put

DOCS = ROOT / "docs"


def test_the_page_on_adding_a_projection_runs(world, monkeypatch, request):
    module = world.root / "added" / "failures.py"
    monkeypatch.syspath_prepend(module.parent)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.chdir(ROOT)

    def restart():
        sys.modules.pop("failures", None)
        importlib.invalidate_caches()
        projections.registry.cache_clear()

    request.addfinalizer(restart)
    checked = 0
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", get(DOCS / "projections.md"), re.DOTALL):
        if kind == "python":
            put(module, block)
        if kind == "toml":  # What installing the package leaves behind.
            [(group, points)] = tomllib.loads(block)["project"]["entry-points"].items()
            lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
            put(module.parent / "failures-1.dist-info" / "entry_points.txt", "\n".join(lines))
        for old, new in re.findall(r"^-(.*\n)((?:\+.*\n)+)", block, re.MULTILINE) if kind == "diff" else ():
            put(module, get(module).replace(old, re.sub(r"(?m)^\+", "", new)))
        restart()
        for command, expected in re.findall(r"\$ kbproj (.*)\n([^$]*)", block):
            output = world.run(*command.split()).out
            assert all(line in output for line in expected.splitlines())
            checked += 1
    assert checked == 4


def test_every_setting_is_listed_with_its_default():
    listed = dict(re.findall(r"^\| `(\w+)` \| `?([^`|]+?)`? \|", get(DOCS / "settings.md"), re.MULTILINE))
    defaults = Settings().model_dump().items()
    assert listed == {
        key: (value or "none") if isinstance(value, str) else json.dumps(value) for key, value in defaults
    }


def test_every_tool_is_listed():
    assert [name for name in all_tools() if f"`{name}`" not in get(DOCS / "tools.md")] == []


def test_every_command_is_listed():
    commands = [name for names in MODULES.values() for name in names]
    assert len(commands) > 20
    assert [name for name in commands if f"`{name}" not in get(DOCS / "commands.md")] == []


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *DOCS.glob("*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", get(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    assert re.search(r".*-m pytest", get(ROOT / "README.md"))[0] in get(ROOT / ".ci" / "run")


def test_the_python_example_runs_and_the_events_that_the_page_names_exist():
    page = get(DOCS / "api.md")
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {"__name__": __name__})
    assert all(hasattr(session, name) for name in re.findall(r"`([A-Z]\w+)`", page.partition("| Session events")[2]))


def test_the_protocols_page_lists_every_request_and_its_example_holds(world):
    page = get(DOCS / "protocol.md")
    ops = [get_args(kind.model_fields["op"].annotation)[0] for kind in get_args(protocol.Request)]
    assert [op for op in ops if f"`{op}`" not in page] == []
    requests, replies = (re.findall(rf"(?m)^{sign} (.*)", page) for sign in "><")
    done = subprocess.run(
        [sys.executable, "-m", "kbproj", "serve"], input="\n".join([*requests, ""]), capture_output=True, text=True
    )
    first, *rest = map(json.loads, done.stdout.splitlines())
    assert first["result"].items() >= json.loads(replies[0])["result"].items()
    assert rest == [json.loads(reply) for reply in replies[1:]]
