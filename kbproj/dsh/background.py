"""What the sidecar does without being asked: watching, recovering, compacting, and writing its own log."""

import os
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from kbproj import __version__
from kbproj.app import watch
from kbproj.app.core import App
from kbproj.app.status import vault_index
from kbproj.base import files
from kbproj.base.errors import explain
from kbproj.base.masking import mask_all
from kbproj.dsh.lanes import Lanes
from kbproj.dsh.tap import recover
from kbproj.vault.live import LiveIndex

LOG_BYTES = 2**20
_QUIET_START_SECONDS = 3
_CARE_SECONDS = 6 * 3600


class Background:
    def __init__(self, app: App) -> None:
        self.app = app
        self.lanes = Lanes()
        self.vault: LiveIndex | None = None
        self._stopping = threading.Event()
        self._watchers: dict[str, threading.Event] = {}
        self._lock = threading.Lock()

    @cached_property
    def _logger(self) -> Any:
        import logging
        from logging.handlers import RotatingFileHandler

        import structlog

        logging.raiseExceptions = (
            False  # On Windows, a second sidecar can keep the file from being rotated for a while.
        )
        files.make_private(self.app.store.root)
        file = logging.Logger("kbproj")
        file.addHandler(
            RotatingFileHandler(self.app.store.root / "sidecar.log", "a", LOG_BYTES, 1, "utf-8", errors="replace")
        )
        steps = structlog.processors
        return structlog.wrap_logger(file, [steps.TimeStamper("iso"), steps.JSONRenderer(ensure_ascii=False)])

    def log(self, event: str, **values: object) -> None:
        def write() -> None:
            with suppress(OSError):
                self._logger.info(event, **mask_all(values))

        self.lanes.run(self, write)

    def failed(self, what: str, error: Exception) -> None:
        self.app.store.faults.record(f"sidecar {what}", f"sidecar, {what}: {explain(error)}")
        self.log("failed", what=what, error="".join(traceback.format_exception(error)))

    def do(self, lane: object, what: str, work: Callable[[], object], *, needed: bool = True) -> None:
        def job() -> None:
            try:
                work()
            except Exception as error:
                self.failed(what, error)
            else:
                self.app.store.faults.clear(f"sidecar {what}")

        self.lanes.run(lane, job, needed=needed)

    def start(self) -> None:
        self.vault = vault = vault_index(self.app)
        if vault:
            vault.block(0)
            folders = [Path(vault.root.path)]
            job = partial(watch.watch, folders, partial(_rescan, vault), self._stopping, recursive=True)
            self.do(object(), "watching the vault", job, needed=False)
        else:
            self.app.store.faults.clear("vault")
        self.do("recovery", "recovery", partial(recover, self.app, []))
        self.do(object(), "compaction", self._care, needed=False)
        self.log("started", version=__version__, pid=os.getpid())

    def _care(self) -> None:
        pause = _QUIET_START_SECONDS
        while not self._stopping.wait(pause):
            from kbproj.app import care

            if (result := care.compact(self.app, care.IDLE_SECONDS, jobs=1)).sessions or result.problems:
                self.log("compacted", **vars(result))
            pause = _CARE_SECONDS

    def follow(self, workspaces: set[str]) -> None:
        """Watch the documents of these workspaces, and of no others."""
        with self._lock:
            for workspace in self._watchers.keys() - workspaces:
                self._watchers.pop(workspace).set()
            for workspace in filter(None, workspaces - self._watchers.keys()):
                stop = self._watchers[workspace] = threading.Event()
                folders = watch.document_folders(self.app, workspace)
                job = partial(watch.watch, folders, partial(self._edited, workspace), stop)
                self.do(object(), "watching documents", job, needed=False)

    def _edited(self, workspace: str, paths: set[str]) -> None:
        self.do(("workspace", workspace), "recording an edit", partial(watch.record_edits, self.app, workspace, paths))

    def stop(self, seconds: float) -> None:
        self._stopping.set()
        if check := sys.modules.get("kbproj.vault.check"):  # Only then can one be running.
            check.stop_checks()
        self.lanes.drain(seconds)


def _rescan(vault: LiveIndex, paths: set[str]) -> None:
    for path in paths or [None]:  # Before the watch was up, anything may have changed.
        vault.invalidate(path)
    vault.block(0)
