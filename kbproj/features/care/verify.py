"""Checks every line of the log, every checkpoint and every maintained file."""

from collections.abc import Iterator
from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.outcome import Outcome, Progress, no_progress
from kbproj.app.workers import Workers
from kbproj.base.errors import KbError, explain
from kbproj.events.lines import BadLine, check
from kbproj.features.care.rebuild import rebuild
from kbproj.log.stream import Stream


@dataclass
class Verified(Outcome):
    streams: int = 0
    lines: int = 0


def verify(app: App, progress: Progress = no_progress) -> Verified:
    """Name each fault and its fix, and change nothing. A file that is merely behind the log is only a note."""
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
    session = name.removeprefix("session/")
    if stream.kind == "session" and app.store.is_purged(session):
        result.problems.append(f"{name}: a purge was cut short; run `kbproj purge --session {session}`")
    try:
        for fault in _check_lines(stream, result):
            result.problems.append(f"{stream.existing().path}, {fault}; run `kbproj verify --repair`")
    except (KbError, OSError) as error:
        result.problems.append(explain(error))
    return result


def _check_lines(stream: Stream, result: Verified) -> Iterator[str]:
    gaps = stream.gaps()
    due: int | None = 0
    for number, raw in enumerate(stream.lines(stream.existing()), 1):
        result.lines += 1
        if not raw.endswith(b"\n"):
            result.notes.append(f"{stream.name} ends in an unfinished line, which its next writer sets aside")
        elif number > 1 and not raw.isspace():
            try:
                line = check(raw)
            except BadLine as error:
                due = None  # The gap that damage leaves is not reported twice.
                yield f"line {number}: {error}"
                continue
            if due is not None and line.seq != due and not (line.seq > due and line.seq in gaps):
                yield f"line {number}: expected seq {due}, found {line.seq}"
            due = line.last + 1
