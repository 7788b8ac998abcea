"""Finding and reading the log files that DSH wrote."""

import codecs
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import BinaryIO

from kbproj.base.errors import KbError
from kbproj.base.files import zstd
from kbproj.events.lines import MAX_LINE, BadLine, Line, check
from kbproj.log.stream import EVENTS_FILE, precedence

MAX_EXPANSION = 1000
MIN_ALLOWANCE = 256 * 2**20
"""A compressed log may grow to this size, or to `MAX_EXPANSION` times its own if that is more."""
MAX_PROBLEMS = 100

_MAGIC = b"\x28\xb5\x2f\xfd"
_DSH_NAME = re.compile(r"session(?:\.v(?P<format>\d+))?\.jsonl(?P<compressed>\.zstd)?")
_CHUNK = 2**20


def find_logs(path: Path) -> list[Path]:
    """The logs at a file, a folder or a whole DSH home. Of one session's files, only the highest format counts."""
    if not path.is_dir():
        if not path.exists():
            raise KbError(f"{path}: no such file or folder")
        return [path]
    roots = [path]
    if (path / "sessions").is_dir() and ((path / "profiles").is_dir() or (path / "kbproj").is_dir()):
        roots = [path / "sessions", path / "kbproj"]
    found = []
    for root in roots:
        for folder, folders, names in os.walk(root):
            if "format" in names and "session" in folders:  # a kbproj store
                folders[:] = ["session"]
            folders[:] = sorted(name for name in folders if name not in ("node_modules", ".git"))
            found += [Path(folder, name) for name in _choose(sorted(names))]
    return found


def _choose(names: list[str]) -> list[str]:
    """The logs among the files of one folder."""
    ours = list(filter(None, map(EVENTS_FILE.fullmatch, names)))
    if ours:
        return [max(ours, key=precedence).string]
    others = [name for name in names if name.endswith((".jsonl", ".jsonl.zstd")) and not _DSH_NAME.fullmatch(name)]
    dsh = list(filter(None, map(_DSH_NAME.fullmatch, names)))
    if not dsh:
        return others
    highest = max(dsh, key=lambda name: (int(name["format"] or 0), bool(name["compressed"])))
    return [highest.string, *others]


@dataclass
class LogFile:
    """One pass over a log. Reading goes on after damage, which is collected in `problems`."""

    path: Path
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _number: int = 0
    _torn: bool = False

    def header(self) -> bytes:
        """The first line."""
        self._number = 0
        first = next(self._raw_lines(), None)
        if self.problems:
            raise KbError(self.problems[0])
        if first is None:
            raise KbError(f"{self.path}: not a DSH session log: it has no header")
        return first

    def events(self, until: int | None = None) -> Iterator[Line]:
        """Each sound event, perhaps only those through the seq `until`."""
        self._number, due, excused = 0, 0, 0
        lines = self._raw_lines()
        next(lines, None)
        for raw in lines:
            try:
                line = check(raw)
            except BadLine as error:
                if raw.endswith(b"\n") or len(raw) > MAX_LINE:
                    self._problem(str(error))
                else:
                    self._torn = True
                continue
            if until is not None and line.seq > until:
                return
            if line.seq > due and excused == len(self.problems):  # A gap that damage explains is not reported twice.
                self._problem(f"sequence gap: expected seq {due}, found {line.seq}")
            due, excused = max(due, line.last + 1), len(self.problems)
            yield line
        if self._torn:
            self.notes.append(f"{self.path}: the tail is cut short after seq {due - 1}; every complete event was read")

    def _problem(self, message: str, place: str = "") -> None:
        self.problems.append(f"{self.path}, {place or f'line {self._number}'}: {message}")
        if len(self.problems) >= MAX_PROBLEMS:
            raise KbError(f"{self.path}: gave up after {MAX_PROBLEMS} problems")

    def _raw_lines(self) -> Iterator[bytes]:
        with open(self.path, "rb") as file:
            compressed = file.peek(4)[:4] == _MAGIC
            chunks = self._frames(file) if compressed else iter(partial(file.read1, _CHUNK // 16), b"")
            for raw in self._split(chunks):
                self._number += 1
                if self._number == 1:
                    raw = raw.removeprefix(codecs.BOM_UTF8)
                if raw and not raw.isspace():
                    yield raw

    def _split(self, chunks: Iterable[bytes | None]) -> Iterator[bytes]:
        """Lines. None among the chunks stands for lost bytes, which end the line that they were part of."""
        held: list[bytes] = []
        size = 0
        for chunk in chunks:
            if chunk is None:
                held, size = [], 0
                continue
            if not size and chunk.isspace():
                self._number += chunk.count(b"\n")
                continue
            start = 0
            while end := chunk.find(b"\n", start) + 1:
                yield b"".join([*held, chunk[start:end]]) if held else chunk[start:end]
                held, size, start = [], 0, end
            if start < len(chunk):
                held.append(chunk[start:])
                size += len(chunk) - start
            if size > MAX_LINE:
                raise KbError(f"{self.path}, line {self._number + 1}: the line is longer than {MAX_LINE >> 20} MB")
        yield b"".join(held)

    def _frames(self, file: BinaryIO) -> Iterator[bytes | None]:
        allowance = limit = max(MIN_ALLOWANCE, MAX_EXPANSION * os.fstat(file.fileno()).st_size)
        pending = b""
        while True:
            pending = pending or file.read(2**14)
            if not pending:
                return
            start = file.tell() - len(pending)
            frame = zstd.ZstdDecompressor()
            # Output is held back until the frame's checksum has passed, unless the frame is too large for that.
            held = bytearray()
            try:
                while not frame.eof:
                    if frame.needs_input and not pending:
                        pending = file.read(2**16)
                        if not pending:
                            break
                    piece = frame.decompress(pending, _CHUNK)
                    pending = b""
                    held += piece
                    allowance -= len(piece)
                    if allowance < 0:
                        raise KbError(f"{self.path}, byte {start}: it expands to more than {limit >> 20} MB")
                    if len(held) >= _CHUNK:
                        yield bytes(held)
                        held.clear()
            except zstd.ZstdError as error:
                self._problem(f"damaged zstd frame ({error})", f"byte {start}")
                _seek_frame(file, start + 1)
                pending = b""
                yield None
                continue
            if frame.eof:
                pending = frame.unused_data
            elif _seek_frame(file, start + 1):
                self._problem("damaged zstd frame (it runs over the next one)", f"byte {start}")
                yield None
                continue
            else:
                self._torn = True
            yield bytes(held)


def _seek_frame(file: BinaryIO, offset: int) -> bool:
    """Move to the next frame at or after `offset`, or to the end of the file."""
    while True:
        file.seek(offset)
        block = file.read(2**16)
        if (at := block.find(_MAGIC)) >= 0:
            file.seek(offset + at)
            return True
        if len(block) < len(_MAGIC):
            return False
        offset += len(block) - len(_MAGIC) + 1
