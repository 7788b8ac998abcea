"""Faults that `status` reports: one small file for each subject, replaced or removed as the subject recovers."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson

from kbproj.base import clock, files, paths
from kbproj.base.masking import excerpt


class Fault(NamedTuple):
    subject: str
    message: str
    time: int


class Faults:
    """Recording never raises: a full disk is itself one of the faults. What cannot be stored is kept in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.recent: dict[str, Fault] = {}
        """What this process recorded and has not cleared."""
        self._unstored: set[str] = set()

    def _path(self, subject: str) -> Path:
        return self._folder / f"{paths.short_hash(subject, 16)}.json"

    def record(self, subject: str, message: str) -> None:
        fault = self.recent[subject] = Fault(subject, excerpt(message, 1000), clock.now())
        temporary = self._folder / f"{os.getpid()}-{threading.get_ident()}.tmp"
        try:
            files.make_private(self._folder)
            temporary.write_bytes(orjson.dumps(tuple(fault)))
            files.replace(temporary, self._path(subject))
            self._unstored.discard(subject)
        except (OSError, TypeError):
            self._unstored.add(subject)

    def clear(self, subject: str) -> None:
        self.recent.pop(subject, None)
        self._unstored.discard(subject)
        with suppress(OSError):
            self._path(subject).unlink()

    def clear_under(self, prefix: str) -> None:
        for fault in self.all():
            if fault.subject.startswith(prefix):
                self.clear(fault.subject)

    def all(self) -> list[Fault]:
        """Newest first."""
        found = {}
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, TypeError):
                fault = Fault(*orjson.loads(path.read_bytes()))
                found[fault.subject] = fault
        found |= {subject: fault for subject, fault in list(self.recent.items()) if subject in self._unstored}
        return sorted(found.values(), key=lambda fault: (-fault.time, fault.subject))
