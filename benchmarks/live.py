"""The real DSH with and without the plugin, and the vault's costs beside one step: `python -m benchmarks.live`.

With `first` as its argument it times only the first step of a session.
"""

import os
import random
import shutil
import statistics
import sys
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.common import medians, percentile, report, scratch, seconds
from benchmarks.interfaces import home_with, sidecar
from kbproj.base.settings import Settings
from kbproj.features.vault.live import LiveIndex
from tests.support.live import Live, commit_all, make_vault
from tests.support.logs import Log
from tests.support.scripted_dsh import ScriptedModel, call, harness, say
from tests.support.world import ROOT, World, put

STEPS, ROUNDS = 200, int(os.environ.get("ROUNDS", 21))
numbers = count()


def large_vault(root):
    for number in range(10_000):
        domain = root / "知识" / f"域{number % 20}"
        note = put(
            domain / f"目录{number % 7}" / f"{number}.md",
            f"---\nupdated: 2026-10-{number % 28 + 1:02}\n---\n" + "正文" * 500,
        )
        os.utime(note, (1e9, 1e9))
        put(domain / "MOC.md", "") if number < 20 else None
    commit_all(make_vault(root))
    return root


@contextmanager
def running(root, config):
    """A warm DSH. With None for `config`, it has no plugin."""
    (folder := root / str(next(numbers))).mkdir()
    world = World(folder)
    put(world.workspace / "a.md", "一行文字\n" * 50)
    with ScriptedModel() as model:
        live = Live(world, model)
        if config is not None:
            live.install(**config)
            for number in range(20):
                world.run("memory", "set", f"键{number}", "一条事实" * 10, "--workspace", world.workspace)
        with harness(world.home, world.workspace, model) as live.dsh:
            live.dsh.run("热身", session_id="warm")
            yield live


def turn(live):
    """Seconds for twenty steps: reads, writes and shell commands in turn."""
    for step in range(19):
        choices = [
            call("read", file_path="a.md"),
            call("write", file_path=f"{next(numbers)}.md", content="内容\n" * 20),
            call("bash", command="grep -c 文字 a.md", description="count"),
        ]
        live.model.play([say("先看一下这个文件。"), choices[step % 3]])
    live.model.play(say("做完了。" * 30))
    live.model.requests.clear()
    time.sleep(0.2)  # What the last DSH does after its turn must not count against this one.
    return seconds(lambda: live.dsh.run("下一件事", session_id="s"))


def steps(root, configs):
    """Seconds for 200 steps of DSH alone, and the configs' ratios to that; the last one's idle megabytes and CPU share.

    The first two configs are both DSH alone. Their mean is the peer, and their ratio shows the noise.
    """
    with ExitStack() as stack:
        lives = [stack.enter_context(running(root, config)) for config in configs]
        totals = dict.fromkeys(lives, 0)
        time.sleep(4)
        for _ in range(STEPS // 20):
            for live in random.sample(lives, len(lives)):
                totals[live] += turn(live)
        time.sleep(1)
        [child] = lives[-1].sidecars()
        first, second, *others = totals.values()
        alone = (first + second) / 2
        return (
            alone,
            second / first,
            *(took / alone for took in others),
            child.memory_info().rss / 2**20,
            child.cpu_percent(2),
        )


def round_trips(root, vault):
    """Seconds of each guard decision and each unchanged pre-step, through the sidecar's pipe."""
    log = Log("s", root).ask("问")
    with sidecar(root / "piped", log, {"vaultRoot": str(vault)}) as ask:
        time.sleep(4)
        [notice] = ask("step")
        ask("events", log.message(notice["text"], "plugin:dsh-kbproj").lines)
        corpus = [
            (name, line.split(maxsplit=1)[1].removeprefix("out: ").replace("⏎", "\n"))
            for name in ("bash", "pwsh")
            for line in (ROOT / "tests" / "features" / "vault" / f"{name}.txt").read_text("utf-8").splitlines()[2:]
        ]
        guards, pre_steps = [], []
        for name, command in random.Random(0).choices(corpus, k=2000):
            request = {
                "name": name,
                "call": "c",
                "takesWorkdir": True,
                "arguments": {"command": command, "workdir": str(vault)},
            }
            guards.append(seconds(lambda request=request: ask("guard", **request)))
            ask("step")  # After a call that may write a draft, this one is not an unchanged step.
            time.sleep(0.003)
            pre_steps.append(seconds(lambda: ask("step") == [] or 1 / 0))
        return guards, pre_steps


def rescanning(vault):
    def cold():
        index = LiveIndex(Settings(vaultRoot=str(vault), includeGitInfo=False), print)
        return index, seconds(lambda: index.update({""}))

    index, note = cold()[0], Path("知识", "域0", "目录0", "0.md")

    def after_an_edit():
        put(vault / note, f"---\nupdated: 2027-01-{next(numbers) % 28 + 1:02}\n---\n")
        return seconds(lambda: index.update({note.as_posix()}))

    first, again = medians(7, lambda: cold()[1], after_an_edit)
    report(
        "rescan after one edit / cold scan",
        again / first,
        at_most=0.05,
        detail=f"{again * 1e3:.2f} ms against {first * 1e3:.0f}",
    )


def first_steps(root):
    """Each new session says "continue", and its one step is answered at once."""
    worlds = [home_with(root / name, 1000) for name in ("alone", "briefed")]
    with ExitStack() as stack:
        lives = [Live(world, stack.enter_context(ScriptedModel())) for world in worlds]
        lives[1].install()
        for live in lives:
            shutil.rmtree(live.world.home / "sessions")  # DSH did not write them.
            live.dsh = stack.enter_context(harness(live.world.home, live.world.workspace, live.model))

        def first_step(live):
            time.sleep(0.5)
            return seconds(lambda: live.dsh.run("继续", session_id=f"s{next(numbers)}"))

        time.sleep(3)
        alone, briefed = medians(41, *(partial(first_step, live) for live in lives))
        assert lives[1].sent("kb-briefing")
    detail = f"{briefed * 1e3:.0f} ms against {alone * 1e3:.0f}"
    report("a session's first step / DSH alone", briefed / alone, at_most=1.1, detail=detail)


def report_rounds(name, ratios, **target):
    """The mean, with twice its standard error."""
    error = 2 * statistics.stdev(ratios) / len(ratios) ** 0.5
    report(name, statistics.mean(ratios), detail=f"± {error:.3f}", **target)


def many_steps(root):
    vault = large_vault(root / "vault")
    everything = {"vaultRoot": str(vault), "hideMcpWriteTools": True, "includeSubagents": True}
    rounds = [steps(root, (None, None, {}, everything)) for _ in range(ROUNDS)]
    alone, control, plain, full, memory, cpu = zip(*rounds, strict=True)
    step = statistics.median(alone) / STEPS
    report("one step of DSH alone, ms", step * 1e3)
    report_rounds("200 steps, a second DSH alone / the first (noise)", control)
    report_rounds("200 steps, default settings / DSH alone", plain, at_most=1.1)
    report_rounds("200 steps, every feature on / DSH alone", full, at_most=1.05)
    report("idle sidecar, MB", max(memory), at_most=100, detail=f"{statistics.median(cpu):.1f}% of a core")
    for name, times in zip(("guard decision", "unchanged pre-step"), round_trips(root, vault), strict=True):
        slowest = percentile(times, 0.99)
        report(f"{name} at p99 / one step", slowest / step, at_most=0.1, detail=f"{slowest * 1e3:.2f} ms")
    rescanning(vault)


if __name__ == "__main__":
    with scratch() as root:
        first_steps(root)
        if sys.argv[1:] != ["first"]:
            many_steps(root)
