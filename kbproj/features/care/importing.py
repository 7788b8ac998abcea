"""Appends DSH's log files to the log, and folds them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome, Progress, no_progress
from kbproj.app.project import Projects
from kbproj.base import files
from kbproj.base.errors import KbError, explain
from kbproj.events.header import Header, read_header
from kbproj.events.lines import BadLine, Line
from kbproj.log.compaction import if_closed
from kbproj.log.sessions import Outdated, Purged, SessionWriter
from kbproj.log.sources import LogFile, find_logs
from kbproj.log.stream import EVENTS_FILE
from kbproj.projections import reducers_of


@dataclass
class Imported(Outcome):
    sessions: list[str] = field(default_factory=list)
    events: int = 0
    unchanged: int = 0


@dataclass
class _Source:
    """A log file that is about to be imported. It is `own` if it lies in this DSH home."""

    log: LogFile
    line: bytes
    header: Header
    signature: files.Signature | None
    own: bool

    @property
    def from_dsh(self) -> bool:
        return not EVENTS_FILE.fullmatch(self.log.path.name)

    @property
    def rank(self) -> tuple[bool, int, bool, int, int]:
        """Of two logs of one session: this home's, the higher format, DSH's before our copy, the later, the longer."""
        _, size = self.signature or (0, 0)
        return self.own, self.header.version, self.from_dsh, self.header.created_at, size


def import_logs(
    app: App,
    given: Iterable[Path],
    *,
    trust_all: bool = False,
    until: int | None = None,
    progress: Progress = no_progress,
) -> Imported:
    """Import the logs at some paths. Calls are applied only from this home's own logs, unless told to `trust_all`."""
    result = Imported()
    known = app.projector.checkpoints.imports()
    found: dict[str, list[_Source]] = defaultdict(list)
    unchanged = set()
    for path, own in _find(app, given, result):
        session, stamp = known.get(str(path), ("", ""))
        if session and stamp == _stamp(app, session, files.signature(path)):
            unchanged.add(session)
            continue
        for source in _open(path, own, result):
            found[source.header.id].append(source)
    for session, sources in found.items():  # Someone else's copy of a session never stands in for this home's own.
        if not any(source.own for source in sources):
            for folder in own_folders(app, session):
                sources += [source for log in find_logs(folder) for source in _open(log, True, result)]
    result.unchanged = len(unchanged)

    clean, trusted = [], set()
    for done, (session, sources) in enumerate(found.items()):
        progress("importing", done, len(found))
        best, *others = sorted(sources, key=lambda source: source.rank, reverse=True)
        if _is_off(app, best.header):
            result.notes.append(f"passed over sessions of {best.header.cwd}, where kbproj is or was switched off")
            continue
        result.notes += [
            f"{other.log.path}: passed over for {best.log.path}, which is also session {session}"
            for other in others
            if other.from_dsh
        ]
        if _import(app, best, until, result):
            clean += sources
        if best.own or trust_all:
            trusted.add(session)
    if result.sessions:
        from kbproj.features.care.derive import (
            derive,  # With all that it imports, it would double an import of nothing.
        )

        result.notes += derive(app, result.sessions, trusted)
    stamps = [(str(s.log.path), s.header.id, _stamp(app, s.header.id, s.signature)) for s in clean]
    app.projector.checkpoints.save_imports(stamps)
    return result


def _is_off(app: App, header: Header) -> bool:
    """A session that began while its project was off stays out, unless it has been resumed and logged since."""
    projects = app.service(Projects)
    if not projects.known.switches:
        return False
    project = projects.of_session(header.cwd or "", header.created_at)
    began_off = projects.known.is_off(project.id, header.created_at)
    return projects.is_off(project) or (began_off and app.store.session(header.id).current() is None)


def _open(path: Path, own: bool, result: Imported) -> list[_Source]:
    log, signature = LogFile(path), files.signature(path)
    try:
        line = log.header()
        return [_Source(log, line, read_header(line), signature, own)]
    except (KbError, BadLine, OSError) as error:
        result.problems.append(f"{path}, line 1: {error}" if isinstance(error, BadLine) else explain(error))
        return []


def _find(app: App, given: Iterable[Path], result: Imported) -> Iterator[tuple[Path, bool]]:
    """Each log, and whether it is this home's own."""
    home = os.path.realpath(app.home / "sessions") + os.sep
    seen = set()
    for path in given:
        if path == app.home / "sessions" and not path.exists():
            continue
        try:
            logs = find_logs(Path(os.path.realpath(path)))
        except (KbError, OSError) as error:
            result.problems.append(explain(error))
            continue
        if not logs and path != app.home / "sessions":
            result.problems.append(f"{path}: no DSH session log (*.jsonl, *.jsonl.zstd) is in this folder")
        for log in logs:
            if str(log) not in seen:
                seen.add(str(log))
                yield log, str(log).startswith(home)


def _stamp(app: App, session: str, signature: files.Signature | None) -> str:
    """While this stays the same, neither the file nor the stream has changed."""
    try:
        segment = app.store.session(session).current()
    except KbError:
        segment = None
    return f"{signature} {segment and (segment.generation, segment.size)}"


def _import(app: App, source: _Source, until: int | None, result: Imported) -> bool:
    """Whether the log was taken in without a fault."""
    log, session = source.log, source.header.id
    writer = SessionWriter(app.store, source.line)
    try:
        writer.put(_until_refused(log, until))
        if source.own and writer.ahead and not (log.problems or log.notes):
            with if_closed(writer.stream) as closed:  # While a session is open, DSH's file may simply lag.
                if closed and files.signature(log.path) == source.signature:
                    writer.drop_rest()
        app.projector.views(writer.stream, reducers_of("session"))
        result.sessions.append(session)
    except (Purged, Outdated) as reason:
        result.notes.append(f"{log.path}: passed over: {reason}")
    except (KbError, OSError) as error:
        log.problems.append(f"{log.path}: {explain(error)}")
    result.events += writer.added
    result.notes += log.notes + writer.notes
    result.problems += log.problems + writer.conflicts
    faults = app.store.faults.recent.values()
    folding = [fault.message for fault in faults if fault.subject.startswith(f"session/{session} fold")]
    result.problems += [f"{log.path}: {message}" for message in folding]
    if log.problems:
        app.store.faults.record(f"{writer.stream.name} import", f"{writer.stream.name}: {'; '.join(log.problems[:3])}")
    else:
        app.store.faults.clear(f"{writer.stream.name} import")
    return not (log.problems or writer.conflicts or folding or (source.own and writer.ahead))


def _until_refused(log: LogFile, until: int | None) -> Iterator[Line]:
    """The events before a limit was hit are as good as any."""
    try:
        yield from log.events(until)
    except (KbError, OSError) as error:
        log.problems.append(explain(error))


def own_folders(app: App, session: str) -> list[Path]:
    """Where DSH keeps this home's log of a session."""
    escaped = re.sub(r"[^A-Za-z0-9._-]|^\.(?=\.?$)|(?<=^\.)\.$", lambda odd: f"~{ord(odd[0]):04X}", session)
    candidates = (project / escaped for project in (app.home / "sessions").glob("*/"))
    return [folder for folder in candidates if os.path.isdir(folder)]
