"""What must not grow with the history, and what a command's start costs: `python -m benchmarks.growth [PART…]`."""

import json
import sys
import time
from functools import partial
from itertools import count

import psutil

from benchmarks.common import KBPROJ, medians, process, report, scratch, seconds
from benchmarks.generate import session
from benchmarks.interfaces import SESSION, SIZES, home_with, sidecar
from benchmarks.record import PARAGRAPHS
from kbproj.app.tool import Caller, all_tools
from kbproj.features.tasks.operations import finish_turn
from kbproj.hosts.dsh.helper import IDLE_SECONDS
from kbproj.hosts.dsh.protocol import VERSION as PROTOCOL
from tests.support.logs import Log
from tests.support.world import World, put

PYDANTIC = "from pydantic import BaseModel\nclass One(BaseModel):\n    field: int"
numbers = count(10**6)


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


def starting(root):
    worlds = [home_with(root / f"home{size}", size) for size in SIZES]
    time.sleep(2.1)

    def run(world, command):
        words = [world.workspace if word == "." else word for word in command.split()]
        return process([*KBPROJ, *words], world.home)

    for command in (f"dump journal --session {SESSION}", "status"):
        both = medians(11, *(lambda world=world, command=command: run(world, command) for world in worlds))
        compare(command.split()[0], *both, at_most=1.2)
    compare("sidecar start and one turn", *medians(11, *(lambda w=w: one_turn(w) for w in worlds)), at_most=1.2)
    for command in ("brief continue", "recall cache", "recall 部署配置", "memory list"):
        (ours, _), (bare, _) = medians(
            21,
            lambda command=command: run(worlds[0], f"{command} --workspace ."),
            lambda: process([sys.executable, "-c", PYDANTIC]),
        )
        detail = f"{ours * 1e3:.0f} ms against {bare * 1e3:.0f}"
        report(f"{command} / a script with one pydantic model", ours / bare, at_most=1.5, detail=detail)


def ratio(name, works, at_most, rounds=31):
    few, many = medians(rounds, *works)
    report(name, many / few, at_most=at_most, detail=f"{few * 1e3:.1f} ms and {many * 1e3:.1f}")


def use(world, tool, **arguments):
    caller = Caller(world.session(), str(next(numbers)))
    return seconds(lambda: all_tools()[tool].reply(caller, arguments))


def finish(world):
    world.deliver(world.log().turn("问题", "回答" * 200))
    return seconds(lambda: finish_turn(world.app, world.session().project, "s"))


def long_task(root):
    def prepared(size):
        world = World(root / f"long{size}")
        logs = [world.log(f"s{number}").ask(f"第 {number} 步") for number in range(size)]
        for log in logs:
            log.tool("knowledge_base", action="write", task="部署", next=[f"做完{log.session}"]).say("好").end()
        world.own(*logs)
        world.render()
        world.write()
        return world

    worlds = [prepared(size) for size in (50, 500)]
    ratio("a turn in a task of 500 sessions / 50", [lambda w=w: finish(w) for w in worlds], 1.5)
    writes = [lambda w=w: use(w, "knowledge_base", action="write", next=[str(next(numbers))]) for w in worlds]
    ratio("a tool write there", writes, 1.5)


def with_tasks(root, size):
    world = World(root / f"tasks{size}")
    world.own(*(Log(f"s{number}", world.workspace).turn(f"任务 {number}") for number in range(size)))
    world.render()
    world.turn()
    return world


def listing(root):
    def after_a_turn(world):
        finish(world)
        return use(world, "knowledge_base", action="list")

    worlds = [with_tasks(root, size) for size in (300, 3000)]
    time.sleep(2.1)
    ratio(
        "the list tool, 3,000 tasks / 300", [lambda w=w: use(w, "knowledge_base", action="list") for w in worlds], 1.5
    )
    ratio("  straight after a turn has changed the folder", [lambda w=w: after_a_turn(w) for w in worlds], 1.5)


def remembering(root):
    def prepared(size):
        world = World(root / f"memory{size}")
        put(
            world.memory().path,
            "".join(f"- `k{n}` {' '.join(PARAGRAPHS[n % 500].split()[:12])} {n}\n" for n in range(size)),
        )
        world.turn()
        return world

    def write(world):
        return use(world, "memory", action="write", key=f"new{next(numbers)}", text="The gateway gives up after 45 s")

    ratio("a memory write, 3,000 entries / 300", [lambda w=w: write(w) for w in map(prepared, (300, 3000))], 2)


def idling(root):
    world = World(root / "idle")
    for number in range(20_000):
        put(world.workspace / f"d{number % 100}" / f"{number}.md", f"# 笔记 {number}\n\n{PARAGRAPHS[number % 500]}")
    with sidecar(world.home, Log("s", world.workspace).ask("问")) as ask:
        while "still being built" in ask("tool", name="kb_search", arguments={"query": "笔记里的 exception handler"}):
            pass
        main = psutil.Process(ask.pid)

        def megabytes():
            return sum(each.memory_info().rss for each in [main, *main.children()]) / 2**20

        busy = megabytes()
        time.sleep(IDLE_SECONDS + 3)
        report("idle after a search of 20,000 notes, MB", megabytes(), at_most=100, detail=f"{busy:.0f} before")


def finishing(root):
    ratio("finishing a turn, 1,000 tasks / 10", [partial(finish, with_tasks(root, size)) for size in (10, 1000)], 5)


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


PARTS = [starting, long_task, listing, remembering, idling, finishing, adopting, reporting]

if __name__ == "__main__":
    with scratch() as root:
        for part in PARTS:
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                part(root)
