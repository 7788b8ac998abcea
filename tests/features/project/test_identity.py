"""A project follows its folder."""

import shutil
import time

import pytest

from kbproj.base import clock
from kbproj.base.paths import workspace_key
from tests.support.live import commit_all, git
from tests.support.logs import Log
from tests.support.world import get, link, put


def keys(world, folder):
    return [entry["key"] for entry in world.run("memory", "list", "--workspace", folder, "--json").json]


def repository(folder):
    put(folder / "src" / "a.py", "")
    commit_all(folder)
    return folder


@pytest.mark.parametrize("with_git", [True, False])
def test_a_subfolder_shares_memory_and_tasks_and_gets_no_second_folder(world, with_git):
    put(world.workspace / "src" / "a.py", "")
    if with_git:
        commit_all(world.workspace)
    world.write(rules=["规则"])
    world.log("below", world.workspace / "src")
    world.remember("k", "v", session="below")
    world.write(session="below", next=["下一步"])
    assert keys(world, world.workspace) == keys(world, world.workspace / "src") == ["k"]
    assert "- 下一步" in get(world.doc())
    assert list(world.workspace.rglob("knowledge-base")) == [world.folder]
    assert not with_git or git(world.workspace, "status", "-s") == ""


def test_a_worktree_shares_the_project_and_removing_it_loses_no_task(world):
    tree = world.root / "tree"
    git(repository(world.workspace), "worktree", "add", "-q", tree)
    world.log("s", tree / "src")
    world.write(rules=["规则"])
    world.remember("k", "v")
    assert "is a git worktree of" in world.run("project", "--workspace", tree).out
    git(world.workspace, "worktree", "remove", tree)
    world.drop_checkpoints()
    world.own(world.logs["s"])
    assert ("- 规则" in get(world.doc()), keys(world, world.workspace)) == (True, ["k"])
    assert len(world.run("task", "list", "--json").json["tasks"]) == 1


@pytest.mark.parametrize("with_git", [True, False])
@pytest.mark.parametrize("other_drive", [True, False])
def test_a_move_is_followed_and_a_new_project_at_the_old_path_starts_empty(world, with_git, other_drive, monkeypatch):
    old, new = world.workspace, world.root / "搬走了"
    if with_git:
        repository(old)
    world.write(rules=["规则"])
    world.write("别的", "other")
    world.remember("k", "v")
    world.turn()
    memory_file = world.memory().path
    monkeypatch.chdir(world.root)
    if other_drive:
        shutil.copytree(old, new)
        shutil.rmtree(old)
    else:
        old.rename(new)
    old.mkdir()
    assert (keys(world, old), keys(world, new)) == ([], ["k"])
    world.workspace = new
    world.write(session="t", next=["下一步"])
    assert all(part in get(world.doc()) for part in ("- 规则", "- 下一步", f"`{new}`"))
    assert (f"`{new}`" in get(world.doc("别的")), world.memory().path) == (True, memory_file)
    world.run("memory", "set", "fresh", "x", "--workspace", old)
    world.own(world.logs["s"])
    world.run("rebuild")
    assert (keys(world, old), keys(world, new), list(old.iterdir())) == (["fresh"], ["k"], [])


def test_clones_are_separate_until_they_are_linked(world):
    clone = world.root / "clone"
    git(world.root, "clone", "-q", repository(world.workspace), clone)
    world.remember("here", "v")
    world.log("there", clone)
    world.remember("there", "v", session="there")
    world.write("克隆里的", "there", rules=["规则"])
    assert keys(world, clone) == ["there"]
    world.run("project", "link", world.workspace, "--workspace", clone)
    assert sorted(keys(world, clone / "src")) == sorted(keys(world, world.workspace)) == ["here", "there"]
    world.turn("链接之后", session="there")
    assert all(text in get(world.doc("克隆里的")) for text in ("- 规则", "链接之后"))


def test_a_copy_of_a_folder_does_not_take_the_project_from_the_original(world):
    world.write()
    world.remember("k", "v")
    copy = shutil.copytree(world.workspace, world.root / "copy")
    assert (keys(world, copy), keys(world, world.workspace)) == ([], ["k"])


def test_a_home_folder_under_git_and_a_shared_parent_join_nothing(world, monkeypatch):
    monkeypatch.setenv("HOME", str(repository(world.root / "user")))
    monkeypatch.setenv("USERPROFILE", str(world.root / "user"))
    one, other = (put(world.root / "user" / "work" / name / "a", "").parent for name in ("one", "other"))
    for folder in (world.root / "user", one):
        world.run("memory", "set", folder.name, "v", "--workspace", folder)
    assert (keys(world, one), keys(world, other)) == (["one"], [])


def test_a_folder_that_was_a_project_of_its_own_inside_a_repository_keeps_its_memory(world):
    inner = repository(world.workspace) / "src"
    put(world.home / "memory" / "projects" / f"{workspace_key(str(inner))}.longterm.md", "- `old` v\n")
    world.run("memory", "set", "outer", "v")
    assert (keys(world, inner), keys(world, world.workspace)) == (["old"], ["outer"])


def test_windows_spellings_of_one_folder_are_one_project(world):
    for session, folder in enumerate(["D:\\Work\\App", "d:/Work/App/"]):
        world.own(Log(f"s{session}", folder).call_turn("memory", action="write", key=f"k{session}", text="v"))
    assert keys(world, "D:\\Work\\App") == ["k0", "k1"]


def test_import_respects_a_project_that_is_off(world):
    put(world.workspace / "src" / "a.py", "")
    world.run("project", "off")
    world.own(world.log("s", world.workspace / "src").turn("不该记下"))
    assert world.run("sessions", "--json").json == []
    world.run("project", "on")
    world.run("import")
    assert len(world.run("sessions", "--json").json) == 1


def test_a_session_that_began_while_its_project_was_off_stays_out(world):
    world.run("project", "off")
    private = Log("private", world.workspace, clock.now()).turn("不该记下")
    time.sleep(0.05)
    world.run("project", "on")
    assert "switched off" in str(world.own(private, Log("later", world.workspace, clock.now()).turn("可以记下")))
    assert world.app.store.sessions() == ["later"]


def test_linking_joins_tasks_of_one_name_and_loses_no_item(world):
    other = put(world.root / "other" / "a.txt", "").parent
    world.write(rules=["这边的"])
    world.log("there", other)
    world.write(session="there", rules=["那边的"])
    world.run("project", "link", world.workspace, "--workspace", other)
    assert (world.documents(), sorted(world.task()["sections"]["rules"])) == (["部署"], ["这边的", "那边的"])


def test_an_open_session_does_not_hand_its_project_to_a_new_folder_at_the_old_path(world, monkeypatch):
    world.write(rules=["规则"])
    world.remember("k", "v")
    monkeypatch.chdir(world.root)
    moved = world.workspace.rename(world.root / "moved")
    world.workspace.mkdir()
    world.turn("搬走之后")
    assert (keys(world, moved), keys(world, world.workspace), list(world.workspace.iterdir())) == (["k"], [], [])
    world.run("render", "--workspace", moved)
    world.turn("又一轮")
    assert all(text in get(moved / "knowledge-base" / "部署.md") for text in ("搬走之后", "又一轮"))


def test_a_link_to_a_subfolder_and_a_worktree_of_a_moved_checkout_lead_to_the_project(world, monkeypatch):
    git(repository(world.workspace), "worktree", "add", "-q", world.root / "tree")
    world.remember("k", "v")
    link(world.root / "short", world.workspace / "src")
    assert keys(world, world.root / "short") == ["k"]
    monkeypatch.chdir(world.root)
    world.workspace.rename(world.root / "moved")
    assert keys(world, world.root / "tree") == ["k"]


def test_linking_does_not_switch_a_project_on(world):
    world.run("project", "off")
    other = put(world.root / "other" / "a", "").parent
    assert "switched off" in world.run("project", "link", other, code=1).err
