"""Kills kbproj at random moments, under other faults too, and checks what is left.

    python -m tests.faults.chaos [--kills 1000] [--seed 0]

The seed fixes the operations and the delays. Windows has no full disk and no read-only folder among its faults.
"""

import ctypes
import multiprocessing
import os
import random
import sys
import tempfile
import time
import traceback
from argparse import ArgumentParser
from collections import Counter
from contextlib import suppress
from pathlib import Path

from kbproj.app.session import LiveSession
from kbproj.app.tool import Caller, all_tools
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.events.header import read_header
from kbproj.events.lines import check
from kbproj.events.session import TurnStarted
from kbproj.features.care.compact import compact
from kbproj.features.care.rebuild import rebuild
from kbproj.features.memory import history as past
from kbproj.features.tasks.operations import finish_turn
from kbproj.log.sessions import SessionWriter
from kbproj.projections import reducers_of
from kbproj.projections.contract import contract
from tests.support.world import World, get, put

FAULTS = ["none"] * 5 + [
    "full disk",
    "read-only workspace",
    "corrupt checkpoints",
    "no checkpoints",
    "throwing reducer",
    "clock back",
]
if os.name == "nt":
    FAULTS = [fault for fault in FAULTS if fault not in ("full disk", "read-only workspace")]
PROCESSES = multiprocessing.get_context("spawn" if os.name == "nt" else "fork")
KILLS_PER_STORE = 50


def inject(world, fault, rng):
    """In the worker."""
    if fault == "full disk":  # Writes stop part-way, as they do when the disk fills.
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (rng.randrange(200, 20_000), -1))
    elif fault == "read-only workspace" and os.geteuid() == 0:  # Root obeys file modes only without its capabilities.
        assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
    elif fault == "throwing reducer":
        contract.rules[TurnStarted] = lambda state, event: 1 / 0
    elif fault == "clock back":
        clock.now = lambda: int(time.time() * 1000) - 10**10


def operate(world, operation, log, name):
    """Gives what the operation acknowledged."""
    app, stream = world.app, world.app.store.session(log.session)
    if operation == "append":
        end = app.projector.views(stream, reducers_of("session"))[0].position.seq + 9
        SessionWriter(app.store, log.header_line).put(map(check, log.lines[max(end - 12, 0) : end]))
        return f"events {log.session} {min(end, len(log.lines))}"
    if operation == "memory":
        with (memory := world.memory()).editing():
            memory.set(name, "事实", None, clock.now())
            memory.set("latest", name, None, clock.now())
        return f"entry {name}"
    if operation == "task":
        caller = Caller(LiveSession(app, read_header(log.header_line)), name)
        all_tools()["knowledge_base"].result(caller, {"action": "write", "task": "部署", "note": name, "next": [name]})
        return f"note {name}"
    {
        "render": lambda: finish_turn(app, world.project, log.session),
        "checkpoint": lambda: (app.projector.views(stream, reducers_of("session")), app.projector.close()),
        "compaction": lambda: compact(app),
        "rebuild": lambda: rebuild(app, [], jobs=1),
    }[operation]()
    return "nothing"


def work(world, logs, fault, seed, pipe):
    rng = random.Random(seed)
    inject(world, fault, rng)
    for _ in range(200):
        operation = rng.choice(["append", "append", "memory", "task", "render", "checkpoint", "compaction", "rebuild"])
        pipe.send(f"doing {operation}")
        try:
            pipe.send(operate(world, operation, rng.choice(logs), f"k{rng.getrandbits(48):x}"))
        except BaseException as error:
            if not isinstance(error, KbError | OSError) or fault not in ("full disk", "read-only workspace"):
                pipe.send(f"crashed {traceback.format_exc()}")


def run_and_kill(world, logs, fault, rng):
    world.restart()
    database = world.home / "kbproj" / "checkpoints.sqlite"
    if fault == "no checkpoints":
        world.drop_checkpoints()
    elif fault == "corrupt checkpoints" and (
        size := len(content := database.read_bytes() if database.exists() else b"")
    ):
        at = rng.randrange(size)
        put(database, content[:at] + rng.randbytes(2000) + content[at + 2000 :])
    world.folder.chmod(0o555 if fault == "read-only workspace" else 0o755)
    reading, writing = PROCESSES.Pipe(duplex=False)
    worker = PROCESSES.Process(target=work, args=(world, logs, fault, rng.random(), writing))
    worker.start()
    writing.close()
    said = [reading.recv()]
    time.sleep(rng.uniform(0.002, 0.06) * (10 if os.name == "nt" else 1))  # A spawned worker starts cold.
    worker.kill()
    worker.join()
    world.folder.chmod(0o755)
    with suppress(EOFError, OSError):
        while True:
            said.append(reading.recv())
    return [line.split(" ", 1) for line in said if " " in line]


def check_markdown(world, typed):
    document, memory = get(world.doc()), get(world.memory().path)
    assert document.endswith("\n## 结尾\n"), "the document is half-written"
    assert memory.endswith("<!-- /user-notes -->\n"), "the memory file is half-written"
    assert get(world.folder / "index.md").endswith(".md) |\n"), "the index is half-written"
    assert all(document.count(text) == 1 for text in typed), "a hand edit was lost or doubled"


def check_log(world, logs, acknowledged):
    world.run("verify")
    for log in logs:
        stored = world.run("log", "--json", "--session", log.session).out.encode().splitlines(keepends=True)
        due = [int(what.split()[1]) for kind, what in acknowledged if kind == "events" and what.startswith(log.session)]
        assert stored == log.lines[: len(stored)] and len(stored) >= max(due, default=0), "events were lost or changed"
    world.run("rebuild")
    world.run("rebuild", "--check")
    history = [vars(change) for change in past.history(world.memory())]
    assert {change["action"] for change in history} == {"set"}, "a crash was mistaken for a hand edit"
    changes = world.run("task", "history", "部署", "--json", "--workspace", world.workspace).json
    edited = {part for change in changes if change["type"] == "task/edited" for part in change}
    assert edited == {"type", "time", "seq", "verbatim"}, "a crash was mistaken for a hand edit"
    found = {
        "entry": Counter(change["key"] for change in history),
        "note": Counter(n["text"] for n in world.task()["notes"]),
    }
    assert all(found[kind][what] == 1 for kind, what in acknowledged if kind in found), "a write was lost or doubled"
    assert all(what in get(world.memory().path) for kind, what in acknowledged if kind == "entry")


def one_store(root, kills, rng, tally):
    world = World(root)
    for session in "ab":
        world.write(session=session)
    world.remember("first", "事实", session="a")
    logs = list(world.logs.values())
    for log in logs:
        for number in range(300):
            log.turn(f"问题 {number}", "回答" * 300)
    put(world.doc(), get(world.doc()) + "\n## 结尾\n")
    acknowledged, typed = [], []
    for number in range(kills):
        if rng.random() < 0.3:
            typed.append(f"手写的第{number}段")
            put(world.doc(), get(world.doc()).replace("## 2. ", f"{typed[-1]}\n\n## 2. "))
        said = run_and_kill(world, logs, fault := rng.choice(FAULTS), rng)
        assert not [what for kind, what in said if kind == "crashed"], (fault, said[-1])
        acknowledged += said
        tally.update(
            [f"during {next((what for kind, what in reversed(said) if kind == 'doing'), 'start')}", f"with {fault}"]
        )
        check_markdown(world, typed)
    check_log(world, logs, acknowledged)
    check_markdown(world, typed)
    tally["acknowledged writes"] += sum(kind != "doing" for kind, _ in acknowledged)
    world.restart()


def chaos(kills, seed):
    rng, tally = random.Random(seed), Counter()
    for start in range(0, kills, KILLS_PER_STORE):
        with tempfile.TemporaryDirectory() as folder:
            one_store(Path(folder), min(KILLS_PER_STORE, kills - start), rng, tally)
    return tally


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sys.stdout.writelines(f"{count:>6} {what}\n" for what, count in sorted(chaos(args.kills, args.seed).items()))
