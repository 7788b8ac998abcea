"""One append-only stream: a folder that holds a JSONL file, header first.

    <generation>.jsonl         the events
    <generation>.jsonl.zstd    the same bytes, compacted; the plain file wins if a kill left both
    aside-<generation>.jsonl   events of an earlier generation that DSH's own log does not have
    gaps                       the seqs before which events are known to be missing: erased, or lost to damage

Readers take no lock. They stop at the last complete line, and complete lines never change within a generation.
"""

import io
import os
import re
import shutil
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, cast

from kbproj.base import files
from kbproj.base.errors import KbError
from kbproj.base.files import zstd
from kbproj.base.languages import Message
from kbproj.events.lines import MAX_LINE, BadLine, Line, check

if TYPE_CHECKING:
    from filelock import BaseFileLock

LOCK_SECONDS = 30
EVENTS_FILE = re.compile(r"(?P<generation>(?P<number>\d+)-[0-9a-f]+)\.jsonl(?P<compressed>\.zstd)?")
_LONGEST_FRAME_HEADER = 18
_BUFFER = 2**19
_child = lru_cache(1024)(Path.joinpath)  # Building a path costs more than the stat that follows.


def precedence(name: re.Match[str]) -> tuple[int, bool]:
    """Of several `EVENTS_FILE`s, the latest generation counts, and of that the plain file."""
    return int(name["number"]), not name["compressed"]


class Busy(KbError):
    """Someone else holds the lock."""


class Segment(NamedTuple):
    """The file of the current generation. `size` counts uncompressed bytes."""

    path: Path
    generation: str
    size: int
    compressed: bool
    modified: int = 0


class Stream:
    """The events of one session, one workspace, or the user."""

    on_disk = True

    def __init__(self, name: str, folder: Path, prepare: Callable[[], None]) -> None:
        self.name = name
        self.kind = name.partition("/")[0]
        self.folder = folder
        self._prepare = prepare
        self._durable: Segment | None = None

    def current(self) -> Segment | None:
        """The file that holds the events now, or None if there are none."""
        while True:
            try:
                names = list(filter(None, map(EVENTS_FILE.fullmatch, os.listdir(self.folder))))
            except FileNotFoundError:
                return None
            if not names:
                return None
            newest = max(names, key=precedence)
            path = _child(self.folder, newest.string)
            with suppress(FileNotFoundError):  # Another process just compacted it: look again.
                if newest["compressed"]:
                    return Segment(path, newest["generation"], _content_size(path), True)
                found = os.stat(path)
                return Segment(path, newest["generation"], found.st_size, False, found.st_mtime_ns)

    def existing(self) -> Segment:
        """The current file of a stream that must have one."""
        if segment := self.current():
            return segment
        raise KbError(f"there is no stream {self.name}")

    def lines(self, segment: Segment, offset: int = 0) -> Generator[bytes]:
        """The lines from `offset` on. One without a line end is a write in progress or a torn tail."""
        try:
            with self._open(segment) as source:
                source.seek(offset)
                yield from iter(partial(source.readline, MAX_LINE + 1), b"")
        except (zstd.ZstdError, EOFError) as error:
            raise KbError(f"{segment.path}: damaged ({error}); run `kbproj verify --repair`") from None

    def _open(self, segment: Segment, buffer: int = _BUFFER) -> BinaryIO:
        try:
            return cast(BinaryIO, zstd.open(segment.path)) if segment.compressed else open(segment.path, "rb", buffer)
        except FileNotFoundError:
            moved = self.existing()
            if moved.generation != segment.generation:
                raise KbError(f"{self.name} was replaced while it was being read; try again") from None
            return self._open(moved, buffer)

    def header(self) -> bytes:
        """The first line."""
        with self._open(self.existing(), 4096) as source:
            return source.readline(MAX_LINE)

    def read_at(self, segment: Segment, offset: int, size: int) -> bytes:
        """A few bytes from the middle of the stream."""
        with self._open(segment, 0) as source:
            source.seek(offset)
            return source.read(size)

    def gaps(self) -> set[int]:
        """The seqs of events that are known not to follow the one before them."""
        with suppress(FileNotFoundError):
            return {int(seq) for seq in re.findall(rb"\d+", (self.folder / "gaps").read_bytes())}
        return set()

    def backwards(self, segment: Segment) -> Iterator[tuple[int, bytes]]:
        """Offset and content of each line of a plain file, last first."""
        with open(segment.path, "rb") as source:
            start, held, block = segment.size, b"", 4096
            while held or start:
                cut = held.rfind(b"\n", 0, len(held) - 1) + 1
                if cut or not start:
                    yield start + cut, held[cut:]
                    held = held[:cut]
                else:
                    block = min(block * 2, start)
                    start -= block
                    source.seek(start)
                    held = source.read(block) + held

    def next_seq(self, segment: Segment) -> int:
        """The seq for the next event."""
        for _, raw in self.backwards(segment):
            with suppress(BadLine):
                return check(raw).last + 1
        return 0

    def file_lock(self, name: str, *, any_thread: bool = False) -> "BaseFileLock":
        """A lock on a file in the stream's folder, not yet acquired."""
        from filelock import FileLock  # It is slow to import, and reading needs no lock.

        return FileLock(self.folder / name, mode=0o600, thread_local=not any_thread)

    @cached_property
    def _lock(self) -> "BaseFileLock":
        return self.file_lock("lock")

    @contextmanager
    def locked(self, patience: float = LOCK_SECONDS) -> Iterator[None]:
        """Exclude other writers. It is re-entrant, and the system releases it when a process dies."""
        if not self._lock.is_locked and not self.folder.is_dir():
            self._prepare()
            files.make_private(self.folder)
            files.sync_folder(self.folder.parent)
        try:
            self._lock.acquire(patience, poll_interval=0.002)
        except TimeoutError:
            raise Busy(Message("{name} is locked by another kbproj process", name=self.name)) from None
        try:
            yield
        finally:
            self._lock.release()

    def sync(self) -> None:
        """The group commit: one fsync for everything appended so far, by anyone."""
        segment = self.current()
        if segment and segment != self._durable and not segment.compressed:
            # Windows syncs only a file that is open for writing. A store that cannot be written has nothing pending.
            with suppress(FileNotFoundError, PermissionError), open(segment.path, "r+b", 0) as file:
                os.fsync(file.fileno())
            self._durable = segment

    def was_synced(self, segment: Segment, offset: int) -> None:
        """Spare an fsync if all of the file is known to be durable, as it is up to any checkpoint."""
        if offset == segment.size:
            self._durable = segment

    # The caller of each method below holds the lock.

    def begin(self, content: Iterable[bytes]) -> Segment:
        """Start a new generation. Its random part tells it from one of a store that was deleted or restored."""
        old = self.current()
        number = int(old.generation.partition("-")[0]) + 1 if old else 1
        with files.replacing(self.folder / f"{number}-{os.urandom(4).hex()}.jsonl", private=True) as out:
            out.writelines(content)
        return self.tidy()

    def rewrite(self, header: bytes, lines: Sequence[Line]) -> Segment:
        """Start a new generation that holds only these events, in one step. What they leave out is a known gap."""
        dues = [0, *(line.last + 1 for line in lines)]
        gaps = [line.seq for line, due in zip(lines, dues, strict=False) if line.seq != due]
        if gaps:
            files.write(self.folder / "gaps", " ".join(map(str, gaps)).encode(), private=True)
        return self.begin([header, *(line.data for line in lines)])

    def tidy(self) -> Segment:
        """Remove what the current file has superseded, and what a kill left."""
        segment = self.existing()
        for path in self.folder.iterdir():
            if path != segment.path and (EVENTS_FILE.fullmatch(path.name) or path.suffix == ".tmp"):
                with suppress(OSError):  # A reader on Windows still has it open; the next tidy gets it.
                    path.unlink()
        return segment

    def writable(self) -> Segment:
        """The current file, uncompressed and ending in a complete line."""
        segment = self.existing()
        if segment.compressed:
            with self._open(segment) as source, files.replacing(segment.path.with_suffix(""), private=True) as out:
                shutil.copyfileobj(source, out)
            return self.tidy()
        with open(segment.path, "r+b", 0) as file:
            file.seek(max(segment.size - 1, 0))
            if file.read(1) in (b"\n", b""):
                return segment
            start, tail = next(self.backwards(segment))
            try:
                check(tail)
                file.write(b"\n")
            except BadLine:
                self.set_aside(segment, [tail + b"\n"])
                file.truncate(start)
        return self.existing()

    def append(self, segment: Segment, lines: Iterable[bytes]) -> Segment:
        """Add lines to a `writable` file. They survive a kill at once, and a power cut after `sync`."""
        with open(segment.path, "ab", _BUFFER) as out:
            out.writelines(lines)
            return segment._replace(size=out.tell())

    def set_aside(self, segment: Segment, lines: Iterable[bytes]) -> Path:
        """Keep lines that leave the stream in a file beside it."""
        path = self.folder / f"aside-{segment.generation}.jsonl"
        with open(path, "ab", opener=partial(os.open, mode=0o600)) as out:
            out.writelines(lines)
            out.flush()
            os.fsync(out.fileno())
        return path


def _content_size(path: Path) -> int:
    with open(path, "rb", 0) as file, suppress(zstd.ZstdError):
        size = zstd.get_frame_info(file.read(_LONGEST_FRAME_HEADER)).decompressed_size
        if size is not None:
            return size
    raise KbError(f"{path}: damaged (no zstd frame header); run `kbproj verify --repair`")


class UnloggedStream(Stream):
    """A live session that must not be logged. Its events are held in memory, where the guard can still read them."""

    on_disk = False

    def __init__(self, session: str, header: bytes) -> None:
        super().__init__(f"session/{session} unlogged", Path(), lambda: None)
        self._generation = os.urandom(4).hex()
        self._content = bytearray(header)

    def add(self, lines: Iterable[bytes]) -> None:
        """Take in more events."""
        self._content += b"".join(lines)

    def current(self) -> Segment:
        return Segment(Path(), self._generation, len(self._content), False)

    def lines(self, segment: Segment, offset: int = 0) -> Generator[bytes]:
        yield from io.BytesIO(self._content[offset : segment.size])

    def read_at(self, segment: Segment, offset: int, size: int) -> bytes:
        return bytes(self._content[offset : offset + size])

    def sync(self) -> None:
        pass
