import os
import subprocess
import sys

import pytest

from kbproj.base.errors import KbError
from kbproj.events.lines import check
from kbproj.features.memory.history import history
from kbproj.log.sessions import SessionWriter
from kbproj.log.store import Store
from tests.support.logs import Log
from tests.support.world import get, put, tree


def stored(world, session="s"):
    return world.app.store.session(session).existing().path


def test_redelivery_changes_nothing(world):
    log = Log().turn("一").turn("二")
    writer = SessionWriter(world.app.store, log.header_line)
    for start, end in [(0, 3), (1, 6), (0, 2), (4, 8), (0, 8)]:
        writer.put(map(check, log.lines[start:end]))
    assert stored(world).read_bytes() == log.content()
    assert writer.added == 8


def test_the_same_seq_with_other_content_is_a_conflict_that_dsh_wins(world):
    world.deliver(Log().turn("一").turn("只有我们有"))
    theirs = Log().turn("一").turn("DSH 的")
    theirs.save(world.home / "sessions")
    assert "conflict in session/s: seq 5" in world.run("import", code=1).err
    assert stored(world).read_bytes() == theirs.content()
    assert "只有我们有" in get(next(stored(world).parent.glob("aside-*")))
    assert world.dump("journal", "s")["turns"][1]["question"] == "DSH 的"


def test_a_colleagues_copy_neither_replaces_nor_continues_this_homes_session(world):
    mine = Log().turn("我的")
    world.own(mine)
    for theirs in (Log().turn("别人的"), Log().turn("我的").turn("别人接着问的")):
        assert "passed over" in world.run("import", theirs.save(world.root)).err
        assert stored(world).read_bytes() == mine.content()


def test_events_that_dsh_lost_in_a_crash_are_set_aside(world):
    world.deliver(Log().turn("一").turn("只有我们有"))
    Log().turn("一").save(world.home / "sessions")
    assert "ends before seq 4" in world.run("import", code=1).err
    assert stored(world).read_bytes() == Log().turn("一").content()


def test_a_torn_tail_is_invisible_to_readers_and_mended_by_the_next_writer(world):
    log = Log().turn("一")
    world.deliver(log)
    put(stored(world), log.content() + log.ask("二").lines[-2][:25])
    assert world.run("dump", "journal", "--session", "s").json["seq"] == 3
    world.deliver(log)
    assert stored(world).read_bytes() == log.content()


def test_several_processes_import_one_log_at_once(world):
    log = Log(cwd=world.workspace)
    for number in range(300):
        log.call_turn("memory", action="write", key=f"k{number}", text="x" * 15_000)
    log.save(world.home / "sessions")
    imports = [subprocess.Popen([sys.executable, "-m", "kbproj", "import"]) for _ in range(4)]
    assert [process.wait() for process in imports] == [0] * 4
    assert stored(world).read_bytes() == log.content()
    assert len(history(world.memory())) == 300


def test_the_store_is_for_its_owner_only(world):
    world.turn()
    world.remember("k", "v")
    if os.name == "posix":
        for path in (world.home / "kbproj", stored(world), world.memory().path):
            assert path.stat().st_mode & 0o077 == 0
    assert get(world.folder / ".gitignore").endswith("\n*\n")


def test_a_newer_store_is_refused_untouched(world):
    world.own(Log().turn("一"))
    put(world.home / "kbproj" / "format", "3\n")
    before = tree(world.home)
    assert "format 3" in world.run("rebuild", code=1).err
    with pytest.raises(KbError):
        Store(world.home / "kbproj")
    assert tree(world.home) == before


def test_reading_creates_no_store(world):
    for command in ("sessions", "dump", "rebuild"):
        world.run(command)
    assert not world.home.exists()
