"""Mends damaged streams. Every good event is kept, and every bad line is set aside, so nothing is destroyed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.project import Projects
from kbproj.base import files, paths
from kbproj.base.errors import KbError, explain
from kbproj.events import codec
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine, Line, check, loads, peek
from kbproj.features.care.importing import import_logs, own_folders
from kbproj.features.care.rebuild import rebuild
from kbproj.log.sources import LogFile
from kbproj.log.stream import EVENTS_FILE, Stream
from kbproj.markdown import versions

_LINE_START = re.compile(rb'(?=\{"type":"[^"\\]*","seq0?":\d)')


def repair(app: App) -> Outcome:
    """Mend every stream, take what is missing from DSH's own logs, and refold."""
    outcome = Outcome()
    folders = [("session", folder) for folder in sorted(app.store.root.glob("session/*/"))]
    folders += [
        ("user", app.store.user.folder),
        *(("workspace", f) for f in sorted(app.store.root.glob("workspace/*/"))),
    ]
    for kind, folder in folders:
        try:
            _Repair(app, Stream(kind, folder, app.store.prepare), outcome).run()
        except (KbError, OSError) as error:
            outcome.problems.append(f"{folder} could not be mended: {explain(error)}")
    if outcome.notes:
        app.store.faults.recent.clear()
        outcome.written += rebuild(app, []).written
    return outcome


class _Repair:
    def __init__(self, app: App, stream: Stream, outcome: Outcome) -> None:
        self.app = app
        self.stream = stream
        self.outcome = outcome
        self.bad: list[bytes] = []

    def run(self) -> None:
        if not any(EVENTS_FILE.fullmatch(path.name) for path in self.stream.folder.glob("*")):
            return
        with self.stream.locked():
            was_unpacked = self._unpack_if_damaged()
            segment = self.stream.current()
            raws = [raw for raw in self.stream.lines(segment) if not raw.isspace()] if segment else []
            header = self._header(raws)
            stored = raws[1:] if raws[:1] == [header] else raws
            events = self._in_order([line for raw in stored for line in self._salvage(raw)])
            is_sound = raws == [header, *(line.data for line in events)] and self._has_only_known_gaps(events)
            if is_sound and not was_unpacked:
                return
            if segment and self.bad:
                aside = self.stream.set_aside(segment, [raw.rstrip(b"\n") + b"\n" for raw in self.bad])
                self.outcome.notes.append(f"set {len(self.bad)} unreadable line(s) aside in {aside}")
            if header:
                versions.forget_all(self.stream.folder)  # What the lost events held may still be in the files.
                self.stream.rewrite(header, events)
        self.outcome.notes.append(f"mended {self.stream.folder}, which keeps {len(events)} events")
        self.app.store.faults.clear(str(self.stream.folder))
        if self.stream.kind == "session":
            self._fill_from_dsh(header)

    def _unpack_if_damaged(self) -> bool:
        """Of a compacted file that does not read through, keep what does."""
        try:
            for _ in self.stream.lines(self.stream.existing()):
                pass
        except KbError:
            path = next(path for path in self.stream.folder.glob("*.zstd") if EVENTS_FILE.fullmatch(path.name))
            log, kept = LogFile(path), []
            with suppress(KbError):
                kept.append(log.header())
                kept += [line.data for line in log.events()]
            files.write(path.with_suffix(""), b"".join(kept), private=True)
            files.replace(path, path.with_name(f"aside-{path.name}"))
            return True
        return False

    def _header(self, raws: list[bytes]) -> bytes:
        """The stream's own header if it is sound, or else the one that it must have had."""
        first = b"".join(raws[:1])
        with suppress(BadLine, KeyError, TypeError):
            if self.stream.kind == "session":
                read_header(first)
            if (
                loads(first)["type"] == self.stream.kind
                and first.endswith(b"\n")
                and (self.stream.kind != "workspace" or loads(first)["path"])
            ):
                return first
        if self.stream.kind == "user":
            return self.app.store.own_header(self.app.store.user)
        if self.stream.kind == "session":
            return self._session_header()
        workspaces = [
            read_header(self.app.store.session(session).header()).cwd for session in self.app.store.sessions()
        ]
        for id in filter(None, [*self.app.service(Projects).known.roots, *workspaces]):
            if self.stream.folder.name.endswith(paths.workspace_key(id)[-8:]):
                return self.app.store.own_header(self.app.store.workspace(id))
        raise KbError("its header is damaged, and nothing else in the store names its folder")

    def _dsh_logs(self) -> Iterator[Path]:
        return (self.app.home / "sessions").glob("*/*/session*.jsonl*")

    def _session_header(self) -> bytes:
        for path in sorted(self._dsh_logs(), reverse=True):
            with suppress(KbError, BadLine, OSError):
                header = LogFile(path).header()
                if self.app.store.session(read_header(header).id).folder == self.stream.folder:
                    return header
        raise KbError("its header is damaged, and DSH has no log of that session")

    def _salvage(self, raw: bytes) -> Iterator[Line]:
        """The events in a line. Where a line end was lost, or junk came before, there may still be whole ones."""
        if line := self._event(raw):
            yield line
            return
        for piece in filter(None, _LINE_START.split(raw)):
            if line := self._event(piece):
                yield line
            else:
                self.bad.append(piece)

    def _event(self, raw: bytes) -> Line | None:
        try:
            line = check(raw)
            envelope = peek(line.data)
            if envelope and self.stream.kind != "session" and envelope.type in codec.EVENTS:
                with suppress(codec.TooNew):
                    codec.decode(codec.EVENTS[envelope.type], line.data, envelope.seq, envelope.time)
        except (ValueError, KeyError, TypeError):
            return None
        return line

    def _in_order(self, lines: list[Line]) -> list[Line]:
        """Without repeats. Our own events keep the order in which they were written, and are numbered to fit it."""
        distinct = list(dict.fromkeys(lines))
        if self.stream.kind == "session":
            by_seq = {line.seq: line for line in distinct}
            self.bad += [line.data for line in distinct if by_seq[line.seq] != line]
            return [by_seq[seq] for seq in sorted(by_seq)]
        ordered: list[Line] = []
        for line in distinct:
            if ordered and line.seq <= ordered[-1].seq:
                seq = ordered[-1].seq + 1
                line = Line(seq, seq, line.data.replace(b'"seq":%d' % line.seq, b'"seq":%d' % seq, 1))
            ordered.append(line)
        return ordered

    def _has_only_known_gaps(self, events: list[Line]) -> bool:
        gaps, dues = self.stream.gaps(), [0, *(line.last + 1 for line in events)]
        return all(line.seq == due or line.seq in gaps for line, due in zip(events, dues, strict=False))

    def _fill_from_dsh(self, header: bytes) -> None:
        imported = import_logs(self.app, own_folders(self.app, read_header(header).id))
        self.outcome.notes += imported.notes + imported.problems
