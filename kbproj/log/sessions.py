"""Brings a session's stream into agreement with DSH's log, whether its events come from a file or live."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing

from kbproj.base.errors import KbError
from kbproj.events.header import Header, read_header
from kbproj.events.lines import BadLine, Envelope, Line, peek, respell, same
from kbproj.log.store import Store
from kbproj.log.stream import Segment

_BATCH_BYTES = 4 * 2**20


class Purged(KbError):
    """The session has a tombstone."""


class Outdated(KbError):
    """The stream holds a higher format of the session."""


class Rewound(KbError):
    """The stream no longer holds events that this writer stored, so the source must start again."""


class SessionWriter:
    """Events that the stream already has change nothing. From the first that differs, a new generation starts."""

    def __init__(self, store: Store, header_line: bytes) -> None:
        self.header = read_header(header_line)
        self.stream = store.session(self.header.id)
        self.added = 0
        self.notes: list[str] = []
        self.conflicts: list[str] = []
        self._store = store
        self._header_line = respell(header_line, ("type",))
        # The stream agrees with the source up to `_offset` of `_generation`, where seq `_next` is due.
        self._generation, self._offset, self._next = "", 0, 0
        self._reader: Generator[bytes] | None = None

    def resume(self, overlap: int) -> Envelope | None:
        """Skip all but the last `overlap` stored events, and give the first of those."""
        with self.stream.locked():
            self._attach()
            segment = self.stream.writable()
            for offset, raw in self.stream.backwards(segment):
                overlap -= 1
                if overlap <= 0 and (envelope := peek(raw)):
                    self._offset, self._next = offset, envelope.seq
                    return envelope
        return None

    def put(self, lines: Iterable[Line], *, durable: bool = True) -> None:
        """Store the events that the stream lacks."""
        try:
            for batch in _batches(lines):
                with self.stream.locked():
                    segment = self._attach(rewind=bool(batch) and batch[0].seq < self._next)
                    if fresh := batch[self._skip_stored(segment, batch) :]:
                        if segment.compressed or (segment.generation, segment.size) != (self._generation, self._offset):
                            segment = self.stream.writable()
                        self._offset = self.stream.append(segment, [line.data for line in fresh]).size
                        self.added += len(fresh)
                    if batch:
                        self._next = batch[-1].last + 1
        finally:
            self._drop_reader()
        if durable:
            self.stream.sync()

    @property
    def ahead(self) -> bool:
        """Whether the stream goes on after all that was put."""
        segment = self.stream.current()
        return segment is not None and segment.generation == self._generation and segment.size > self._offset

    def drop_rest(self) -> None:
        """The source is the authority, and ends here."""
        with self.stream.locked():
            segment = self.stream.writable()
            if self.ahead:
                self._new_generation(segment, self._offset, f"DSH's log ends before seq {self._next}", conflict=True)

    def _drop_reader(self) -> None:
        if self._reader is not None:
            self._reader.close()
            self._reader = None

    def _attach(self, rewind: bool = False) -> Segment:
        segment = self.stream.current()
        if self._store.is_purged(self.header.id):
            raise Purged(f"session {self.header.id} was purged")
        if self._generation and (
            segment is None or (segment.generation == self._generation and segment.size < self._offset)
        ):
            self._generation = ""
            raise Rewound(f"{self.stream.name} has lost events, as when a backup is restored; they are sent again")
        if segment is not None and segment.generation == self._generation and not rewind:
            return segment
        self._drop_reader()
        stored = self._stored_header() if segment else None
        if segment is None:
            segment = self.stream.begin([self._header_line])
        elif not self._continues(stored):
            if stored and stored.version > self.header.version:
                raise Outdated(f"the log already has session {stored.id} in the higher format {stored.version}")
            migrated = stored and stored.version < self.header.version and stored.created_at == self.header.created_at
            why = f"migrated to format {self.header.version}" if migrated else "its header differs"
            segment = self._new_generation(segment, 0, why, conflict=not migrated)
        self._generation, self._offset, self._next = segment.generation, len(self.stream.header()), 0
        return segment

    def _stored_header(self) -> Header | None:
        try:
            return read_header(self.stream.header())
        except BadLine:
            return None

    def _continues(self, stored: Header | None) -> bool:
        ours = self.header
        return stored is not None and (stored.version, stored.created_at) == (ours.version, ours.created_at)

    def _skip_stored(self, segment: Segment, batch: list[Line]) -> int:
        """Compare the batch with the stream, and give the index of its first line that must be appended."""
        if not segment.compressed and self._offset < segment.size:
            self._drop_reader()  # Only a compressed file is costly to reopen, and only a plain one can have changed.
            segment = self.stream.writable()
        at = 0
        while at < len(batch) and self._offset < segment.size:
            self._reader = self._reader or self.stream.lines(segment, self._offset)
            stored, line = next(self._reader), batch[at]
            envelope = peek(stored)
            seq = envelope.seq if envelope else line.seq + 1  # A damaged line is as good as a missing one.
            if seq == line.seq and same(stored, line.data):
                at += 1
            elif seq >= line.seq:
                why = f"seq {line.seq} {'has other content' if seq == line.seq else 'was missing'}"
                self._offset = self._new_generation(segment, self._offset, why, conflict=seq == line.seq).size
                return at
            self._offset += len(stored)
        if at < len(batch):
            self._drop_reader()
        return at

    def _new_generation(self, segment: Segment, agreed: int, why: str, *, conflict: bool) -> Segment:
        self._drop_reader()
        aside = self.stream.set_aside(segment, self.stream.lines(segment, agreed))
        kept = _up_to(self.stream.lines(segment), agreed)
        fresh = self.stream.begin(kept if agreed else [self._header_line])
        self._generation = fresh.generation
        message = f"{self.stream.name}: {why}; DSH's log wins, and the events that it replaced are kept in {aside}"
        if conflict:
            self.conflicts.append(f"conflict in {message}")
            self._store.faults.record(f"{self.stream.name} conflict", self.conflicts[-1])
        else:
            self.notes.append(message)
        return fresh


def _up_to(lines: Generator[bytes], size: int) -> Iterator[bytes]:
    with closing(lines):
        for line in lines:
            if size <= 0:
                return
            size -= len(line)
            yield line


def _batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Runs of rising seqs, small enough that the lock is soon free again. There is at least one."""
    batch: list[Line] = []
    size = 0
    for line in lines:
        if batch and (size > _BATCH_BYTES or line.seq <= batch[-1].last):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line.data)
    yield batch
