"""Logs as they really arrive: torn, damaged, re-saved, or no logs at all."""

import json

import pytest

from kbproj.base.files import zstd
from tests.support.logs import Log
from tests.support.world import SESSIONS, put, tree


def long_log(turns=3, session="s"):
    log = Log(session)
    for number in range(turns):
        log.turn(f"问题 {number}")
    return log


def questions(world, session="s"):
    return [turn["question"] for turn in world.dump("journal", session)["turns"]]


def test_thousands_of_frames_with_a_torn_tail_give_every_complete_event(world):
    log = long_log(1000)
    result = world.run("import", put(world.root / "a.jsonl.zstd", b"".join(log.frames())[:-30]))
    assert "cut short" in result.err
    assert world.run("log", "--session", "s", "--json").out.encode() == b"".join(log.lines[:-1])


def test_reading_goes_on_after_a_damaged_frame(world):
    frames = long_log().frames()
    frames[7] = frames[7][:20] + b"\xff\xff\xff" + frames[7][23:]
    result = world.run("import", put(world.root / "a.jsonl.zstd", b"".join(frames)), code=1)
    [message] = result.err.splitlines()
    assert f"a.jsonl.zstd, byte {sum(map(len, frames[:7]))}: damaged zstd frame" in message
    assert len(questions(world)) == 3


def test_a_damaged_line_is_reported_and_a_whole_copy_mends_it(world):
    log = long_log()
    broken = put(world.root / "a.jsonl", log.content().replace(log.lines[5], log.lines[5][:70] + b"\n"))
    [message] = world.run("import", broken, code=1).err.splitlines()
    assert "a.jsonl, line 7" in message
    assert questions(world) == ["问题 0", "", "问题 2"]
    assert world.app.store.faults.all()
    world.run("import", put(broken, log.content()))
    assert questions(world)[1] == "问题 1"
    assert not world.app.store.faults.all()


def test_a_damaged_copy_takes_nothing_from_a_whole_stream(world):
    log = long_log()
    world.deliver(log)
    del log.lines[5]
    assert "expected seq 5, found 6" in world.run("import", log.save(world.root), code=1).err
    assert questions(world)[1] == "问题 1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not a DSH session log"),
        (b"# notes\n", "not a DSH session log"),
        (b"\xff\xfe{\x00", "not a DSH session log"),
        (b'{"type":"session","version":5,"id":"x"}\n', "format 5"),
        (None, "no such file"),
    ],
)
def test_a_bad_file_gets_one_message_and_the_others_are_still_read(world, content, cause):
    bad = world.root / "bad.jsonl"
    if content is not None:
        put(bad, content)
    result = world.run("import", bad, long_log().save(world.root), code=1)
    [message] = result.err.splitlines()
    assert "bad.jsonl" in message
    assert cause in message
    assert len(questions(world)) == 3


def test_a_log_saved_by_an_editor_gives_the_same_result(world):
    original = SESSIONS / "basic" / "session.v4.jsonl.zstd"
    lines = zstd.decompress(original.read_bytes()).splitlines()
    saved = "\ufeff" + "\r\n\r\n".join(json.dumps(json.loads(line), sort_keys=True) for line in lines)
    edited = put(world.root / "edited.jsonl", saved)
    world.run("replay", original, "--out", "a")
    world.run("replay", edited, "--out", "b")
    assert tree(world.workspace / "a") == tree(world.workspace / "b")
    world.run("import", original)
    assert world.run("import", edited, "--json").json["events"] == 0


def test_an_event_of_the_wrong_shape_is_reported_and_folding_goes_on(world):
    log = Log().add("turn/start", {"turn": "one"}).add("future/event", {"x": 1}).turn("之后")
    assert "session/s, line 2: seq 0" in world.run("import", log.save(world.root), code=1).err
    assert questions(world) == ["之后"]


def test_a_whole_home_is_searched_for_sessions_only(world):
    long_log().save(world.root / "other" / "sessions")
    put(world.root / "other" / "profiles" / "web" / "data.jsonl", "{}\n")
    assert world.run("import", world.root / "other", "--json").json["sessions"] == ["s"]
