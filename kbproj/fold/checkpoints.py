"""Checkpoints in SQLite. They are a cache: whatever goes wrong here, the answer is "no checkpoint"."""

import sqlite3
import threading
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from kbproj.fold.engine import Position, View, translator_type
from kbproj.fold.reducer import Reducer, S
from kbproj.log.stream import Segment, Stream

_SETUP = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS checkpoints (
    stream, reducer, version, translator, generation, offset, line, seq, memo, state, crc, PRIMARY KEY (stream, reducer)
);
CREATE TABLE IF NOT EXISTS imports (path PRIMARY KEY, session, stamp);
"""


class Checkpoint(NamedTuple):
    stream: str
    reducer: str
    version: int
    translator: int
    generation: str
    offset: int
    line: int
    seq: int
    memo: bytes
    state: bytes

    @classmethod
    def of(cls, stream: Stream, view: View[Any]) -> "Checkpoint":
        state = view.state.__pydantic_serializer__.to_json(view.state)
        versions = view.reducer.version, translator_type(stream).version()
        return cls._make((stream.name, view.reducer.name, *versions, *view.position, state))

    @property
    def crc(self) -> int:
        return zlib.crc32(self.state, zlib.crc32(repr(self[:-1]).encode()))

    def stale(self, stream: Stream, segment: Segment, reducer: Reducer[Any]) -> str | None:
        """Why a fold cannot go on from here."""
        if self.version != reducer.version:
            return f"version {self.version} → {reducer.version}"
        if self.translator != translator_type(stream).version():
            return "the event vocabulary changed"
        if self.generation != segment.generation or self.offset > segment.size:
            return "the stream has a new generation"
        return None

    def view(self, reducer: Reducer[S]) -> View[S]:
        position = Position(self.generation, self.offset, self.line, self.seq, self.memo)
        return View(reducer, reducer.state.model_validate_json(self.state), position)


class Checkpoints:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def _run(self, sql: str, rows: Sequence[Sequence[Any]] = ((),)) -> list[Any]:
        with self._lock:
            for _ in range(2):
                try:
                    if self._connection is None:
                        if not self.path.exists():
                            self.path.touch(0o600)
                        self._connection = sqlite3.connect(self.path, timeout=2, check_same_thread=False)
                        self._connection.executescript(_SETUP)
                    with self._connection:
                        return [found for row in rows for found in self._connection.execute(sql, row)]
                except (OSError, sqlite3.OperationalError):  # busy, read-only or full
                    self.close()
                    break
                except sqlite3.DatabaseError:  # corrupt
                    self.close()
                    for suffix in ("", "-wal", "-shm"):
                        with suppress(OSError):
                            Path(f"{self.path}{suffix}").unlink()
        return []

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def load(self, stream: Stream, reducer: Reducer[Any]) -> Checkpoint | None:
        rows = self._run("SELECT * FROM checkpoints WHERE stream = ? AND reducer = ?", [(stream.name, reducer.name)])
        for *fields, crc in rows:
            with suppress(TypeError):
                if (checkpoint := Checkpoint(*fields)).crc == crc:
                    return checkpoint
        return None

    def save(self, checkpoints: Iterable[Checkpoint]) -> None:
        rows = [(*checkpoint, checkpoint.crc) for checkpoint in checkpoints]
        self._run("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def erase(self, stream: Stream) -> None:
        """Remove a stream's checkpoints, also from the file's free pages."""
        self._run("DELETE FROM checkpoints WHERE stream = ?", [(stream.name,)])
        self._run("VACUUM")
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")

    def imports(self) -> dict[str, tuple[str, str]]:
        """For each log that was imported without a fault: its session, and how the file and the stream were then."""
        return {path: (session, stamp) for path, session, stamp in self._run("SELECT * FROM imports")}

    def save_imports(self, rows: Sequence[tuple[str, str, str]]) -> None:
        self._run("INSERT OR REPLACE INTO imports VALUES (?, ?, ?)", rows)
