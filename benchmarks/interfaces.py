"""Every command, tool and tab request, in a usual home and in one of ten times the size.

`python -m benchmarks.interfaces` prints a Markdown table. Tools and the tab are timed through the sidecar's pipe.
"""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import count

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks.common import KBPROJ, medians, scratch, seconds
from benchmarks.generate import generate
from kbproj.hosts.dsh.protocol import VERSION as PROTOCOL
from tests.support.logs import Log
from tests.support.world import World, put

SIZES = (100, 1000)
SESSION = "session-00001"
numbers = count(10**6)

COMMANDS = [
    *(
        "brief continue",
        "recall cache",
        "recall 部署配置",
        "blame src/api/file1.py",
        "search cache",
        "index",
        "project",
    ),
    *("task list", "task show 部署", "task history 部署", "memory list", "memory set k v", "memory history", "render"),
    *(f"dump journal --session {SESSION}", f"log --session {SESSION}", f"why --session {SESSION}"),
    *("status", "sessions", "import", "verify", "rebuild"),
]
TOOLS = [
    ("knowledge_base", {"action": "write", "task": "部署", "note": "注"}),
    ("knowledge_base", {"action": "read", "task": "部署"}),
    ("knowledge_base", {"action": "resume", "task": "部署"}),
    ("knowledge_base", {"action": "list"}),
    ("memory", {"action": "write", "key": "k", "text": "部署用的端口"}),
    ("memory", {"action": "read"}),
    ("memory_search", {"query": "部署配置"}),
    ("kb_recall", {"query": "部署配置"}),
    ("kb_search", {"query": "部署配置"}),
    ("kb_stats", {}),
]
VIEWS = ["tasks", "document", "set-status", "turns", "turn", "memory", "values", "pin", "search", "session"]


def home_with(root, sessions):
    """It has as many tasks as sessions, and half as many memory entries."""
    world = World(root)
    generate(world.home / "sessions", [world.workspace], sessions=sessions, turns=(1, 8))
    entries = (f"- `键{number}` 第 {number} 条事实，关于部署和配置\n" for number in range(sessions // 2))
    put(world.memory().path, "".join(entries))
    world.run("import")
    world.render()
    world.write(next=["第一步"])
    for command in ("index", "recall"):
        world.run(command, "--workspace", world.workspace, code=None)
    world.restart()
    return world


@contextmanager
def sidecar(home, log, config=None):
    """Gives a function that asks a sidecar, which has this session open."""
    environment = os.environ | {"DSH_HOME": str(home)}
    with subprocess.Popen([*KBPROJ, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as child:

        def ask(op, lines=(), **request):
            request |= {"op": op, "count": len(lines), "session": log.session}
            child.stdin.write(json.dumps(request).encode() + b"\n" + b"".join(lines))
            child.stdin.flush()
            return json.loads(child.stdout.readline())["result"]

        ask.pid = child.pid
        ask("configure", protocol=PROTOCOL, profile="bench", config=config)
        ask("open", header=log.header)
        ask("events", log.lines)
        yield ask


@contextmanager
def mcp(world):
    """Gives a function that calls a tool of `kbproj mcp`."""
    environment = os.environ | {"DSH_HOME": str(world.home)}
    child = StdioServerParameters(command=KBPROJ[0], args=[*KBPROJ[1:], "mcp"], cwd=world.workspace, env=environment)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(child)) as client:
        yield lambda name, arguments: portal.call(client.call_tool, name, arguments).is_error and 1 / 0


def row(interface, name, works, rounds):
    """Times one work for each home, after a first run that warms it up."""
    for work in works:
        work()
    small, large = medians(rounds, *(lambda work=work: seconds(work) for work in works))
    print(f"| {interface} | `{name}` | {small * 1e3:,.0f} | {large * 1e3:,.0f} | {large / small:.1f} |", flush=True)


def commands(worlds):
    def run(world, command):
        os.chdir(world.workspace)
        environment = os.environ | {"DSH_HOME": str(world.home)}
        subprocess.run([*KBPROJ, *command.split()], env=environment, capture_output=True, check=True)

    for command in COMMANDS:
        works = [lambda world=world, command=command: run(world, command) for world in worlds]
        row("Command", command.partition(" --")[0], works, 3)


def tools(interface, callers, listed):
    for name, arguments in listed:
        works = [lambda call=call, name=name, arguments=arguments: call(name, arguments) for call in callers]
        row(interface, f"{name} {arguments.get('action', '')}".strip(), works, 9)


def tab(asks):
    def requests(ask):
        task = ask("tab", body={"view": "tasks"})["data"]["rows"][0]["id"]
        about = {"document": task, "set-status": task, "turn": SESSION, "values": "键1", "pin": "键1"}
        query = {"search": "部署配置"}
        return {
            view: {"view": view, "id": about.get(view, ""), "turn": 1, "query": query.get(view, "")} for view in VIEWS
        }

    bodies = [requests(ask) for ask in asks]
    for view in VIEWS:
        works = [lambda a=ask, b=body[view]: a("tab", body=b)["data"] for ask, body in zip(asks, bodies, strict=True)]
        row("Tab", view, works, 9)


if __name__ == "__main__":
    with scratch() as root, ExitStack() as stack:
        worlds = [home_with(root / str(size), size) for size in SIZES]
        time.sleep(2.1)  # Files that have only just changed are read again by every look.
        print("| Interface | Request | Usual, ms | Ten times, ms | Ratio |\n|---|---|--:|--:|--:|")
        commands(worlds)
        os.chdir(root.parent)
        asks = [stack.enter_context(sidecar(w.home, Log("live", w.workspace).ask("问"))) for w in worlds]
        callers = [
            lambda name, given, a=ask: a("tool", name=name, arguments=given, call=str(next(numbers))) for ask in asks
        ]
        tools("Tool", callers, [*TOOLS, ("kb_status", {})])
        tab(asks)
        tools("MCP", [stack.enter_context(mcp(world)) for world in worlds], [("kb_brief", {}), *TOOLS])
