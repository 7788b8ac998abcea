"""Recall's quality and speed: `python -m benchmarks.recall [--locomo locomo10.json] [--sessions N]`."""

import json
import random
import re
import resource
import sqlite3
import statistics
import sysconfig
import time
from argparse import ArgumentParser
from datetime import datetime
from pathlib import Path

from benchmarks.common import KBPROJ, process, report, scratch, seconds
from kbproj.features.history.recall import History, Question
from tests.support.logs import START, Log
from tests.support.world import World

DEVELOPMENT = 5
"""LoCoMo's other conversations are not looked at."""


def conversation_logs(world, conversation):
    """A session for each of its sessions, and a turn for each pair of utterances. Gives each utterance's turn."""
    places = {}
    for name, said in conversation.items():
        if re.fullmatch(r"session_\d+", name):
            start = datetime.strptime(conversation[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            log = Log(name, world.workspace, int(start.timestamp() * 1000))
            texts = [
                f"{one['speaker']}: {one['text']}"
                + (f" [photo: {one['blip_caption']}]" if "blip_caption" in one else "")
                for one in said
            ]
            for at in range(0, len(said), 2):
                log.turn(texts[at], "".join(texts[at + 1 : at + 2]))
            places |= {one["dia_id"]: (name, at // 2 + 1) for at, one in enumerate(said)}
            log.save(world.home / "sessions")
    world.run("import")
    return places


def quality(root, path):
    rows = []
    for number, sample in enumerate(json.loads(path.read_bytes())[:DEVELOPMENT]):
        world = World(root / f"conversation{number}")
        places = conversation_logs(world, sample["conversation"])
        history = History(world.app, world.project)
        for asked in sample["qa"]:
            right = {places[id] for id in re.findall(r"D\d+:\d+", " ".join(asked["evidence"])) if id in places}
            if asked["category"] < 5 and right:
                hits = [(hit.session, hit.turn) for hit in history.recall(Question(asked["question"], limit=30)).hits]
                sessions, wanted = list(dict.fromkeys(name for name, _ in hits)), {name for name, _ in right}
                rows.append([bool(wanted & {*sessions[:1]}), bool(wanted & {*sessions[:5]}), bool(right & {*hits[:5]})])
    names = {"the right session first": 73, "the right session among five": 92, "the right turn among five": 80}
    for (name, target), column in zip(names.items(), zip(*rows, strict=True), strict=True):
        report(f"{name}, %", 100 * statistics.mean(column), at_least=target, detail=f"{len(rows)} questions")


def coding_quality(root):
    """A model wrote and labelled these cases without sight of the ranking."""
    cases, world = json.loads(Path(__file__).with_name("coding_cases.json").read_bytes()), World(root / "cases")
    for number, turns in enumerate(cases["sessions"]):
        log = world.log(str(number))
        for turn in turns:
            log.ask(turn["question"])
            for run in turn["commands"]:
                log.run(run["command"], run["output"], run["code"])
            for path in turn["changed"]:
                log.tool("edit", file_path=path)
            log.say(turn["answer"]).end()
    world.own(*world.logs.values())
    history, first, among_five = History(world.app, world.project), [], []
    for asked in cases["questions"]:
        hits = [(int(hit.session), hit.turn) for hit in history.recall(Question(asked["question"], limit=5)).hits]
        first.append((asked["session"], asked["turn"]) in hits[:1])
        among_five.append((asked["session"], asked["turn"]) in hits)
    report("coding cases, the right turn first, %", 100 * statistics.mean(first))
    report("coding cases, the right turn among five, %", 100 * statistics.mean(among_five), at_least=80)


def coding_logs(world, sessions):
    """Ten turns a session, three quarters of them tool output, cut from Python's library. Gives each turn's text."""
    rng, texts = random.Random(0), []
    source = "".join(path.read_text("utf-8") for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))

    def some(length):
        at = rng.randrange(len(source) - length)
        return source[at : at + length]

    for number in range(sessions):
        log = Log(f"s{number}", world.workspace, START + number * 3_600_000)
        for turn in range(10):
            said = [some(200), some(1200), some(4200), some(4200)]
            log.ask(said[0]).run(f"grep -r {turn} src", said[2]).run("make test", said[3], rng.random() < 0.1)
            log.say(said[1]).end()
            texts.append("\n".join(said))
        log.save(world.home / "sessions")
    return texts


def children_cpu(work):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = work()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def speed(root, sessions):
    world = World(root / "coding")
    texts = coding_logs(world, sessions)
    started = time.process_time()
    with sqlite3.connect(root / "fts.sqlite") as peer:
        peer.execute("create virtual table turns using fts5(text)")
        peer.executemany("insert into turns values (?)", zip(texts))
    loading = time.process_time() - started
    importing, _ = children_cpu(lambda: process([*KBPROJ, "import"], world.home))
    first = [*KBPROJ, "recall", "socket", "--workspace", world.workspace]
    indexing, (_, peak) = children_cpu(lambda: process(first, world.home))
    logs = megabytes(world.home / "sessions")
    detail = f"{importing:.1f} s + {indexing:.1f} against {loading:.1f}, on {logs:.0f} MB"
    report("import and indexing / loading FTS5, in CPU", (importing + indexing) / loading, at_most=5, detail=detail)
    report("the index / the logs", megabytes(world.home / "kbproj" / "history") / logs, at_most=0.5)
    report("indexing, peak MB", peak, at_most=300)
    report("a whole `kbproj recall`, seconds", process(first, world.home)[0])
    rng, history, ours, theirs = random.Random(1), History(world.app, world.project), [], []
    for text in rng.sample(texts, 200):
        words = re.findall("[A-Za-z]{3,}", text[200:1400])[5:10] or ["socket"]
        ranked = "select snippet(turns, 0, '', '', '', 30) from turns where turns match ? order by rank limit 6"
        match = " OR ".join(f'"{word}"' for word in words)
        theirs.append(seconds(lambda match=match, ranked=ranked: peer.execute(ranked, [match]).fetchall()))
        ours.append(seconds(lambda words=words: history.recall(Question(" ".join(words)))))
    mine, other = statistics.median(ours), statistics.median(theirs)
    report("a warm query / FTS5's", mine / other, at_most=1, detail=f"{mine * 1e3:.1f} ms against {other * 1e3:.1f}")


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--sessions", type=int, default=1000)
    given = parser.parse_args()
    with scratch() as root:
        coding_quality(root)
        if given.locomo:
            quality(root, given.locomo)
        if given.sessions:
            speed(root, given.sessions)
