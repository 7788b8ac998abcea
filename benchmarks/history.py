"""What history and size cost each command and tool: `python -m benchmarks.history`.

The large home has ten times the sessions, tasks, memory and notes of the small one.
"""

import json
import sys
from itertools import count

from benchmarks.common import KBPROJ, medians, process, report, scratch, seconds
from benchmarks.generate import generate, session
from kbproj.app.tool import Caller, all_tools
from kbproj.features.tasks.operations import finish_turn
from kbproj.hosts.dsh.protocol import VERSION as PROTOCOL
from kbproj.hosts.dsh.tab import views as tab
from kbproj.hosts.dsh.tap import Tap
from tests.support.logs import Log
from tests.support.world import World, put

PYDANTIC = "from pydantic import BaseModel\nclass One(BaseModel):\n    field: int"
SESSION = "session-00001"
numbers = count(10**6)


def home_with(root, sessions):
    root.mkdir()
    world = World(root)
    generate(world.home / "sessions", [world.workspace], sessions=sessions, turns=(1, 8))
    put(
        world.memory().path,
        "".join(f"- `键{number}` 第 {number} 条事实，关于部署和配置\n" for number in range(sessions // 2)),
    )
    world.run("import")
    world.render()
    world.run("index", "--workspace", world.workspace)
    return world


def one_turn(world):
    """What the plugin sends a new sidecar, from its start to its end."""
    log = session(next(numbers), world.workspace, 1)
    requests = [
        {"op": "configure", "protocol": PROTOCOL, "profile": "bench"},
        {"op": "open", "session": log.session, "header": log.header},
        {"op": "step", "session": log.session},
        {"op": "events", "session": log.session, "count": len(log.lines)},
    ]
    close = json.dumps({"op": "close", "session": log.session}).encode()
    return process(
        [*KBPROJ, "serve"],
        world.home,
        b"".join([*(json.dumps(r).encode() + b"\n" for r in requests), *log.lines, close]),
    )


def compare(name, small, large, **target):
    detail = f"{small[0] * 1e3:.0f} ms and {large[0] * 1e3:.0f}"
    report(f"{name}, time", large[0] / small[0], detail=detail, **target)
    if target:
        report(f"{name}, memory", large[1] / small[1], detail=f"{small[1]:.0f} MB and {large[1]:.0f}", **target)


def commands(worlds):
    def both(rounds, *arguments):
        def run(world):
            return process([*KBPROJ, *(world.workspace if word == "." else word for word in arguments)], world.home)

        return medians(rounds, *(lambda world=world: run(world) for world in worlds))

    compare("dump", *both(11, "dump", "journal", "--session", SESSION), at_most=1.2)
    compare("status", *both(11, "status"), at_most=1.2)
    compare("sidecar start and one turn", *medians(11, *(lambda w=w: one_turn(w) for w in worlds)), at_most=1.2)
    dump, bare = medians(
        21,
        lambda: process([*KBPROJ, "dump", "journal", "--session", SESSION], worlds[1].home),
        lambda: process([sys.executable, "-c", PYDANTIC]),
    )
    report("dump / a script with one pydantic model", dump[0] / bare[0], at_most=2.5, detail=f"{dump[0] * 1e3:.0f} ms")
    for command in (
        *("sessions", f"log --session {SESSION}", f"why --session {SESSION}", "render --workspace .", "verify"),
        *("task list --workspace .", "memory list --workspace .", "memory set k v --workspace ."),
        *(
            "memory history --workspace .",
            "brief --workspace .",
            "project --workspace .",
            "search 部署配置 --workspace .",
            "index --workspace .",
        ),
    ):
        compare(command.partition(" --")[0], *both(3, *command.split()))


def requests(worlds):
    callers = []
    for world in worlds:
        tap = Tap(world.app, Log("live", world.workspace).header)
        tap.open()
        tap.take(Log("live", world.workspace).ask("问").lines)
        callers.append(Caller(tap.session))

    def both(name, work):
        def run(caller):
            caller.call = str(next(numbers))
            return seconds(lambda: work(caller)), 0

        compare(name, *medians(7, *(lambda caller=caller: run(caller) for caller in callers)))

    for name, arguments in [
        ("knowledge_base", {"action": "write", "task": "部署", "note": "注"}),
        ("knowledge_base", {"action": "read"}),
        ("knowledge_base", {"action": "list"}),
        ("memory", {"action": "write", "key": "k", "text": "部署用的端口"}),
        ("memory", {"action": "read"}),
        ("memory_search", {"query": "部署配置"}),
        ("kb_search", {"query": "部署配置"}),
        ("kb_stats", {}),
        ("kb_status", {}),
    ]:
        both(
            f"tool {name} {arguments.get('action', '')}".strip(),
            lambda c, n=name, a=arguments: all_tools()[n].reply(c, a),
        )
    document = tab.answer(callers[0], {"view": "tasks"}, "en").data["rows"][0]["id"]
    for view in ("tasks", "document", "memory", "session"):
        both(f"tab {view}", lambda caller, view=view: tab.answer(caller, {"view": view, "id": document}, "en").data)


def finishing(root):
    def prepared(size):
        (root / str(size)).mkdir()
        world = World(root / str(size))
        world.own(*(Log(f"s{number}", world.workspace).turn(f"任务 {number}") for number in range(size)))
        world.render()
        return world

    def finish(world):
        world.deliver(world.log().turn("问题", "回答" * 200))
        return seconds(lambda: finish_turn(world.app, world.session().project, "s"))

    few, many = medians(41, *(lambda world=world: finish(world) for world in map(prepared, (10, 1000))))
    report(
        "finishing a turn, 1,000 tasks / 10", many / few, at_most=5, detail=f"{few * 1e3:.1f} ms and {many * 1e3:.1f}"
    )


def adopting(root):
    def adopt(size):
        world = World(root / f"adopting-{next(numbers)}")
        for number in range(size):
            put(world.doc(f"任务 {number}"), f"# 知识库 · 任务 {number}\n\n## 2. 操作规则\n\n- 第 {number} 条规则\n")
        return seconds(world.render)

    few, many = medians(3, lambda: adopt(300), lambda: adopt(3000))
    report("adopting 3,000 documents / 300", many / few, at_most=12, detail=f"{few:.2f} s and {many:.2f}")


def reporting(root):
    log = session(0, "/work", 300)
    took, _ = process([*KBPROJ, "replay", log.save(root), "--html", root / "report.html"], root)
    report(f"replay --html of {len(log.lines):,} events, seconds", took)


if __name__ == "__main__":
    with scratch() as root:
        worlds = [home_with(root / name, sessions) for name, sessions in (("small", 100), ("large", 1000))]
        commands(worlds)
        requests(worlds)
        finishing(root)
        adopting(root)
        reporting(root)
