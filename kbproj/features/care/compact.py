"""Compresses the streams of sessions that are not open."""

import time
from dataclasses import dataclass
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome, Progress, no_progress
from kbproj.app.workers import Workers
from kbproj.base import files
from kbproj.base.errors import KbError, explain
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine
from kbproj.log import compaction
from kbproj.log.stream import Stream
from kbproj.projections import reducers_of

_COSTLIER = 8
"""Compressing warrants a process at this much less of a size than reading does."""


@dataclass
class Compacted(Outcome):
    sessions: int = 0
    before: int = 0
    after: int = 0


def _due(app: App, idle_seconds: float) -> dict[Path, int]:
    """The folder and the size of each plain stream that has been idle for so long."""
    due = {}
    for path in (app.store.root / "session").glob("*/[0-9]*.jsonl"):
        if signature := files.signature(path):
            modified_ns, size = signature
            if not idle_seconds or time.time() - modified_ns / 1e9 >= idle_seconds:
                due[path.parent] = size
    return due


def compact(app: App, idle_seconds: float = 0, progress: Progress = no_progress, jobs: int | None = None) -> Compacted:
    """Compress every session that has been idle for so long."""
    due, result = _due(app, idle_seconds), Compacted()
    with Workers(app, [_COSTLIER * size for size in due.values()], jobs) as workers:
        for count, done in enumerate(workers.map(_compact, list(due)), 1):
            progress("compacting", count, len(due))
            result.add(done)
    return result


def _compact(app: App, folder: Path) -> Compacted:
    try:
        session = read_header(Stream("session", folder, app.store.prepare).header()).id
        stream = app.store.session(session)
        app.projector.views(stream, reducers_of("session"))  # So that reading it needs no decompression.
        app.projector.release(stream)
        sizes = compaction.compact(stream)
    except (KbError, BadLine, OSError) as error:
        return Compacted(problems=[f"{folder}: {explain(error)}"])
    if sizes is None:
        return Compacted(notes=[f"session {session} is open, and was left as it is"])
    before, after = sizes
    return Compacted(sessions=1, before=before, after=after)
