"""kbproj's last render of a file: what a hand edit is measured against.

It is kept in the store, not among the checkpoints, because it cannot be worked out again. A render is noted as
`.next` before the file is replaced and becomes `.last` afterwards, so a kill in between leaves both candidates.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kbproj.base import files
from kbproj.base.paths import short_hash
from kbproj.documents import disk


class Version(NamedTuple):
    file: str
    text: str


class Baseline:
    """Its user holds the lock of the stream in whose `folder` it is kept."""

    def __init__(self, folder: Path, name: str) -> None:
        self._last = folder / "rendered" / f"{short_hash(name, 16)}.last"
        self._next = self._last.with_suffix(".next")

    @staticmethod
    def having(folder: Path, names: Iterable[str]) -> set[str]:
        """Which of many files have been rendered, at the cost of one listing."""
        with suppress(FileNotFoundError):
            found = {name.partition(".")[0] for name in os.listdir(folder / "rendered")}
            return {name for name in names if short_hash(name, 16) in found}
        return set()

    def last(self) -> Version | None:
        return _load(self._last)

    def candidates(self) -> list[Version]:
        return [version for version in (self.last(), _load(self._next)) if version]

    def is_edited(self, saved: disk.Saved) -> bool:
        return all(saved.text != version.text for version in self.candidates())

    def accept(self, file: str, text: str) -> None:
        """Note that the log now accounts for this content."""
        if self.candidates() != [Version(file, text)] or not self._last.exists():
            self._store(self._last, file, text)
            self._next.unlink(missing_ok=True)

    def write(self, path: Path, text: str, saved: disk.Saved | None, *, private: bool = False) -> bool:
        """Replace the file, unless it already says `text`."""
        if disk.says_the_same(saved, text):
            return False
        self._store(self._next, path.name, text)
        try:
            disk.write(path, text, saved, private=private)
        except Exception:
            self._next.unlink()
            raise
        files.replace(self._next, self._last)
        return True

    def drop(self) -> None:
        self._next.unlink(missing_ok=True)
        self._last.unlink(missing_ok=True)

    @staticmethod
    def _store(path: Path, file: str, text: str) -> None:
        files.make_private(path.parent)
        files.write(path, f"{file}\0{text}".encode(), private=True)


def _load(path: Path) -> Version | None:
    with suppress(FileNotFoundError, UnicodeDecodeError):
        file, found, text = path.read_bytes().decode().partition("\0")
        return Version(file, text) if found else None
    return None
