"""Records the sessions `handoff` and `stopped`, and the store that the plugin made of them.

    python -m tests.support.record OUT

It runs the real DSH in a fixed scratch folder, so that the logs name no other path.
"""

import shutil
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from tests.support.live import Live
from tests.support.scripted_dsh import ScriptedModel, call, say
from tests.support.world import World, edit, eventually, get


def stop_midway(live, stop):
    started = live.world.workspace / "started"
    started.unlink(missing_ok=True)
    threading.Thread(target=lambda: eventually(started.exists) and stop()).start()
    live.model.play([say("先跑一遍测试。"), call("bash", command="echo > started; sleep 3", description="test")])
    with suppress(Exception):
        live.dsh.run("跑一遍测试", session_id="stopped")


def record(live):
    world, vault = live.world, live.with_vault()
    note = call("write", file_path=str(vault / "知识" / "运维" / "部署.md"), content="# 部署\n\n服务监听 9090 端口。\n")
    with live.running():
        live.turn(
            note,
            call("read", file_path=str(vault / "CLAUDE.md")),
            note | {"id": "call_again"},
            say("部署说明已写入知识库。"),
            question="把部署说明写进知识库",
            session="handoff",
        )
        live.turn(
            call(
                "knowledge_base",
                action="write",
                task="部署",
                purpose=["把服务部署到测试环境"],
                rules=["先备份配置"],
                next=["验证健康检查"],
                note="端口已确定",
            ),
            call("memory", action="write", key="部署.端口", text="服务监听 9090"),
            call("memory", action="write", key="临时", text="测试机今天重启"),
            call("memory", action="write", scope="user", key="语言", text="回答用中文"),
            say("任务和记忆都记下了。"),
            question="记下进展",
            session="handoff",
        )
        eventually(lambda: "都记下了" in get(world.doc()))
        edit(world.doc(), "- 先备份配置\n", "- 先备份配置\n\n| 环境 | 端口 |\n|---|---|\n| 测试 | 9090 |\n")
        edit(world.memory().path, "服务监听", "服务固定监听")
        live.turn(
            call("memory", action="forget", query="重启"), say("已忘记。"), question="忘掉重启的事", session="handoff"
        )
        stop_midway(live, lambda: live.command(None, "stopped"))
        stop_midway(live, live.kill_dsh)
    eventually(lambda: not live.sidecars())
    with live.running() as dsh:
        dsh.resume_session("stopped")
        live.turn(say("测试通过了。"), question="继续", session="stopped")
    live.assert_no_gap()


if __name__ == "__main__":
    root, out = Path(tempfile.gettempdir(), "sample"), Path(sys.argv[1])
    root.mkdir()
    world = World(root)
    with ScriptedModel() as model:
        record(Live(world, model))
    world.run("compact")
    disposable = shutil.ignore_patterns(
        "*lock", "open", "checkpoints.*", "sidecar.log", "live", "faults", "search", "history"
    )
    shutil.copytree(next(world.home.glob("sessions/*")), out / "sessions", ignore=disposable)
    shutil.copytree(world.home / "kbproj", out / "store" / "kbproj", ignore=disposable)
    shutil.copy(world.doc(), out / "store")
    shutil.rmtree(root)
