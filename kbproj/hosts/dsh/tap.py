"""The sidecar's end of the tap: one session that DSH has open."""

import re
from contextlib import suppress
from itertools import groupby
from typing import Any

from kbproj.app.app import App
from kbproj.app.project import Projects
from kbproj.app.session import LiveSession
from kbproj.base import files, jsontext
from kbproj.base.languages import Message
from kbproj.events.lines import BadLine, Envelope, Line, check
from kbproj.log.compaction import OPEN_LOCK
from kbproj.log.sessions import Purged, SessionWriter
from kbproj.log.stream import UnloggedStream
from kbproj.projections import reducers_of

_OVERLAP = 256
"""Events that are compared again on resume. A crash can take from DSH's log only those since its last flush."""
_SOURCES = re.compile(rb'"sourceEventSeqs":\[(\d+(?:,\d+){2,})\]')
_OF_NO_USE_UNLOGGED = (b'{"type":"assistant/', b'{"type":"request/')


def as_on_disk(raw: bytes) -> bytes:
    """An event as DSH's files spell it: a run of three or more source seqs as a range. Its live events list each."""
    at = raw.rfind(b'"sourceEventSeqs":[')
    found = _SOURCES.match(raw, at) if at >= 0 else None
    if found is None or b'"data":' in raw[found.end() :]:
        return raw
    seqs = [int(seq) for seq in found[1].split(b",")]
    if seqs != sorted(set(seqs)):
        return raw
    packed: list[int | list[int]] = []
    distance_from_place = {seq: seq - place for place, seq in enumerate(seqs)}  # the same all through a run
    for _, group in groupby(seqs, key=distance_from_place.__getitem__):
        run = list(group)
        packed += [[run[0], run[-1]]] if len(run) > 2 else run
    return raw[:at] + b'"sourceEventSeqs":' + jsontext.dumps(packed) + raw[found.end() :]


def header_line(header: dict[str, Any]) -> bytes:
    """A live session's header as DSH's files spell it."""
    return jsontext.dumps({"type": "session"} | header | {"delegationDepth": header.get("delegationDepth", 0)}) + b"\n"


class Tap:
    """A session that was purged, or whose project is switched off, is guarded, but not logged and given no context."""

    def __init__(self, app: App, header: dict[str, Any]) -> None:
        self.app = app
        self._header = header_line(header)
        self._writer = SessionWriter(app.store, self._header)
        self.session = LiveSession(app, self._writer.header)
        self.caught_up = False
        self.has_stepped = False
        self.turn_ended = False
        self.has_written = False
        """A tool of ours has run since the last step."""
        self._was_off = False
        self._open_lock = self._writer.stream.file_lock(OPEN_LOCK, any_thread=True)
        self._marker = app.store.root / "live" / self._writer.stream.folder.name

    @property
    def is_logged(self) -> bool:
        """Whether its events go into the store."""
        return self.session.stream.on_disk

    def _stop_logging(self) -> None:
        self.close(complete=True)
        self.session.stream = UnloggedStream(self.session.id, self._header)

    def _is_off(self) -> bool:
        return self.app.service(Projects).is_off(self.session.project)

    def _report_if_left_out(self) -> None:
        """To go on logging would mean logging what was said meanwhile too, since a stream has no holes."""
        if self.is_logged:
            return
        was_off, self._was_off = self._was_off, self._is_off()
        if was_off and not self._was_off:
            id = self.session.id
            message = Message("session {id} was open while kbproj was off, so it is not logged; start a new one", id=id)
            self.app.store.faults.record(f"session/{id} tap", message)

    def open(self) -> Envelope | None:
        """Start to log. Gives the stored event from which the plugin may start, if DSH has it too."""
        if self.app.store.is_purged(self.session.id) or self._is_off():
            self._stop_logging()
            return None
        start = self._writer.resume(_OVERLAP)
        began = None if start else self._writer.header.created_at
        self.app.service(Projects).settle(self.session.project, began)
        self._claim()
        return start

    def _claim(self) -> None:
        """Mark the session as open. A closing tap, a recovery or a compaction may hold the lock for a while."""
        with suppress(TimeoutError):
            if not self._open_lock.is_locked:
                self._open_lock.acquire(0)
                files.make_private(self._marker.parent)
                self._marker.write_text(self.session.id, "utf-8")

    def _checked(self, raws: list[bytes]) -> list[Line]:
        lines, id = [], self.session.id
        for raw in raws:
            try:
                lines.append(check(as_on_disk(raw)))
            except BadLine as error:
                where = raw[:80].partition(b',"time"')[0].decode(errors="replace")
                self.app.store.faults.record(f"session/{id} tap", f"session/{id}, {where}: not logged: {error}")
        return lines

    def take(self, raws: list[bytes]) -> None:
        """Append and fold. The stream is synced before anything that depends on it is written."""
        if self.is_logged and self._is_off():
            self._stop_logging()
        self._report_if_left_out()
        lines = self._checked(raws)
        if self.is_logged:
            try:
                self._writer.put(lines, durable=False)
            except Purged:
                self._stop_logging()
        stream = self.session.stream
        if isinstance(stream, UnloggedStream):
            stream.add(line.data for line in lines if not line.data.startswith(_OF_NO_USE_UNLOGGED))
            return
        self._claim()
        self.turn_ended |= any(line.data.startswith(b'{"type":"turn/end"') for line in lines)
        self.app.projector.views(stream, reducers_of("session"))

    def close(self, *, complete: bool) -> None:
        """Let go of the session. Unless its stream is `complete`, its marker stays, so that `recover` finishes it."""
        self.session.stream.sync()
        self.app.projector.release(self.session.stream)
        if complete and self._open_lock.is_locked:
            self._marker.unlink(missing_ok=True)
        self._open_lock.release()
