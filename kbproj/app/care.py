"""Care of the log: `compact`, `verify` and `purge`."""

import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kbproj.app.core import App, Outcome, Progress, no_progress
from kbproj.app.importing import own_folders
from kbproj.app.memory import scopes
from kbproj.app.rebuild import rebuild
from kbproj.app.render import refresh
from kbproj.app.task_book import TaskBook
from kbproj.app.workers import Workers
from kbproj.base import clock, files
from kbproj.base.errors import KbError, explain
from kbproj.base.masking import excerpt
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine, check
from kbproj.events.own import SessionPurged
from kbproj.log import compaction
from kbproj.log.stream import Stream
from kbproj.projections import reducers_of

IDLE_SECONDS = 7 * 24 * 3600
_COSTLIER = 8
"""Compressing warrants a process at this much less of a size than reading does."""


@dataclass
class Compacted(Outcome):
    sessions: int = 0
    before: int = 0
    after: int = 0


def compact(app: App, idle_seconds: float = 0, progress: Progress = no_progress, jobs: int | None = None) -> Compacted:
    due = {
        path.parent: seen[1]
        for path in (app.store.root / "session").glob("*/[0-9]*.jsonl")
        if (seen := files.signature(path)) and (not idle_seconds or time.time() - seen[0] / 1e9 >= idle_seconds)
    }
    result = Compacted()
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
        if sizes := compaction.compact(stream):
            return Compacted(sessions=1, before=sizes[0], after=sizes[1])
        return Compacted(notes=[f"session {session} is open, and was left as it is"])
    except (KbError, BadLine, OSError) as error:
        return Compacted(problems=[f"{folder}: {explain(error)}"])


@dataclass
class Verified(Outcome):
    streams: int = 0
    lines: int = 0


def verify(app: App, progress: Progress = no_progress) -> Verified:
    """It changes nothing. A file that is merely behind the log is a note: that is where a kill may leave it."""
    result = Verified()
    sizes = {stream.name: stream.existing().size for stream in app.store.streams()}
    with Workers(app, sizes.values()) as workers:
        for done in workers.map(_verify, list(sizes)):
            result.add(done)
            progress("checking lines", result.streams, len(sizes))
    compared = rebuild(app, [], check=True, progress=progress)
    result.problems += compared.problems
    result.notes += compared.notes + compared.behind
    return result


def _verify(app: App, name: str) -> Verified:
    result, stream = Verified(streams=1), app.store.stream(name)
    fix = "restore the file from a backup, or delete that line"
    if stream.kind == "session":
        session = name.partition("/")[2]
        fix = "run `kbproj import` to take it from DSH's own log"
        if app.store.is_purged(session):
            result.problems.append(f"{name}: a purge was cut short; run `kbproj purge --session {session}`")
    try:
        result.problems += [f"{stream.existing().path}, {fault}; {fix}" for fault in _check_lines(stream, result)]
    except (KbError, OSError) as error:
        result.problems.append(explain(error))
    return result


def _check_lines(stream: Stream, result: Verified) -> Iterator[str]:
    due: int | None = 0
    for number, raw in enumerate(stream.lines(stream.existing()), 1):
        result.lines += 1
        if not raw.endswith(b"\n"):
            result.notes.append(f"{stream.name} ends in an unfinished line, which its next writer sets aside")
        elif number > 1 and not raw.isspace():
            try:
                line = check(raw)
            except BadLine as error:
                due = None
                yield f"line {number}: {error}"
                continue
            if due not in (None, line.seq):
                yield f"line {number}: expected seq {due}, found {line.seq}"
            due = line.last + 1


@dataclass
class Purged(Outcome):
    remaining: list[str] = field(default_factory=list)
    """Copies of the session's text that purging does not reach."""


def purge(app: App, session: str) -> Purged:
    """Each step can be repeated, so running it again finishes a purge that was cut short."""
    from kbproj.search.index import erase

    result, stream = Purged(), app.store.session(session)
    if app.store.is_purged(session) and stream.current() is None:
        workspace = app.store.tombstone(session).read_text("utf-8")
    else:
        workspace = read_header(app.session(session).header()).cwd or ""
    book = TaskBook(app, workspace)
    if workspace and session not in book.state.purged:
        app.store.append(book.stream, [SessionPurged(session=session, time=clock.now())])
    with stream.locked():
        files.write(app.store.tombstone(session), workspace.encode(), private=True)
        for path in stream.folder.glob("*.jsonl*"):
            path.unlink()
    app.projector.release(stream, save=False)
    app.store.faults.clear_under(f"{stream.name} ")
    if workspace:
        outcome = refresh(app, workspace)
        result.written, result.problems = outcome.written, outcome.problems
        app.projector.release(book.stream, save=False)
        app.projector.checkpoints.erase(book.stream)
    app.projector.checkpoints.erase(stream)
    for root in filter(os.path.isabs, (workspace, app.settings.vault_root)):
        erase(app.store.root, root)
    result.remaining = list(_remaining(app, session, book))
    return result


def _remaining(app: App, session: str, book: TaskBook) -> Iterator[str]:
    yield from (f"DSH's own log: {folder}" for folder in own_folders(app, session))
    parents = {other: read_header(app.store.session(other).header()).parent_session for other in app.store.sessions()}
    family = [session]
    for member in family:
        family += [other for other, parent in parents.items() if parent == member and other not in family]
    yield from (f"a fork or subagent, which may have inherited its events: session {other}" for other in family[1:])
    for memory in scopes(app, book.workspace):
        for entry in memory.entries():
            if entry["session"] == session:
                yield f"{memory.scope} memory that it wrote: {entry['key'] or excerpt(entry['text'], 40)}"
    for task in book.state.tasks.values():
        if session in task.sources:
            yield f"its writes to sections 1-7, and any of its turns that came from a file or were edited: {task.file}"
    if book.stream.current():
        yield f"the history of task names, task writes, memory and denials: {book.stream.folder}"
