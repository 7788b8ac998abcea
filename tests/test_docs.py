"""The manual says what the product does."""

import ast
import json
import re
import sys

import pytest

from kbproj import projections
from kbproj.base.settings import Settings
from kbproj.cli.parser import build_parser
from tests.support.world import ROOT, get, put

DOCS = ROOT / "docs"


def test_the_page_on_adding_a_projection_runs(world, monkeypatch, request):
    module = world.root / "added" / "failures.py"
    monkeypatch.setattr(projections, "__path__", [*projections.__path__, str(module.parent)])
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.chdir(ROOT)

    def restart():
        sys.modules.pop("kbproj.projections.failures", None)
        projections.registry.cache_clear()

    request.addfinalizer(restart)
    checked = 0
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", get(DOCS / "projections.md"), re.DOTALL):
        if kind == "python":
            put(module, block)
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


def test_every_command_is_listed():
    commands = re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE)
    assert len(commands) > 20
    assert [name for name in commands if f"`{name}" not in get(DOCS / "commands.md")] == []


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *DOCS.glob("*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", get(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_ci_runs_the_readmes_test_command():
    assert re.search(r".*-m pytest", get(ROOT / "README.md"))[0] in get(ROOT / ".ci" / "run")


def test_imports_follow_the_order_of_the_architecture_page():
    order = re.findall(r"^\| `(\w+)/` \|", get(DOCS / "architecture.md"), re.MULTILINE)
    against = [
        (path.name, node.module)
        for path in ROOT.glob("kbproj/*/**/*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("kbproj.")
        if order.index(node.module.split(".")[1]) > order.index(path.relative_to(ROOT).parts[1])
    ]
    assert against == []
