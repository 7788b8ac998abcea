"""The sidecar's end of the tap: one session that DSH has open."""

import re
from contextlib import nullcontext, suppress
from functools import cached_property
from itertools import groupby
from typing import Any

import orjson

from kbproj.app.core import App
from kbproj.app.derive import derive
from kbproj.app.guarding import Guard
from kbproj.app.importing import import_logs, own_folders
from kbproj.app.injection import Injector
from kbproj.app.moment import Moment
from kbproj.app.tasks import finish_turn
from kbproj.base import files
from kbproj.base.errors import KbError, explain
from kbproj.events.lines import BadLine, Line, check
from kbproj.events.own import Origin
from kbproj.log.compaction import OPEN_LOCK, if_closed
from kbproj.log.sessions import Purged, SessionWriter
from kbproj.projections import reducers_of

_OVERLAP = 256
"""Events that are compared again on resume. A crash can take from DSH's log only those since its last flush."""
_SOURCES = re.compile(rb'"sourceEventSeqs":\[(\d+(?:,\d+){2,})\]')


def as_on_disk(raw: bytes) -> bytes:
    """DSH's files spell a run of three or more source seqs as a range. Its live events list each."""
    at = raw.rfind(b'"sourceEventSeqs":[')
    if at < 0 or (found := _SOURCES.match(raw, at)) is None or b'"data":' in raw[found.end() :]:
        return raw
    seqs = [int(seq) for seq in found[1].split(b",")]
    if seqs != sorted(set(seqs)):
        return raw
    packed: list[int | list[int]] = []
    for _, group in groupby(enumerate(seqs), key=lambda pair: pair[1] - pair[0]):
        run = [seq for _, seq in group]
        packed += [[run[0], run[-1]]] if len(run) > 2 else run
    return raw[:at] + b'"sourceEventSeqs":' + orjson.dumps(packed) + raw[found.end() :]


class Tap:
    """A session that was purged is still served, but nothing of it is logged, guarded or injected."""

    def __init__(self, app: App, header: dict[str, Any]) -> None:
        self.app = app
        self.writer = SessionWriter(
            app.store,
            orjson.dumps({"type": "session"} | header | {"delegationDepth": header.get("delegationDepth", 0)}),
        )
        self.id = self.writer.header.id
        self.workspace = self.writer.header.cwd or ""
        self.guard = Guard(app, self.id)
        self.purged = False
        self.caught_up = False
        self.turn_ended = False
        self._open_lock = self.writer.stream.file_lock(OPEN_LOCK, any_thread=True)
        self._marker = app.store.root / "live" / self.writer.stream.folder.name

    @cached_property
    def injector(self) -> Injector:
        return Injector(self.app, self.id)

    def open(self) -> dict[str, Any] | None:
        """The stored event from which the plugin may start, if DSH has it too."""
        try:
            start = self.writer.resume(_OVERLAP)
        except Purged:
            self.purged = True
            return None
        self._claim()
        return start and dict(zip(("seq", "type", "time"), start, strict=True))

    def _claim(self) -> None:
        """Mark the session as open. A closing tap, a recovery or a compaction may hold the lock for a while."""
        with suppress(TimeoutError):
            if not self._open_lock.is_locked:
                self._open_lock.acquire(0)
                files.make_private(self._marker.parent)
                self._marker.write_text(self.id, "utf-8")

    def take(self, raws: list[bytes]) -> None:
        """Append and fold. The stream is synced before anything that depends on it is written."""
        lines: list[Line] = []
        for raw in () if self.purged else raws:
            try:
                lines.append(check(as_on_disk(raw)))
            except BadLine as error:
                where = raw[:80].partition(b',"time"')[0].decode(errors="replace")
                self.app.store.faults.record(
                    f"session/{self.id} tap", f"session/{self.id}, {where}: not logged: {error}"
                )
        try:
            self.writer.put(lines, durable=False)
        except Purged:
            self.purged = True
            return
        self._claim()
        self.turn_ended |= any(line.data.startswith(b'{"type":"turn/end"') for line in lines)
        self.app.projector.views(self.writer.stream, reducers_of("session"))

    def origin(self, call: str) -> tuple[Origin, int | None]:
        """A running call, and when it started. `import` will give the same for it."""
        moment = Moment.of(self.app, self.id)
        return moment.origin(call), moment.calls[call].time if call in moment.calls else None

    def derive_history(self) -> None:
        """Apply the calls that the session made before kbproj saw it."""
        derive(self.app, [self.id], [self.id], file_turns=False)

    def close(self, *, complete: bool) -> None:
        """Unless the stream is `complete`, its marker stays, so that `recover` finishes it."""
        self.writer.stream.sync()
        self.app.projector.release(self.writer.stream)
        if complete and self._open_lock.is_locked:
            self._marker.unlink(missing_ok=True)
        self._open_lock.release()


def recover(app: App, named: list[str]) -> None:
    """Finish, from DSH's own files, the streams that a crash left open and those that the plugin has `named`."""
    markers = {path.read_text("utf-8", "replace"): path for path in (app.store.root / "live").glob("*")}
    problems = []
    for session in filter(None, dict.fromkeys([*named, *markers])):
        stream = app.store.session(session)
        try:
            with if_closed(stream) if stream.folder.is_dir() else nullcontext(True) as closed:
                if closed:
                    # With the lock held here, `import` leaves alone any events that DSH has yet to flush.
                    problems += import_logs(app, own_folders(app, session)).problems
                    if stream.current():
                        finish_turn(app, session)
                    if session in markers:
                        markers[session].unlink(missing_ok=True)
        except (KbError, OSError) as error:
            problems.append(explain(error))
    if problems:
        raise KbError("; ".join(problems[:3]))
