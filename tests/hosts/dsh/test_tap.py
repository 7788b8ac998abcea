"""The plugin inside the real DSH: no gaps, and no harm."""

import json
import threading
import time
from contextlib import suppress

from tests.support.live import shell, texts
from tests.support.scripted_dsh import call, harness, say
from tests.support.world import eventually, get, put


def pause(seconds=1):
    return shell(f"echo x > started; sleep {seconds}")


def test_a_turn_yields_its_document_and_the_tools_are_in_the_first_request(live, world):
    live.install()
    with live.running():
        live.turn(call("write", file_path="a.md", content="x"), say("写好了"), question="整理部署说明")
        eventually(lambda: "写好了" in get(world.doc("整理部署说明")) and get(world.folder / "index.md"))
        status = live.command("/kb status")
    assert "改动：`a.md`" in get(world.doc("整理部署说明"))
    assert "运行正常" in status
    assert "/kb" in status
    first = live.model.requests[0]
    assert {"knowledge_base", "memory", "kb_search"} <= {tool["name"] for tool in first["tools"]}
    assert "kb_check" not in {tool["name"] for tool in first["tools"]}
    assert "## Knowledge base" in "".join(texts(first))
    live.assert_no_gap()
    world.run("status")
    assert json.loads(get(world.home / "kbproj" / "sidecar.log").splitlines()[0])["event"] == "started"


def test_an_older_session_a_resume_a_fork_and_compaction_leave_no_gap(live, world):
    put(world.workspace / "big.txt", "a" * 1999 + "😀\n" + "lorem ipsum dolor sit amet\n" * 1500)
    with live.running():
        live.turn(say("安装之前"), question="旧会话")
    live.install()
    with live.running() as dsh:
        dsh.resume_session("s")
        live.turn(call("subagent_fork", description="review", prompt="复核"), say("好"), say("好"))
        eventually(lambda: len(world.run("sessions", "--json").json) == 2)
        time.sleep(1)
    with live.running("- {id: compaction-basic, config: {thresholdRatio: 0.02, retainTokens: 200}}") as dsh:
        dsh.resume_session("s")
        for _ in range(4):
            live.turn([say("很长的回答。" * 3000), call("read", file_path="big.txt")])
    live.assert_no_gap()
    assert "compaction/summary" in world.run("log", "--session", "s").out
    assert world.documents() == ["旧会话"]
    assert "安装之前" in get(world.doc("旧会话"))


def test_killing_the_sidecar_mid_turn_loses_nothing(live, world):
    live.install()
    with live.running():
        killer = live.during_the_pause(lambda: live.sidecars()[0].kill())
        _, written = live.turn(pause(0.2), call("memory", action="write", key="k", text="v"), say("完成了"))
        killer.join()
        status = live.command("/kb status")
    assert "Saved" in written
    assert "重启 1 次" in status
    assert "the sidecar exited" in status
    live.assert_no_gap()
    assert "完成了" in get(world.doc("问题"))


def test_a_frozen_sidecar_delays_the_turn_once_and_the_guard_allows(live, world):
    vault = live.with_vault()
    with live.running():
        freezer = live.during_the_pause(lambda: live.sidecars()[0].suspend())
        writes = [call("write", file_path=str(vault / f"{n}.md"), content="x") for n in range(5)]
        live.turn(pause(), *writes, say("完成了"))
        freezer.join()
        assert "kbproj doctor" in live.command("/kb status")
    assert (vault / "4.md").exists()
    live.assert_no_gap()
    assert "完成了" in get(world.doc("问题"))
    faults = [fault["message"] for fault in world.run("status", "--json", code=1).json["faults"]]
    assert all(any(f"{vault / f'{n}.md'} ran unguarded" in fault for fault in faults) for n in range(5))


def test_a_frozen_sidecar_is_replaced_and_catches_up(live, world):
    live.install()
    with live.running():
        live.turn(say("一"))
        live.sidecars()[0].suspend()
        live.turn(say("冻结期间"))
        eventually(lambda: "冻结期间" in get(world.doc("问题")), 30)
    live.assert_no_gap()


def test_killing_dsh_leaves_no_process_and_the_session_resumes(live, world):
    live.install()
    with suppress(Exception), live.running():
        live.during_the_pause(live.kill_dsh)
        live.turn(pause(2))
    eventually(lambda: not live.sidecars())
    with live.running() as dsh:
        dsh.resume_session("s")
        live.turn(say("回来了"))
    live.assert_no_gap()
    assert [turn["status"] for turn in world.dump("journal", "s")["turns"]] == ["interrupted", "completed"]
    assert "已中断" in get(world.doc("问题"))
    world.run("verify")


def test_an_aborted_turn_is_shown_as_such(live, world):
    live.install()
    with live.running() as dsh:
        canceller = live.during_the_pause(lambda: live.command(None))
        live.model.play(pause(5))
        dsh.run("问题", session_id="s")
        canceller.join()
    live.assert_no_gap()
    assert "已中止" in get(world.doc("问题"))


def test_a_sidecar_that_cannot_start_harms_no_turn_and_is_reported(live, world):
    live.with_vault()
    runtime = world.home / "profiles" / "sdk" / "node_modules" / "dsh-kbproj" / "runtime.json"
    put(runtime, json.dumps(json.loads(runtime.read_bytes()) | {"python": str(world.root / "gone")}))
    with live.running():
        _, refused = live.turn(call("write", file_path=str(live.vault / "a.md"), content="x"), call("kb_status"))
        assert "did not start" in live.command("/kb status")
    assert (live.vault / "a.md").exists()
    assert "kbproj doctor" in refused
    assert "fix: run `kbproj install --profile sdk`" in world.run("doctor", code=1).out


def test_a_store_that_cannot_be_written_harms_no_turn(live, world):
    live.with_vault()
    put(world.home / "kbproj" / "session", "in the way")
    with live.running():
        live.turn(call("write", file_path=str(live.vault / "a.md"), content="x"))
        assert "session" in live.command("/kb status")
        (world.home / "kbproj" / "session").unlink()
        live.turn(say("恢复了"))
    assert (live.vault / "a.md").exists()
    live.assert_no_gap()


def test_a_bad_setting_is_named_and_dsh_still_starts(live):
    assert "maxTurns" in live.install(maxTurns="many", draftDir=".").out
    with live.running():
        live.turn()
        status = live.command("/kb status")
    assert "maxTurns" in status
    assert "draftDir" in status


def test_sessions_reopen_after_uninstall(live, world):
    live.with_vault()
    with live.running():
        live.turn(call("memory", action="write", key="k", text="v"))
    world.run("uninstall", "--profile", "sdk")
    with live.running() as dsh:
        dsh.resume_session("s")
        live.turn(say("还在"))
        assert not live.sidecars()
    assert "memory" not in {tool["name"] for tool in live.model.requests[-1]["tools"]}
    assert world.entries() == {"k": "v"}


def test_two_dsh_processes_and_an_import_share_one_home(live, world):
    live.install()
    with live.running() as one, harness(world.home, world.workspace, live.model) as two:
        work = [
            lambda d=d, s=s: [d.run("同一个任务", session_id=s) for _ in range(8)] for d, s in ((one, "a"), (two, "b"))
        ]
        threads = [threading.Thread(target=job) for job in work]
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            world.run("import", code=None)
    live.assert_no_gap()
    assert [get(world.doc(name)).count("问了什么") for name in world.documents()] == [8, 8]
    assert not list(world.home.glob("kbproj/session/*/aside*"))


def test_a_purged_session_is_logged_no_more_but_is_guarded(live, world):
    vault = live.with_vault()
    with live.running() as dsh:
        live.turn()
        eventually(world.doc("问题").exists)
        assert "is open" in world.run("compact").err
        world.run("purge", "--session", "s", "--yes")
        live.turn()
    with live.running() as dsh:
        dsh.resume_session("s")
        assert "[kbproj guard]" in live.turn(call("write", file_path=str(vault / "b.md"), content="x"))[0]
        live.turn(
            call("read", file_path=str(vault / "CLAUDE.md")), call("write", file_path=str(vault / "a.md"), content="x")
        )
    eventually(lambda: not live.sidecars())
    assert (vault / "a.md").exists()
    assert world.run("sessions", "--json").json == []
    assert world.documents() == []
