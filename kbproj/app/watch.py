"""Notices saves as they happen. It only hurries things along: every operation also looks for itself."""

import os
import threading
from collections.abc import Callable
from pathlib import Path

from kbproj.app.core import App, Outcome
from kbproj.app.memory import scopes
from kbproj.app.task_folder import task_folder
from kbproj.base.errors import explain

_SETTLE_MS = 200
"""Long enough for an editor to finish a save by delete and rename."""


def record_edits(app: App, workspace: str, changed: set[str] | None = None) -> Outcome:
    """Log the hand edits of a workspace, or of its `changed` paths, and of memory. It writes no Markdown."""
    outcome = Outcome()
    for memory in scopes(app, workspace, outcome=outcome):
        memory.refresh()
    if Path(workspace, app.settings.dir).is_dir():
        with task_folder(app, workspace, outcome) as folder:
            names = set(map(os.path.basename, changed or ()))
            tasks = folder.book.state.tasks
            folder.take(None if changed is None else [id for id in tasks if folder.file_of(id, tasks[id]) in names])
    return outcome


def document_folders(app: App, workspace: str) -> list[Path]:
    return [Path(workspace, app.settings.dir), app.home / "memory", app.home / "memory" / "projects"]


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

    while not stop.is_set() and (watched := watchable()):
        first = True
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


def watch_workspace(
    app: App, workspace: str, report: Callable[[Outcome], object], stop: threading.Event | None = None
) -> None:
    def changed(paths: set[str]) -> None:
        try:
            report(record_edits(app, workspace, paths or None))
        except Exception as error:
            report(Outcome(problems=[explain(error)]))

    watch(document_folders(app, workspace), changed, stop or threading.Event())
