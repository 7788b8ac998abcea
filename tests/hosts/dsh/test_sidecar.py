"""The sidecar by itself, over its pipe."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from kbproj.base.errors import KbError
from kbproj.hosts.dsh import helper
from kbproj.hosts.dsh.protocol import VERSION as PROTOCOL
from kbproj.hosts.dsh.protocol import CallTool
from tests.support.live import make_vault
from tests.support.logs import Log
from tests.support.world import eventually, get, put, tree


class Pipe:
    def __init__(self, *options, stderr=None):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "kbproj", *options, "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )

    def send(self, op, lines=(), **request):
        request |= {"op": op, "id": op, "count": len(lines), "health": {}}
        self.process.stdin.write(json.dumps(request).encode() + b"\n" + b"".join(lines))
        self.process.stdin.flush()

    def hear(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, *given, **request):
        self.send(*given, **request)
        return self.hear()

    def open(self, log):
        self.ask("open", session=log.session, header=log.header)
        self.ask("events", log.lines, session=log.session)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def pipe(world):
    pipe = Pipe()
    with pipe.process:
        yield pipe


def test_a_slow_check_and_a_blocked_session_delay_neither_the_guard_nor_another_session(world, pipe):
    vault = make_vault(world.root / "v")
    put(vault / "知识库规则" / "check.py", "import time; time.sleep(60)")
    pipe.ask(
        "configure", protocol=PROTOCOL, profile="p", config={"vaultRoot": str(vault), "pythonPath": sys.executable}
    )
    blocked = Log("blocked", world.workspace)
    pipe.open(blocked)
    pipe.open(Log("s", world.workspace).ask("问"))
    with world.app.store.session("blocked").locked():
        pipe.send("events", blocked.turn("问").lines, session="blocked")
        pipe.send("tool", session="s", name="kb_check")
        reply = pipe.ask("guard", session="s", name="write", call="c", arguments={"file_path": str(vault / "a.md")})
    assert reply["id"] == "guard"
    assert reply["result"]["verdict"] == "deny"


def test_it_drains_before_it_ends(world, pipe):
    pipe.ask("configure", protocol=PROTOCOL, profile="p")
    log = Log("s", world.workspace).turn("最后一轮")
    pipe.send("open", session="s", header=log.header)
    pipe.send("events", log.lines, session="s")
    pipe.process.stdin.close()
    assert pipe.process.wait(20) == 0
    assert world.documents() == ["最后一轮"]


def test_a_plugin_from_another_version_is_told_the_fix(pipe):
    assert "kbproj install --profile p" in pipe.ask("configure", protocol=0, profile="p")["error"]


def test_sessions_idle_for_a_week_are_compacted(world, pipe):
    world.own(Log("old").turn("问"), Log("new").turn("问"))
    old, new = (world.app.store.session(name) for name in ("old", "new"))
    os.utime(old.existing().path, (time.time() - 8 * 86400,) * 2)
    pipe.ask("configure", protocol=PROTOCOL, profile="p")
    eventually(lambda: old.existing().compressed)
    assert not new.existing().compressed


def test_the_tab_shows_a_session_that_is_not_open_without_logging_it(world, pipe):
    world.write(session="other")
    pipe.ask("configure", protocol=PROTOCOL, profile="p")
    reply = pipe.ask("tab", session="s", header=Log("s", world.workspace).header, body={"view": "tasks"})
    assert reply["result"]["data"]["matching"] == 1
    assert world.app.store.sessions() == ["other"]


def test_crashed_sessions_are_finished_from_dshs_files_though_one_is_damaged(world, pipe):
    for name in ("bad", "good"):
        log = Log(name, world.workspace).turn(name)
        world.deliver(log)
        log.turn("崩溃前的最后一轮").save(world.home / "sessions")
        put(world.home / "kbproj" / "live" / name, name)
    world.run("compact")
    put(world.app.store.session("bad").existing().path, "junk")
    pipe.ask("configure", protocol=PROTOCOL, profile="p")
    assert eventually(lambda: "最后一轮" in get(world.doc("good")))


def test_a_question_ahead_of_the_events_is_answered_only_if_they_cannot_matter(world, pipe):
    vault = make_vault(world.root / "v")
    pipe.ask("configure", protocol=PROTOCOL, profile="p", config={"vaultRoot": str(vault)})
    pipe.open(Log("s", world.workspace).ask("问"))

    def guard(folder, **more):
        arguments = {"file_path": str(folder / "a.md")}
        return pipe.ask("guard", session="s", name="write", call="c", arguments=arguments, **more)["result"]

    assert guard(world.workspace, ahead=True) == {"verdict": "allow"}
    assert guard(vault, ahead=True) == {"verdict": "ask-again"}
    assert "CLAUDE.md" in guard(vault)["reason"]


def test_an_unknown_request_gets_an_error_and_the_next_is_answered(pipe):
    assert "'dance'" in pipe.ask("dance")["error"]
    assert "session" in pipe.ask("step")["error"]
    assert pipe.ask("ping")["result"]["protocol"] == PROTOCOL


def test_verbose_shows_the_session_turn_and_call_of_each_request(world):
    pipe = Pipe("--verbose", stderr=subprocess.PIPE)
    with pipe.process:
        pipe.ask("configure", protocol=PROTOCOL, profile="p")
        pipe.open(Log("s", world.workspace).ask("问"))
        pipe.ask("tool", session="s", name="kb_status", call="c7")
        pipe.process.stdin.close()
        [line] = [line for line in pipe.process.stderr.read().decode().splitlines() if "c7" in line]
    assert json.loads(line).items() >= {"session": "s", "turn": 1, "op": "tool", "call": "c7"}.items()


def test_after_a_backup_is_restored_under_it_a_write_is_visible(world, pipe):
    pipe.ask("configure", protocol=PROTOCOL, profile="p")
    pipe.open(Log("s", world.workspace).ask("问"))

    def remember(key):
        arguments = {"action": "write", "key": key, "text": f"{key} 的值"}
        return pipe.ask("tool", session="s", name="memory", call=key, arguments=arguments)["result"]

    remember("一")
    backup = tree(world.home / "kbproj" / "workspace")
    remember("二")
    remember("三")
    for name, content in backup.items():
        put(world.home / "kbproj" / "workspace" / name, content)
    assert "Saved" in remember("四")
    assert "四 的值" in pipe.ask("tool", session="s", name="memory", arguments={"action": "read"})["result"]
    assert world.entries().keys() == set("一二三四")


def test_a_helper_searches_is_replaced_if_it_dies_and_ends_with_the_sidecar(world, pipe):
    put(world.workspace / "a.md", "网关的超时是 45 秒")
    pipe.ask("configure", protocol=PROTOCOL, profile="p")
    pipe.open(Log("s", world.workspace).ask("问"))

    def search(**arguments):
        return pipe.ask("tool", session="s", name="kb_search", arguments=arguments)

    assert "a.md:1" in search(query="网关超时")["result"]
    assert "did you mean query" in search(quer="x")["error"]
    for child in psutil.Process(pipe.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):  # On Windows its console ends with it.
            child.kill()
    assert eventually(lambda: "a.md:1" in search(query="网关超时").get("result", ""))
    helpers = psutil.Process(pipe.process.pid).children(recursive=True)
    pipe.process.stdin.close()
    assert helpers and eventually(lambda: not any(map(is_alive, helpers)))


def test_an_idle_helper_ends_and_another_takes_the_next_search(world, monkeypatch):
    monkeypatch.setattr(helper, "IDLE_SECONDS", 0.1)
    world.remember("端口", "固定用 9090")
    asked = helper.Helper(world.app)
    request = CallTool(op="tool", session="s", name="memory_search", arguments={"query": "端口"})
    for _ in range(2):
        before = set(psutil.Process().children())
        assert "9090" in asked.ask(request, world.session(), "en")
        eventually(lambda before=before: set(psutil.Process().children()) <= before)


def test_a_frozen_helper_is_replaced(world, monkeypatch):
    world.remember("端口", "固定用 9090")
    asked, before = helper.Helper(world.app), set(psutil.Process().children())
    request = CallTool(op="tool", session="s", name="memory_search", arguments={"query": "端口"})
    asked.ask(request, world.session(), "en")
    for child in set(psutil.Process().children()) - before:
        child.suspend()
    with monkeypatch.context() as hurried, pytest.raises(KbError, match="try again"):
        hurried.setattr(helper, "PING_SECONDS", 0.05)
        asked.ask(request, world.session(), "en")
    assert "9090" in asked.ask(request, world.session(), "en")
    asked.stop()
