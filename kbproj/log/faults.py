"""Faults that `status` reports: one small file for each subject, replaced or removed as the subject recovers."""

import os
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kbproj.base import clock, files, jsontext, paths
from kbproj.base.languages import from_data, to_data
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

    def record(self, subject: str, message: str, time: int | None = None) -> None:
        """Note what is wrong with a subject, in place of what was wrong with it before."""
        shown = excerpt(message, 1000)
        if shown == message:
            shown = message  # A `Message` can still be translated.
        fault = self.recent[subject] = Fault(subject, shown, time or clock.now())
        temporary = self._folder / f"{os.getpid()}-{threading.get_ident()}.tmp"
        try:
            files.make_private(self._folder)
            temporary.write_bytes(jsontext.dumps([subject, to_data(fault.message), fault.time]))
            files.replace(temporary, self._path(subject))
            self._unstored.discard(subject)
        except (OSError, TypeError):
            self._unstored.add(subject)

    def clear(self, subject: str) -> None:
        """Note that a subject has recovered."""
        self.recent.pop(subject, None)
        self._unstored.discard(subject)
        with suppress(OSError):
            self._path(subject).unlink()

    def clear_under(self, prefix: str) -> None:
        """Clear every subject that starts with `prefix`."""
        for fault in self.all():
            if fault.subject.startswith(prefix):
                self.clear(fault.subject)

    def all(self) -> list[Fault]:
        """What any process has recorded and nobody has cleared, newest first."""
        found = {}
        for path in self._folder.glob("*.json"):
            with suppress(OSError, ValueError, TypeError, KeyError):
                subject, message, time = jsontext.loads(path.read_bytes())
                found[subject] = Fault(subject, from_data(message), time)
        found |= {subject: fault for subject, fault in list(self.recent.items()) if subject in self._unstored}
        return sorted(found.values(), key=lambda fault: (-fault.time, fault.subject))
