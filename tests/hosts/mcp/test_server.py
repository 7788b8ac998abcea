"""`kbproj mcp` as a child process, through the SDK's client."""

import os
import sys
from contextlib import contextmanager

import psutil
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tests.support.scripted_dsh import call, say
from tests.support.world import edit, get, holding


@contextmanager
def connected(cwd, *options, mode="auto"):
    arguments = ["-m", "kbproj", "mcp", *map(str, options)]
    child = StdioServerParameters(command=sys.executable, args=arguments, cwd=cwd, env=dict(os.environ))
    client = Client(child, client_info=Implementation(name="Other Agent", version="1"), mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):

        def use(tool, *, fails=False, **arguments):
            result = portal.call(client.call_tool, tool, arguments)
            assert result.is_error == fails, result
            return result.content[0].text

        use.tools = portal.call(client.list_tools).tools
        yield use


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_it_serves_the_tools_with_their_hints_and_errors_and_opens_no_port(world, mode):
    world.write(next=["先跑迁移"])
    world.turn("链接器报错 undefined symbol")
    (world.workspace / "src").mkdir()
    with connected(world.workspace / "src", mode=mode) as use:
        writing = {tool.name for tool in use.tools if not tool.annotations.read_only_hint}
        assert writing == {"knowledge_base", "memory"}
        use("memory", action="write", key="端口", text="固定用 9090")
        assert all(text in use("kb_brief", message="继续") for text in ("先跑迁移", "固定用 9090"))
        assert "undefined symbol" in use("kb_recall", query="链接器")
        assert "9090" in use("memory_search", query="端口")
        assert "verdict: none" in use("kb_search", query="zebra")
        assert "did you mean text" in use("memory", action="write", txt="x", fails=True)
        assert "action" in use("knowledge_base", action="burn", fails=True)
        assert "no tool" in use("kb_check", fails=True)
        assert [child.net_connections("inet") for child in psutil.Process().children() if "mcp" in child.cmdline()] == [
            []
        ]
    assert world.memory().entries()[0].session.startswith("mcp-Other-Agent-")
    world.run("verify")
    world.run("rebuild", "--check")


def test_a_write_keeps_what_the_agent_was_not_shown(world):
    world.write(rules=["旧规则"])
    with connected(world.root, "--workspace", world.workspace) as use:
        assert "Kept in rules" in use("knowledge_base", action="write", task="部署", rules=["新规则"])
        use("knowledge_base", action="read", task="部署")
        edit(world.doc(), "- 新规则\n", "- 新规则\n- 手写的\n")
        use("knowledge_base", action="write", task="部署", rules=["新规则"])
        world.run("project", "off")
        assert "switched off" in use("kb_brief", fails=True)
        assert "switched off" in use("memory", action="write", text="x", fails=True)
    assert world.task()["sections"]["rules"] == ["新规则", "手写的"]
    assert "mcp-Other-Agent-" in get(world.doc())


def test_a_step_that_the_agent_was_briefed_on_can_be_replaced(world):
    world.write(next=["旧步骤"], session="old")
    with connected(world.workspace) as use:
        assert "旧步骤" in use("kb_brief")
        assert "Removed from next" in use("knowledge_base", action="write", task="部署", next=["新步骤"])


def test_what_an_agent_wrote_can_be_purged(world):
    with connected(world.workspace) as use:
        use("knowledge_base", action="write", task="部署", note="不该留下的话")
    world.run("purge", "--session", world.task()["sources"][0], "--yes")
    assert holding("不该留下的话", world.home, world.workspace) == []


def test_beside_a_sidecar_its_writes_reach_the_next_dsh_session(live, world):
    live.install()
    with live.running(), connected(world.workspace) as use:
        live.turn(call("memory", action="write", text="DSH wrote this"), say("Noted"), question="hi")
        use("knowledge_base", action="write", task="Port the parser", next=["Handle escapes"])
        use("memory", action="write", text="The other agent wrote this")
        assert "DSH wrote this" in use("memory", action="read")
        live.turn(say("On it"), question="continue", session="next")
    assert "Handle escapes" in live.sent("kb-briefing")[0]
    assert "The other agent wrote this" in live.sent("kb-memory")[0]


def test_brief_with_memory_suits_a_session_start_hook(world):
    assert world.run("brief", "--memory").out == ""
    world.remember("端口", "固定用 9090")
    world.write(next=["先跑迁移"])
    out = world.run("brief", "--memory").out
    assert out.index("固定用 9090") < out.index("先跑迁移")
