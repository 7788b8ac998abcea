import io
import json
import re
import shutil
import sys
from importlib.util import find_spec

import pytest

from kbproj.hosts.dsh.patch import values
from kbproj.hosts.dsh.profile import Profile, with_plugin
from tests.support.live import composed
from tests.support.world import edit, get, put, tree

PATCH = """\
# 我的配置
- id: tools   # keep me
  config:
    mode: "native"
    when: !!js |
      1 + 1

# 知识库
- id: dsh-kb
  config:
    vaultRoot: 'D:\\notes'
    maxBytes: 4096
- id: knowledge-base
  config: {maxTurns: 10, unknown: 1}
"""


@pytest.fixture
def folder(world):
    """A profile that DSH has made; or, where DSH cannot run, the least that counts as one."""
    folder = world.home / "profiles" / "sdk"
    if find_spec("deepseek_harness_runtime"):
        composed(world.home, "sdk", "--dump-default-config")
    else:
        package = {"name": "dsh-profile-sdk", "dependencies": {}, "dsh": {"profile": {"bundles": []}}}
        put(folder / "package.json", json.dumps(package, indent=2) + "\n")
        put(folder / "cordis.patch.yml", "# The user's own layer.\n[]\n")
    return folder


def install(world, *options):
    return world.run("install", "--profile", "sdk", *options).out


def enable_old_plugins(world, folder, patch=PATCH):
    profile = Profile(world.home, "sdk")
    profile.bundles += ["dsh-kb", "dsh-knowledge-base", "dsh-memory-beta"]
    profile.save()
    put(folder / "cordis.patch.yml", patch)


def test_install_is_repeatable_and_uninstall_undoes_it_but_keeps_the_settings(world, folder):
    before = tree(folder)
    assert "restart DSH" in install(world, "--vault", world.workspace)
    installed = tree(folder)
    assert installed["cordis.patch.yml"].startswith(before["cordis.patch.yml"].removesuffix(b"[]\n"))
    source = json.loads(installed["package.json"])["dependencies"]["dsh-kbproj"].removeprefix("file:")
    assert tree(folder / source) == tree(folder / "node_modules" / "dsh-kbproj")
    install(world)
    assert tree(folder) == installed
    assert world.run("status", "--json").json["vault"]["root"] == str(world.workspace)
    world.run("doctor")
    world.run("uninstall", "--profile", "sdk")
    assert tree(folder) == before
    install(world)
    assert tree(folder) == installed


@pytest.mark.parametrize("patch", [PATCH, "\ufeff" + PATCH.replace("\n", "\r\n")])
def test_replaced_plugins_hand_over_their_settings_and_come_back_on_uninstall(world, folder, patch):
    enable_old_plugins(world, folder, patch)
    install(world, "--yes")
    rows = Profile(world.home, "sdk").patch
    assert values(rows.config("kbproj")) == {"vaultRoot": "D:\\notes", "maxBytes": 4096, "maxTurns": 10}
    assert all(map(rows.disabled, ["dsh-kb", "knowledge-base", "dsh-memory-beta"]))
    assert set(patch.splitlines()) <= set(get(folder / "cordis.patch.yml").splitlines())
    world.run("uninstall", "--profile", "sdk")
    assert get(folder / "cordis.patch.yml") == patch


def test_a_replaced_plugin_that_is_kept_keeps_its_tools(world, folder, monkeypatch):
    enable_old_plugins(world, folder)
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    assert "dsh-kb stays enabled" in install(world)
    runtime = json.loads((folder / "node_modules" / "dsh-kbproj" / "runtime.json").read_bytes())
    assert ([tool["name"] for tool in runtime["tools"]], runtime["commands"]) == (["kb_recall", "knowledge_base"], [])
    assert "still enabled: dsh-kb, dsh-memory-beta" in world.run("doctor", code=1).out


def test_install_finds_the_profiles_and_offers_the_import(world, folder):
    for name in ("web", "rescue"):
        shutil.copytree(folder, folder.with_name(name))
    world.log().turn("早先的问题").save(world.home / "sessions")
    said = world.run("install").out
    assert ("Left alone: rescue" in said, "1 earlier session" in said) == (True, True)
    assert with_plugin(world.home) == ["sdk", "web"]
    world.run("install", "--yes")
    assert "早先的问题" in world.run("sessions").out
    assert "earlier session" not in world.run("install").out
    world.run("uninstall")
    assert with_plugin(world.home) == []


def test_a_missing_profile_says_how_to_create_it_if_dsh_is_not_at_hand(world, folder, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "dsh --profile web --dump-default-config" in world.run("install", "--profile", "web", code=1).err
    assert "Close DSH Desktop" in world.run("install", "--profile", "desktop", code=1).err


@pytest.mark.parametrize(
    ("name", "content"), [("cordis.patch.yml", "- id: [a"), ("cordis.patch.yml", "a: 1"), ("package.json", "{")]
)
def test_a_broken_profile_is_named_and_left_alone(world, folder, name, content):
    put(folder / name, content)
    before = tree(folder)
    assert name in world.run("install", "--profile", "sdk", code=1).err
    assert tree(folder) == before


def test_doctor_names_the_fix_for_each_fault(world, folder):
    assert "kbproj install" in world.run("doctor", "--profile", "sdk", code=1).out
    install(world)
    edit(folder / "node_modules" / "dsh-kbproj" / "index.js", "export", "// export")
    put(folder / "cordis.patch.yml", "- {id: kbproj, disabled: true, config: {vaultRoot: /gone, maxDocs: 0}}")
    faults = [found for found in world.run("doctor", "--json", code=1).json if not found["ok"]]
    assert [found["check"] for found in faults] == ["bundle", "row", "settings", "vault"]
    assert all(found["fix"] for found in faults)


@pytest.mark.parametrize(
    "patch",
    [
        *("", "null", "--- []", "---\n[]\n...\n", "[\n  # none yet\n]\n", "[{id: tools, config: {x: ~}}, {id: b}]"),
        "[\n  {id: tools}, # why\n  {id: kbproj, config: {}},\n]\n",
        "  - id: tools\n    config: {d: 2026-13-45}\n  # the end",
        "- id: kbproj\n  config:\n    # why\n    vaultRoot:\n    maxTurns: !!js |\n      1 + 1\n- id: b\n",
        "- id: kbproj\n  config:\n- id: kbproj\n  config: {vaultRoot: /old, maxDocs: 3}\n",
    ],
)
def test_any_valid_patch_keeps_its_comments_and_settings_and_dsh_reads_it(world, folder, patch):
    path = put(folder / "cordis.patch.yml", patch)
    before = Profile(world.home, "sdk").patch.config("kbproj")
    for command in (("install", "--vault", world.workspace), ("uninstall",), ("install",)):
        world.run(*command, "--profile", "sdk")
        assert all(comment in get(path) for comment in re.findall("(?m)^ *#.*", patch))
        assert (world.workspace.name in composed(world.home)) == (command[0] == "install")
    vault = json.dumps(str(world.workspace), ensure_ascii=False)
    assert Profile(world.home, "sdk").patch.config("kbproj") == before | {"vaultRoot": vault}


def test_dsh_takes_an_added_row_as_disabling_a_configured_plugin(world, folder):
    put(folder / "cordis.patch.yml", "- id: tool-todo\n  config: {marker: 1}\n")
    profile = Profile(world.home, "sdk")
    profile.patch.append("tool-todo", disabled=True)
    profile.save()
    row = re.search(r"id: tool-todo\n(  .*\n)*", composed(world.home))[0]
    assert ("disabled: true" in row, "marker" in row) == (True, True)
