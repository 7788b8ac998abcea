import io
import sys
import threading

from kbproj.app.watch import watch_project
from tests.support.logs import Log
from tests.support.world import SESSIONS, edit, eventually, get, put, tree


def test_a_compacted_stream_reads_as_before_and_takes_new_events(world):
    world.turn("部署")
    world.run("import", SESSIONS)
    commands = [("log", "--json", "--session", "basic"), ("dump", "--session", "basic", "--at", 50), ("sessions",)]
    before = [world.run(*command).out for command in commands]
    world.run("compact")
    assert not list(world.home.glob("kbproj/session/*/*.jsonl"))
    world.drop_checkpoints()
    assert [world.run(*command).out for command in commands] == before
    assert world.run("import", SESSIONS, "--json").json["events"] == 0
    assert world.app.store.session("basic").existing().compressed
    assert "basic" in world.run("replay", world.home / "kbproj").out
    world.turn("压缩之后")
    assert get(world.doc()).count("问了什么") == 2
    world.run("verify")


def test_verify_names_each_fault_and_its_fix(world):
    log = Log().turn("一").turn("二")
    world.own(log)
    world.remember("k", "v", session="t")
    world.run("verify")
    stream = world.app.store.session("s").existing().path
    put(stream, log.content().replace(log.lines[2], log.lines[2][:-9] + b"\n").replace(log.lines[5], b""))
    put(world.memory().path, "记忆".encode("gbk"))
    errors = world.run("verify", code=1).err
    assert all(
        part in errors for part in ("line 4: unreadable", "expected seq 5", "verify --repair", "save it as UTF-8")
    )


def test_rebuild_check_reports_a_document_that_is_behind(world):
    world.turn("部署")
    world.own(world.log().turn("离线的一轮"))
    before = tree(world.folder)
    assert "run `kbproj render`" in world.run("rebuild", "--check", code=1).err
    assert tree(world.folder) == before
    world.run("rebuild")
    assert "离线的一轮" in get(world.doc())


def test_rebuild_check_takes_an_emptied_document_for_an_edit_and_an_emptied_memory_file_for_behind(world):
    world.turn("部署")
    world.remember("k", "v")
    put(world.doc(), "")
    assert "has a hand edit" in world.run("rebuild", "--check").err
    put(world.memory().path, "")
    assert f"{world.memory().path} is behind" in world.run("rebuild", "--check", code=1).err


def test_purge_erases_a_session_everywhere_that_kbproj_generated(world, monkeypatch):
    world.write(session="other")
    world.write(rules=["留下的规则"])
    world.turn("xyzzy 秘密", "xyzzy 回答")
    world.remember("k", "它写的记忆")
    world.own(world.logs["s"], Log("fork", world.workspace, parentSession="s"))
    assert world.run("search", "xyzzy", "--json").json["hits"]
    world.restart()
    monkeypatch.setattr(sys, "stdin", io.StringIO(""))
    assert "--yes" in world.run("purge", "--session", "s", code=1).err
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    said = world.run("purge", "--session", "s").out
    assert all(part in said for part in ("DSH's own log", "session fork", "project memory that it wrote: k"))
    assert "purged" in world.run("import").err
    world.run("rebuild")
    assert not [
        name for name, content in (tree(world.home / "kbproj") | tree(world.folder)).items() if b"xyzzy" in content
    ]
    assert world.run("search", "xyzzy", "--json").json["hits"] == []
    assert "留下的规则" in get(world.doc())
    assert "was purged" in world.run("dump", "--session", "s", code=1).err
    world.run("verify")


def test_watch_records_a_save_and_writes_nothing(world):
    world.write(rules=["旧"])
    world.remember("k", "旧")
    stop, notes = threading.Event(), []
    report = lambda outcome: notes.append(outcome.notes)  # noqa: E731
    watcher = threading.Thread(target=watch_project, args=(world.app, world.project, report, stop))
    watcher.start()
    eventually(lambda: notes)
    saved = get(world.memory().path).replace("旧", "新")
    world.memory().path.unlink()
    put(world.root / "temporary", saved).rename(world.memory().path)
    edit(world.doc(), "- 旧", "- 新")
    times = [path.stat().st_mtime_ns for path in (world.doc(), world.memory().path)]
    eventually(lambda: sum(map(len, notes)) == 2)
    stop.set()
    watcher.join()
    assert (world.task()["sections"]["rules"], world.dump("memory")["entries"]["k"]["text"]) == (["新"], "新")
    assert [path.stat().st_mtime_ns for path in (world.doc(), world.memory().path)] == times
