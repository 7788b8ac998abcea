"""The vault's index, kept current in the background so that a step seldom waits for it."""

import os
import re
import threading
import time
from collections.abc import Callable

from kbproj.app.app import App
from kbproj.base import paths
from kbproj.base.errors import KbError, explain
from kbproj.base.languages import Message
from kbproj.base.settings import Settings
from kbproj.features.vault.overview import Overview, overview
from kbproj.features.vault.scan import Folder, GitInfo, git_info
from kbproj.shell.places import real

_EVERYTHING = ""
_QUICK_SECONDS = 0.03
_HIDDEN = re.compile(r"\.(?!git(?:ignore$|$|/(?:HEAD$|index$|refs/)))")


class LiveIndex:
    """The overview of one vault."""

    def __init__(self, settings: Settings, report: Callable[[str | None], None]) -> None:
        """`report` is told after each scan what went wrong, or None."""
        self.settings = settings
        self.root = Folder(os.path.realpath(settings.vault_root))
        self.git: GitInfo | None = None
        self._report = report
        self._overview: Overview | None = None
        self._changed = {_EVERYTHING}
        self._scanned = 0.0
        self._took = 0.0
        self._overdue = False
        self._lock = threading.Lock()
        self._idle = threading.Event()
        self._idle.set()

    def invalidate(self, path: str | None = None) -> None:
        """Note a change at a path, or anywhere."""
        relative = _EVERYTHING if path is None else paths.below(self.root.path, real(path, follow_last=False))
        if relative is not None and not _HIDDEN.match(relative):
            with self._lock:
                self._changed.add(relative)

    def overview(self, patience: float | None) -> Overview | None:
        """The overview. After a known change this waits up to `patience` seconds for the rescan, once.

        The periodic backstop scan is waited for only if it is quick. Otherwise what it finds reaches the next step.
        """
        with self._lock:
            known_change = bool(self._changed) or not self.settings.refresh_interval_ms or self._took < _QUICK_SECONDS
            if self._idle.is_set():
                if (time.monotonic() - self._scanned) * 1000 >= self.settings.refresh_interval_ms:
                    self._changed.add(_EVERYTHING)
                if self._changed:
                    self._idle.clear()
                    threading.Thread(target=self._work, daemon=True).start()
        if patience is None or ((known_change or self._overview is None) and not self._overdue):
            is_done = self._idle.wait(patience)
            self._overdue = bool(patience) and not is_done
        return self._overview

    def _work(self) -> None:
        while True:
            with self._lock:
                changed, self._changed = self._changed, set()
                if not changed:
                    self._overdue = False
                    return self._idle.set()
            try:
                self.update(changed)
                self._report(None)
            except Exception as error:
                self._overview = None
                self._report(explain(error))

    def update(self, changed: set[str]) -> None:
        """Scan what has changed, by paths relative to the vault."""
        if _EVERYTHING in changed:
            self._scanned = time.monotonic()
        if not os.path.isdir(self.root.path):
            raise KbError(Message("vaultRoot: {path} is no folder", path=self.settings.vault_root))
        if _EVERYTHING in changed or len(changed) > 100:
            self.root.scan()
        else:
            for path in changed:
                if not path.startswith("."):
                    self.root.rescan(path.split("/"))
        may_have_git = self.git or _EVERYTHING in changed or any(path.startswith(".git") for path in changed)
        if self.settings.include_git_info and may_have_git:
            self.git = git_info(self.root.path)
        self._overview = overview(self.settings, self.root, self.git)
        if _EVERYTHING in changed:
            self._took = time.monotonic() - self._scanned


def vault_index(app: App) -> LiveIndex | None:
    """The index of the vault that is set, if one is. It is a service of the app."""

    def report(problem: str | None) -> None:
        if problem:
            app.store.faults.record("vault", problem)
        else:
            app.store.faults.clear("vault")

    return LiveIndex(app.settings, report) if app.settings.vault_root else None
