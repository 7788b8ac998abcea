"""Notices saves as they happen. It only hurries things along: every operation also looks for itself."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.project import Project
from kbproj.app.upkeep import upkeeps
from kbproj.base.errors import explain

_SETTLE_MS = 200
"""Long enough for an editor to finish a save by delete and rename."""


def record_edits(app: App, project: Project, changed: set[str] | None = None) -> Outcome:
    """Log the hand edits of a project's files, or of the `changed` ones. It writes no Markdown."""
    outcome = Outcome()
    for upkeep in upkeeps(app):
        upkeep.record_edits(project, changed, outcome)
    return outcome


def document_folders(app: App, project: Project) -> list[Path]:
    """Where people edit a project's files."""
    return [folder for upkeep in upkeeps(app) for folder in upkeep.folders(project)]


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def watch(
    folders: list[Path], changed: Callable[[set[str]], object], stop: threading.Event, *, recursive: bool = False
) -> None:
    """Call `changed` once the watch is up, and after each burst of changes. The folders may come and go."""
    import watchfiles

    roots = tuple(os.path.realpath(folder) for folder in folders)

    def matters(_: object, path: str) -> bool:
        path = os.path.realpath(path)
        return not path.endswith(".tmp") and any(root.startswith(path) or path.startswith(root) for root in roots)

    def watchable() -> dict[Path, int]:
        found = folders if recursive else map(_nearest_folder, folders)
        return {folder: folder.stat().st_ino for folder in found if folder.is_dir()}

    while not stop.is_set():
        watched, first = watchable(), True
        if not watched:
            return
        for changes in watchfiles.watch(
            *watched,
            watch_filter=matters,
            step=_SETTLE_MS,
            stop_event=stop,
            recursive=recursive,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            if changes or first:
                changed({path for _, path in changes})
            first = False
            if watchable() != watched:
                break


def watch_project(
    app: App, project: Project, report: Callable[[Outcome], object], stop: threading.Event | None = None
) -> None:
    """Record a project's hand edits as they are saved, and report on each burst."""

    def changed(paths: set[str]) -> None:
        try:
            report(record_edits(app, project, paths or None))
        except Exception as error:
            report(Outcome(problems=[explain(error)]))

    watch(document_folders(app, project), changed, stop or threading.Event())
