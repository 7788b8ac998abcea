"""Rebuild, append and import: `python -m benchmarks.log [FOLDER]`.

FOLDER keeps the logs that the real DSH writes for it, which takes two minutes, for the next run.
"""

import os
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from uuid import uuid4

import orjson
from eventsourcing.persistence import JSONTranscoder, StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore

from benchmarks.common import KBPROJ, medians, process, report, scratch, seconds
from benchmarks.generate import generate, session
from benchmarks.record import logs_in, record
from kbproj.events.lines import check
from kbproj.log.sessions import SessionWriter
from kbproj.log.store import Store
from tests.support.world import put

BARE = """
import glob, sys, orjson
for path in glob.glob(sys.argv[1] + "/kbproj/session/*/*.jsonl"):
    for line in open(path, "rb", 2**20):
        orjson.loads(line)
"""
PEER_REPLAY = """
import sys
from collections import Counter
from eventsourcing.persistence import JSONTranscoder
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteDatastore
recorder = SQLiteApplicationRecorder(SQLiteDatastore(sys.argv[1]))
transcoder, counts, start = JSONTranscoder(), Counter(), 1
while page := recorder.select_notifications(start, 500):
    counts.update(transcoder.decode(found.state)["type"] for found in page)
    start = page[-1].id + 1
"""


def batches(items, size=500):
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def peer_recorder(path):
    """WAL with SQLite's default `synchronous = FULL`: one fsync for each batch, like ours."""
    recorder = SQLiteApplicationRecorder(SQLiteDatastore(str(path)))
    recorder.create_table()
    return recorder


def recorded(source, folder, workspaces):
    """Six copies of 100 MB that the real DSH wrote, each under new ids. Gives the bytes and events."""
    if not source.exists():
        record(source, 100)
    size = events = 0
    for number, log in enumerate(log for _ in range(6) for log in logs_in(source)):
        first, _, lines = log.partition(b"\n")
        header = orjson.loads(first) | {"id": f"s{number}", "cwd": str(workspaces[number % len(workspaces)])}
        put(folder / "project" / header["id"] / "session.v4.jsonl", orjson.dumps(header) + b"\n" + lines)
        size, events = size + len(lines), events + lines.count(b"\n")
    return size, events


def rebuilding(root, name, write_logs):
    home, workspaces = root / "home", [root / f"project{number}" for number in range(8)]
    size, events = write_logs(home / "sessions", workspaces)
    print(f"{name}: {size / 2**20:,.0f} MB, {events:,} events, {size / events / 1024:.1f} KB an event")
    process([*KBPROJ, "import"], home)
    recorder = peer_recorder(root / "peer.db")
    for path in home.glob("kbproj/session/*/*.jsonl"):
        id = uuid4()
        with open(path, "rb") as lines:
            for batch in batches(enumerate(lines)):
                recorder.insert_events([StoredEvent(id, number, "event", line) for number, line in batch])
    bare, peer, one, two = medians(
        5,
        lambda: process([sys.executable, "-c", BARE, home]),
        lambda: process([sys.executable, "-c", PEER_REPLAY, root / "peer.db"]),
        lambda: process([*KBPROJ, "rebuild", "--jobs", 1], home),
        lambda: process([*KBPROJ, "rebuild", "--jobs", 2], home),
    )
    report(
        "rebuild --jobs 1 / bare orjson", one[0] / bare[0], at_most=1, detail=f"{one[0]:.2f} s against {bare[0]:.2f}"
    )
    report("rebuild --jobs 1, peak MB", one[1], at_most=200)
    report("rebuild on 2 cores / bare orjson", two[0] / bare[0], at_most=0.5, detail=f"{two[0]:.2f} s")
    report("rebuild --jobs 1, times the peer's replay", peer[0] / one[0], at_least=4, detail=f"peer: {peer[0]:.2f} s")
    for workspace in workspaces:
        workspace.mkdir()
        process([*KBPROJ, "render", "--workspace", workspace], home)
    bare, two = medians(
        3, lambda: process([sys.executable, "-c", BARE, home]), lambda: process([*KBPROJ, "rebuild"], home)
    )
    report("the same on 2 cores, refreshing every document", two[0] / bare[0], at_most=0.5, detail=f"{two[0]:.2f} s")


def appending():
    log = session(0, "/work", 600)
    events, transcoder = [orjson.loads(line) for line in log.lines], JSONTranscoder()

    def ours(lines):
        with scratch() as folder:
            writer = SessionWriter(Store(folder), log.header_line)
            return seconds(lambda: [writer.put(map(check, batch)) for batch in batches(lines())])

    def peer(states):
        with scratch() as folder:
            recorder, id = peer_recorder(folder / "peer.db"), uuid4()
            stored = (StoredEvent(id, number, "event", state) for number, state in enumerate(states()))
            took = seconds(lambda: [recorder.insert_events(batch) for batch in batches(stored)])
            recorder.datastore.close()
            return took

    os.sync()  # Or the first to sync pays for what earlier measurements wrote.
    lines, objects, peer_lines, peer_objects = medians(
        15,
        lambda: ours(lambda: log.lines),
        lambda: ours(lambda: (orjson.dumps(event, option=orjson.OPT_APPEND_NEWLINE) for event in events)),
        lambda: peer(lambda: log.lines),
        lambda: peer(lambda: map(transcoder.encode, events)),
    )
    detail = f"{len(events) / lines:,.0f} events a second"
    report("durable append, times the peer, each from its own input", peer_objects / lines, at_least=4, detail=detail)
    report("  if kbproj also had to encode the events", peer_objects / objects)
    report("  if the peer neither encoded nor checked them", peer_lines / lines)


def importing(root):
    home = root / "thousand"
    generate(home / "sessions", [f"/work/project{number}" for number in range(20)], sessions=1000, turns=(1, 6))
    first, _ = process([*KBPROJ, "import"], home)
    [(again, _)] = medians(5, lambda: process([*KBPROJ, "import"], home))
    report(
        "import of 1,000 unchanged sessions / the first",
        again / first,
        at_most=0.05,
        detail=f"{again:.2f} s against {first:.1f}",
    )


if __name__ == "__main__":
    with scratch() as root:
        appending()
        source = Path(sys.argv[1]) if sys.argv[1:] else root / "recording"
        rebuilding(root / "real", "Written by DSH", partial(recorded, source))
        rebuilding(root / "generated", "Generated", partial(generate, megabytes=600))
        importing(root)
