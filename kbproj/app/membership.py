"""Which project each logged session belongs to."""

import os
from contextlib import suppress
from functools import cache

from kbproj.app.app import App
from kbproj.app.project import Projects
from kbproj.base.errors import KbError
from kbproj.events.header import Header, read_header
from kbproj.events.lines import BadLine
from kbproj.log.stream import Stream


class Membership:
    """A service of the app. A session's header never changes, so each is read once."""

    def __init__(self, app: App) -> None:
        self.app = app
        self._headers: dict[str, Header] = {}

    def _read_new_headers(self) -> list[Header]:
        store = self.app.store
        names = os.listdir(store.root / "session") if (store.root / "session").is_dir() else []
        for name in set(names) - self._headers.keys():
            with suppress(KbError, BadLine, OSError):  # It was purged, or is damaged, which `verify` reports.
                stream = Stream("session", store.root / "session" / name, store.prepare)
                self._headers[name] = read_header(stream.header())
        return [self._headers[name] for name in names if name in self._headers]

    def by_project(self) -> dict[str, list[str]]:
        """The sessions of each project, oldest first. One that has been purged may still be among them."""
        projects, found = self.app.service(Projects), dict[str, list[str]]()
        known, of_folder = projects.known, cache(projects.of_folder)
        for header in sorted(self._read_new_headers(), key=lambda header: (header.created_at, header.id)):
            placed = known.at(header.cwd or "", header.created_at)
            id = known.current(placed.project) if placed else of_folder(header.cwd or "").id
            found.setdefault(id, []).append(header.id)
        return found
