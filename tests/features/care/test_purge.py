"""After a purge, a byte search finds nothing that only that session said."""

import shutil
from contextlib import suppress

import pytest

from kbproj.base import files
from tests.support.world import ROOT, edit, get, holding, put, reformat

SAID = "xyzzy plans for the quarter"


def traces(world, text="xyzzy"):
    world.restart()
    return holding(text, world.home / "kbproj", world.workspace)


def talk(world):
    world.write("别的", "other", rules=["留下的规则"])
    world.finish(
        world.log().ask(SAID).todos(pending=["xyzzy to do"]).run("touch xyzzy.txt").run("xyzzy", "no", 1).end()
    )
    world.turn("second", "xyzzy answer")
    world.run("search", "quarter")


@pytest.mark.parametrize(
    "then",
    [
        lambda world, path: None,
        lambda world, path: path.unlink(),
        lambda world, path: reformat(path),
        lambda world, path: edit(path, "(nothing yet)", "A rule of my own"),
        lambda world, path: world.write("Named", next=["Go on"], note="xyzzy note"),
        lambda world, path: world.write("别的"),
        lambda world, path: world.run("compact"),
    ],
    ids=["untouched", "deleted", "reformatted", "edited", "named", "joined", "compacted"],
)
def test_nothing_remains(world, then):
    talk(world)
    then(world, world.doc(SAID))
    world.render()
    kept = holding("A rule of my own", world.folder)
    world.run("purge", "--session", "s", "--yes")
    assert traces(world) == []
    assert len(holding("A rule of my own", world.folder)) == len(kept)
    assert "留下的规则" in get(world.doc("别的"))
    world.run("verify")


def test_a_session_that_was_briefed_on_it_is_listed(world):
    talk(world)
    assert SAID in "".join(world.step("continue", "next"))
    world.finish(world.log("next").say("Going on").end())
    assert "holds words of it: session next" in world.run("purge", "--session", "s", "--yes").out
    assert [name for name in traces(world) if "/session/next/" not in name] == []


@pytest.mark.parametrize("writes", range(12))
def test_a_kill_in_the_middle_loses_nothing_else_and_a_second_run_finishes(world, monkeypatch, writes):
    talk(world)
    world.remember("k", "留下的记忆", session="other")
    left, real = [writes], files.replace

    def dying(*paths):
        left[0] -= 1
        if left[0] < 0:
            raise SystemError
        real(*paths)

    with monkeypatch.context() as patch, suppress(SystemError):
        patch.setattr(files, "replace", dying)
        world.run("purge", "--session", "s", "--yes", code=None)
    world.restart()
    assert (world.task("别的")["sections"], world.entries()) == ({"rules": ["留下的规则"]}, {"k": "留下的记忆"})
    world.run("purge", "--session", "s", "--yes")
    assert traces(world) == []


def test_a_session_in_a_store_of_format_1_is_erased(world):
    shutil.copytree(ROOT / "fixtures" / "stores" / "format-1" / "kbproj", world.home / "kbproj")
    question = world.dump("journal", "stopped")["turns"][0]["question"]
    assert traces(world, question)
    world.run("purge", "--session", "stopped", "--yes")
    assert traces(world, question) == []
    world.run("verify")


def test_a_session_of_a_project_that_has_joined_another_is_erased_from_both(world):
    talk(world)
    other = put(world.root / "other" / "a.txt", "").parent
    world.run("project", "link", other)
    assert holding("xyzzy", other)
    world.run("purge", "--session", "s", "--yes")
    assert traces(world) + holding("xyzzy", other) == []


def test_erasing_reaches_a_former_key_and_a_project_that_was_linked(world):
    world.run("memory", "set", "addr", "12 quokka street")
    edit(world.memory().path, "`addr`", "`home`")
    world.run("project", "link", put(world.root / "other" / "a", "").parent)
    world.run("memory", "forget", "home", "--erase")
    assert holding("quokka", world.home) == []


def test_purge_finds_a_folder_that_has_just_moved_and_names_team_memory(world, monkeypatch):
    world.turn("Investigate the quokka merger")
    world.remember("shared", "kookaburra", scope="team")
    monkeypatch.chdir(world.root)
    moved = world.workspace.rename(world.root / "moved")
    monkeypatch.chdir(moved)
    assert "team memory that it wrote: shared" in world.run("purge", "--session", "s", "--yes").out
    assert holding("quokka", world.home, moved) == []


def test_erasing_leaves_another_key_that_had_the_same_value(world):
    for key in ("cache", "lint"):
        world.run("memory", "set", key, "true")
    world.run("memory", "forget", "cache")
    world.run("memory", "forget", "lint", "--erase")
    world.run("memory", "restore", "cache")
    assert world.entries() == {"cache": "true"}
