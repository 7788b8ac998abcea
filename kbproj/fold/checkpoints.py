"""Checkpoints in SQLite. They are a cache: whatever goes wrong here, the answer is "no checkpoint"."""

import sqlite3
import threading
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kbproj.base.paths import short_hash
from kbproj.fold.engine import Position, View, translator_type
from kbproj.fold.reducer import Reducer, S
from kbproj.log.stream import Segment, Stream

_LAYOUT = 2
_SETUP = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
DROP TABLE IF EXISTS checkpoints;
CREATE TABLE checkpoints (
    stream, reducer, version, fingerprint, state, generation, offset, line, seq, memo, last_offset, last_start, crc,
    PRIMARY KEY (stream, reducer)
);
CREATE TABLE IF NOT EXISTS imports (path PRIMARY KEY, session, stamp);
PRAGMA user_version = {_LAYOUT};
COMMIT;
"""


class Checkpoint(NamedTuple):
    """A reducer's state at a position in a stream, with the versions of everything that it depends on."""

    stream: str
    reducer: str
    version: int
    fingerprint: str
    state: bytes
    position: Position

    @classmethod
    def of(cls, stream: Stream, view: View[Any]) -> "Checkpoint":
        """The checkpoint from which a fold can go on where `view` stands."""
        state = view.state.__pydantic_serializer__.to_json(view.state)
        return cls(stream.name, view.reducer.name, view.reducer.version, _fingerprint(stream), state, view.position)

    @property
    def crc(self) -> int:
        """Tells a row that the disk has damaged."""
        return zlib.crc32(self.state, zlib.crc32(repr(self._replace(state=b"")).encode()))

    def stale(self, stream: Stream, segment: Segment, reducer: Reducer[Any]) -> str | None:
        """Why a fold cannot go on from here, or None if it can."""
        if self.version != reducer.version:
            return f"version {self.version} → {reducer.version}"
        if self.fingerprint != _fingerprint(stream):
            return "the event vocabulary or the masking rules changed"
        if not self.position.is_in(stream, segment):
            return "the stream has a new generation"
        return None

    def view(self, reducer: Reducer[S]) -> View[S]:
        """The state, ready to be folded further."""
        return View(reducer, reducer.state.model_validate_json(self.state), self.position)


def _fingerprint(stream: Stream) -> str:
    return short_hash(translator_type(stream).fingerprint())


class Checkpoints:
    """The database. Any thread may use it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if not self.path.exists():
                self.path.touch(0o600)
            self._connection = sqlite3.connect(self.path, timeout=2, check_same_thread=False)
            self._connection.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;")
            if self._connection.execute("PRAGMA user_version").fetchone() != (_LAYOUT,):
                self._connection.executescript(_SETUP)
        return self._connection

    def _run(self, sql: str, rows: Sequence[Sequence[Any]] = ((),)) -> list[Any]:
        with self._lock:
            for _ in range(2):
                try:
                    with self._connect() as connection:
                        return [found for row in rows for found in connection.execute(sql, row)]
                except (OSError, sqlite3.OperationalError):  # busy, read-only or full
                    self.close()
                    break
                except (sqlite3.DatabaseError, UnicodeDecodeError):  # corrupt, perhaps with the damage in its message
                    self.close()
                    for suffix in ("", "-wal", "-shm"):
                        with suppress(OSError):
                            Path(f"{self.path}{suffix}").unlink()
        return []

    def close(self) -> None:
        """Let go of the file until it is next needed."""
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def load(self, stream: Stream, reducer: Reducer[Any]) -> Checkpoint | None:
        """The stored checkpoint, if there is a sound one. It may be stale."""
        rows = self._run("SELECT * FROM checkpoints WHERE stream = ? AND reducer = ?", [(stream.name, reducer.name)])
        for _, _, version, fingerprint, state, *position, crc in rows:
            with suppress(TypeError):
                checkpoint = Checkpoint(stream.name, reducer.name, version, fingerprint, state, Position(*position))
                if checkpoint.crc == crc:
                    return checkpoint
        return None

    def save(self, checkpoints: Iterable[Checkpoint]) -> None:
        """Store checkpoints whose streams are durable up to their positions."""
        rows = [(c.stream, c.reducer, c.version, c.fingerprint, c.state, *c.position, c.crc) for c in checkpoints]
        self._run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def erase(self, streams: Iterable[Stream]) -> None:
        """Remove the checkpoints of some streams, also from the file's free pages."""
        self._run("DELETE FROM checkpoints WHERE stream = ?", [(stream.name,) for stream in streams])
        self._run("VACUUM")
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def imports(self) -> dict[str, tuple[str, str]]:
        """For each log that was imported without a fault: its session, and how the file and the stream were then."""
        return {path: (session, stamp) for path, session, stamp in self._run("SELECT * FROM imports")}

    def save_imports(self, rows: Sequence[tuple[str, str, str]]) -> None:
        """Note logs as `imports` gives them."""
        self._run("INSERT OR REPLACE INTO imports VALUES (?, ?, ?)", rows)
