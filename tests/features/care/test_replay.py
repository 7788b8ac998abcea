import os
import subprocess
import sys

from tests.support.logs import Log
from tests.support.world import SESSIONS, edit, get, tree


def test_replay_writes_under_out_and_nowhere_else(world):
    evil = Log("../../evil", cwd=world.root / "named").call_turn(
        "knowledge_base", action="write", task="../../../x", rules=["r"]
    )
    other = Log("b", cwd="D:\\..\\..\\win").call_turn("memory", action="write", scope="user", key="k", text="v")
    paths = [log.save(world.root / "logs") for log in (evil, other)]
    before = tree(world.root)
    world.run("replay", *paths, "--out", "out")
    assert {name.split("/")[1] for name in tree(world.root).keys() - before} == {"out"}
    assert len(list((world.workspace / "out").glob("*/knowledge-base/index.md"))) == 2
    world.run("import", *paths)
    assert {name.split("/")[1] for name in tree(world.root).keys() - before} == {"out", "kbproj"}


def test_until_and_at_show_a_past_moment(world):
    world.run("replay", SESSIONS / "basic", "--until", 21, "--out", "out")
    [document] = (world.workspace / "out").glob("*/*/帮我*.md")
    assert "进行中**" in get(document)
    assert "9090" not in get(document)
    world.run("import", SESSIONS)
    assert world.dump("journal", "basic", "--at", 21)["turns"][0]["answer"] == "先写草稿。"


def test_a_second_replay_updates_its_own_files_but_not_an_edited_one(world):
    world.run("replay", SESSIONS, "--until", 31, "--out", "out")
    world.run("replay", SESSIONS, "--out", "out")
    [document] = (world.workspace / "out").glob("*/*/帮我*.md")
    edit(document, "草稿已保存", "我改的")
    assert document.name in world.run("replay", SESSIONS, "--out", "out", code=1).err
    assert "我改的" in get(document)


def test_trace_shows_what_each_event_changed(world):
    path = (
        Log()
        .ask("问")
        .read("C.md")
        .tool("memory", action="write", key="k", text="v")
        .end()
        .command("forget")
        .save(world.root)
    )
    rows = world.run("replay", path, "--trace", "--json").json["trace"]
    changes = {
        (row["seq"], change["projection"], change["path"]): change["after"] for row in rows for change in row["changes"]
    }
    assert changes[1, "journal", "turns[0].question"] == "问"
    assert changes[5, "memory", "entries.k"]["text"] == "v"
    assert changes[7, "contract", "files./work/C.md.revoked"] == "forgotten"
    assert 'journal: turns[0].status: "running" → "completed"' in world.run("replay", path, "--trace").out


def test_dump_has_the_promised_shape(world):
    world.run("import", SESSIONS)
    dumped = world.run("dump", "journal", "--session", "basic").json
    assert [dumped[key] for key in ("projection", "version", "stream", "seq")] == ["journal", 2, "session/basic", 101]
    names = {found["projection"] for found in world.run("dump", "--session", "basic").json}
    assert names == {"contract", "context", "journal", "tasks", "memory"}
    assert "--session" in world.run("dump", "journal", code=2).err
    assert "choose from" in world.run("dump", "nope", code=2).err
    assert "not in the log" in world.run("log", "--session", "nope", code=1).err


def test_output_is_utf8_under_a_gbk_console_and_wrong_usage_exits_2(world):
    command, environment = [sys.executable, "-m", "kbproj", "replay"], os.environ | {"PYTHONIOENCODING": "gbk"}
    done = subprocess.run(
        [*command, Log().turn("笑😀").save(world.root)], capture_output=True, env=environment, check=True
    )
    assert "笑😀" in done.stdout.decode()
    assert subprocess.run(command, capture_output=True).returncode == 2


def test_rebuild_in_several_processes_gives_the_same_states(world):
    world.run("import", SESSIONS)
    expected = world.run("dump", "--session", "basic").out
    world.drop_checkpoints()
    assert "(no readable checkpoint)" in world.run("rebuild", "--jobs", 2).out
    assert world.run("dump", "--session", "basic").out == expected
