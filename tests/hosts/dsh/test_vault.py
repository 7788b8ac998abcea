"""The vault's index and guard, by what the real DSH sent the model and wrote to the disk."""

import json
import os
import re
import shutil
import sys
import time

import pytest

from kbproj.base.files import zstd
from kbproj.features.memory.history import history
from tests.support.live import CONTRACT, commit_all, git, shell
from tests.support.scripted_dsh import call, say
from tests.support.world import eventually, get, put

COMPACTING = "- {id: compaction-basic, config: {thresholdRatio: 0.02, retainTokens: 200}}"
POWERSHELL = """
- {id: tool-bash, disabled: true}
- {id: bash-sandbox, disabled: true}
- {id: tool-pwsh, disabled: false}
- {id: pwsh-sandbox, disabled: false}
"""


def write(path):
    return call("write", file_path=str(path), content="新的\n")


def denied(results):
    return ["[kbproj guard]" in text for text in results]


def test_the_index_is_sent_once_and_again_when_the_vault_changes(live):
    vault = live.with_vault(refreshIntervalMs=50)
    commit_all(vault)
    with live.running():
        live.turn(shell("sleep 0.2"))
        [block] = live.sent("kb-context")
        assert "`知识/运维/` notes: 1 (网络 1), latest 2026-10-09" in block
        assert "uncommitted files: 0" in block
        live.turn(write(vault / "笔记" / "新草稿.md"))
        assert re.search("to sort: 2.*新草稿.md.*uncommitted files: 1", live.sent("kb-context")[1], re.DOTALL)
        live.turn(shell(f"rm '{vault}/笔记/新草稿.md'"))
        opening, *changed, _ = live.sent("kb-context")[2].splitlines()
        assert (opening, len(changed)) == ("<kb-context update>", 2)
        assert set(changed) < set(block.splitlines())
    with live.running() as dsh:
        dsh.resume_session("s")
        live.turn()
        assert len(live.sent("kb-context")) == 3
        live.command("/kb refresh")
        live.turn()
        assert len(live.sent("kb-context")) == 4
    assert "cleared by /kb refresh" in live.world.run("why", "--session", "s").out


def test_the_step_after_a_write_sees_it_without_waiting_for_a_watcher_or_a_backstop_scan(live):
    vault = live.with_vault(refreshIntervalMs=10**9)
    with live.running():
        _, status = live.turn([write(vault / "笔记" / "新草稿.md"), call("kb_status")])
        assert "新草稿.md" in status
        live.turn(write(vault / "笔记" / "又一篇.md"))
        assert "又一篇.md" in live.sent("kb-context")[2]


def test_the_watcher_notices_a_commit_from_outside(live):
    vault = live.with_vault(refreshIntervalMs=10**7)
    commit_all(vault)
    with live.running():
        live.turn()
        put(vault / "经验" / "一.md", "x")
        commit_all(vault)
        commit = git(vault, "log", "-1", "--format=%h").strip()
        eventually(lambda: live.turn() == [] and commit in live.sent("kb-context")[-1])
    assert "`经验/` notes: 1" in "".join(live.sent("kb-context"))


def test_compaction_brings_the_blocks_back_once_and_shuts_the_guard(live, world):
    vault = live.with_vault()
    world.run("memory", "set", "k", "记得的事")
    put(world.workspace / "big.txt", "lorem ipsum dolor sit amet\n" * 1500)
    with live.running(COMPACTING):
        live.turn(call("read", file_path=str(vault / "CLAUDE.md")))
        while "compaction/summary" not in world.run("log", "--session", "s").out:
            live.turn([say("很长的回答。" * 3000), call("read", file_path="big.txt")])
        assert (len(live.sent("kb-context")), len(live.sent("kb-memory"))) == (1, 1)
    with live.running() as dsh:
        dsh.resume_session("s")
        assert "compaction" in live.turn(write(vault / "a.md"))[0]
    assert "cleared by compaction" in world.run("why", "--session", "s").out


def test_a_write_is_denied_until_the_contract_is_read_and_again_after_kb_forget(live, world):
    vault = live.with_vault()
    with live.running():
        [denial] = live.turn(write(vault / "知识" / "a.md"))
        assert not (vault / "知识" / "a.md").exists()
        assert all(part in denial for part in ("a.md", "维护细则.md", "笔记"))
        arguments = json.loads(re.search(r"read\((.*)\)", denial)[1])
        assert denied(live.turn(call("read", **arguments), write(vault / "知识" / "a.md"))) == [False, False]
        assert get(vault / "知识" / "a.md") == "新的\n"
        assert "允许写入" in live.command("/kb contract")
        assert "禁止写入" in live.command("/kb forget")
        assert denied(live.turn(write(vault / "b.md"))) == [True]
    eventually(lambda: not live.sidecars())
    explained = world.run("why", "--session", "s", "--json").json["guard"]
    assert (explained["code"], len(explained["events"])) == ("forgotten", 4)
    assert "is open" in world.run("why", "--session", "s", "--at", explained["events"][1]["seq"]).out


def test_drafts_pass_and_relative_paths_and_shells_are_resolved(live):
    vault = live.with_vault()
    commit_all(vault)
    with live.running():
        results = live.turn(
            write(vault / "笔记" / "a.md"),
            shell(f"git -C '{vault}' clean -fdn"),
            shell(f"git -C '{vault}' stash list"),
            shell("echo x > 知识/a.md", workdir=str(vault)),
            shell(f"robocopy . '{vault}/知识' /E"),
            call("working_directory", cd=str(vault)),
            write("知识/a.md"),
            call("edit", file_path="设备/台式机.md", old_string="10", new_string="11"),
            write("笔记/../b.md"),
            write("笔记/b.md"),
        )
    assert denied(results) == [False, False, False, True, True, False, True, True, True, False]
    assert git(vault, "-c", "core.quotepath=off", "status", "-s") == "?? 笔记/a.md\n?? 笔记/b.md\n"


@pytest.mark.skipif(not shutil.which("pwsh"), reason="PowerShell is not installed")
def test_powershell_is_guarded(live):
    vault = live.with_vault()
    with live.running(POWERSHELL):
        results = live.turn(*(shell(f"Set-Content '{vault}/{name}' x", "pwsh") for name in ("a.md", "笔记/a.md")))
    assert denied(results) == [True, False]
    assert [(vault / name).exists() for name in ("a.md", "笔记/a.md")] == [False, True]


def test_a_read_of_30_days_ago_has_lapsed(live, world):
    vault = live.with_vault()
    with live.running():
        live.turn(call("read", file_path=str(vault / "CLAUDE.md")))
    eventually(lambda: not live.sidecars())
    [log] = world.home.glob("sessions/*/s/*.zstd")
    earlier = lambda found: b'"%s":%d' % (found[1], int(found[2]) - 30 * 86_400_000)  # noqa: E731
    lines = re.sub(rb'"(time0?|createdAt)":(\d{13})', earlier, zstd.decompress(log.read_bytes())).splitlines(
        keepends=True
    )
    checked = {zstd.CompressionParameter.checksum_flag: 1}
    log.write_bytes(b"".join(zstd.compress(line, options=checked) for line in lines))
    with live.running() as dsh:
        dsh.resume_session("s")
        assert "7 days" in live.turn(write(vault / "a.md"))[0]
    assert not (vault / "a.md").exists()


def test_the_contract_must_be_read_whole_and_again_if_someone_else_changed_it(live):
    vault = live.with_vault()
    contract = put(vault / "CLAUDE.md", "\ufeff" + "长" * 1999 + "😀😀\r\n" + CONTRACT)
    read = call("read", file_path=str(contract), limit=2)
    with live.running():
        assert '"offset":3' in live.turn(read, write(vault / "a.md"))[1]
        assert denied(live.turn(call("read", file_path=str(contract), offset=3), write(vault / "a.md"))) == [False] * 2
        os.utime(contract)
        own = call("edit", file_path=str(contract), old_string="MOC", new_string="目录")
        assert denied(live.turn(write(vault / "b.md"), read, own, write(vault / "c.md"))) == [False] * 4
        time.sleep(0.05)
        put(contract, get(contract).replace("目录。", "别处。"))
        assert "someone else changed" in live.turn(write(vault / "d.md"))[0]
        assert denied(live.turn(call("read", file_path=str(contract)), write(vault / "d.md"))) == [False] * 2


def test_calls_inside_run_code_are_guarded_and_a_nested_read_counts_at_once(live):
    vault = live.with_vault()
    read, nested = (f"await tools.{tool}({json.dumps(given)});" for tool, given in [
        ("read", {"file_path": str(vault / "CLAUDE.md")}), ("write", {"file_path": str(vault / "a.md"), "content": "x"})
    ])  # fmt: skip
    with live.running("- {id: tools, config: {mode: ptc}}"):
        assert denied(live.turn(call("run_code", code=nested, description="write"))) == [True]
        assert not (vault / "a.md").exists()
        remember = 'return await tools.memory({action: "write", key: "k", text: "v"})'
        assert "Saved" in live.turn(call("run_code", code=read + nested + remember, description="both"))[0]
    assert (vault / "a.md").exists()
    live.world.run("import")
    assert len(history(live.world.memory())) == 1


def test_a_subagent_is_guarded_but_gets_no_index(live):
    vault = live.with_vault()
    with live.running():
        # The parent sleeps meanwhile, so the next two replies go to the subagent.
        live.turn(
            [call("subagent", description="d", prompt="子任务"), shell("sleep 1")], write(vault / "a.md"), say("被拦")
        )
    child = json.dumps(live.model.requests[2], ensure_ascii=False)
    assert "[kbproj guard]" in child
    assert "<kb-context>" not in child
    assert not (vault / "a.md").exists()


@pytest.mark.skipif(os.name == "nt", reason="it uses bash")
def test_a_persistent_shell_remembers_its_directory(live):
    vault = live.with_vault()
    patch = """
- {id: tool-bash, disabled: true}
- insert:
    - {id: terminal, name: '@deepseek-ai/dsh-terminal'}
    - {id: terminal-bash, name: '@deepseek-ai/dsh-terminal-bash'}
    - {id: persistent, name: '@deepseek-ai/dsh-tool-bash-persistent'}
    - {id: editor, name: '@deepseek-ai/dsh-tool-str-replace-editor'}
"""
    create = call("str_replace_editor", command="create", path=str(vault / "b.md"), file_text="x")
    with live.running(patch):
        results = live.turn(call("bash", command=f"cd '{vault}'"), call("bash", command="touch a.md"), create)
    assert denied(results) == [False, True, True]


def test_status_and_check_answer_as_commands_and_as_tools(live):
    vault = live.with_vault(pythonPath=sys.executable)
    put(vault / "知识库规则" / "check.py", "print('扫描文件: 3\\n⚠️ 警告 (1):\\n  缺少 MOC')")
    with live.running():
        status, lenient, strict = live.turn(call("kb_status"), call("kb_check"), call("kb_check", strict=True))
        assert "缺少 MOC" in live.command("/kb check")
        assert "kb_status, kb_check" in live.command("/kb status")
        assert "用法" in live.command("/kb nonsense")
    assert "`设备/台式机.md` 2026-10-01" in status
    assert ("passed" in lenient, "failed" in strict) == (True, True)


MCP_SERVER = """
import json, sys, time
from pathlib import Path

tools = ["read_note", "write_note"]
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "tools/call":
        tools.append("delete_note")
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True)
        time.sleep(0.1)
    result = {
        "initialize": {
            "protocolVersion": request.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {"listChanged": True}},
            "serverInfo": {"name": "notes", "version": "1"},
        },
        "tools/list": {"tools": [{"name": n, "inputSchema": {"type": "object"}} for n in [*tools, f"v{len(tools)}"]]},
    }.get(request["method"], {"content": []})
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def test_an_mcp_servers_writing_tools_are_hidden_also_when_they_come_late(live, world):
    live.install(hideMcpWriteTools=True)
    server = {
        "serverName": "basic-memory",
        "transport": "stdio",
        "command": sys.executable,
        "args": [str(put(world.root / "mcp.py", MCP_SERVER))],
    }
    patch = json.dumps([{"insert": [{"id": "mcp", "name": "@deepseek-ai/dsh-mcp-client", "config": server}]}])

    def offered():
        live.turn()
        return {
            tool["name"].rpartition("__")[2] for tool in live.model.requests[-1]["tools"] if "mcp__" in tool["name"]
        }

    with live.running(patch):
        eventually(lambda: "v2" in offered())
        live.turn(call("mcp__basic-memory__read_note"))
        eventually(lambda: "v3" in offered())
        assert "delete_note" in live.command("/kb status")
    assert not any(
        re.search("mcp__.*(write|delete)", tool["name"]) for request in live.model.requests for tool in request["tools"]
    )


@pytest.mark.skipif(os.name == "nt", reason="it uses bash")
def test_what_is_typed_into_a_terminal_is_guarded(live):
    vault = live.with_vault()
    patch = """
- insert:
    - {id: terminal, name: '@deepseek-ai/dsh-terminal'}
    - {id: terminal-bash, name: '@deepseek-ai/dsh-terminal-bash'}
    - {id: tool-terminal, name: '@deepseek-ai/dsh-tool-terminal'}
"""
    with live.running(patch):
        [opened] = live.turn(call("terminal_open", type="shell"))
        terminal = re.search(r"pty-\d+", opened)[0]
        typed = [f"touch '{vault}/a.md'", f"cd '{vault}'", "ls", "touch b.md", "touch 笔记/c.md"]
        results = live.turn(*(call("terminal_send", sessionId=terminal, text=text) for text in typed))
    assert denied(results) == [True, False, False, True, False]
    assert [(vault / name).exists() for name in ("a.md", "b.md", "笔记/c.md")] == [False, False, True]
