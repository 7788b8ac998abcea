"""Writes all of a workspace's Markdown."""

import os
from pathlib import Path

from kbproj.app.core import App, Compared, Outcome
from kbproj.app.memory import Memory
from kbproj.app.task_book import TaskBook
from kbproj.app.task_folder import TaskFolder, task_folder
from kbproj.base import clock
from kbproj.events.own import TaskNamed


def render(app: App, workspace: str) -> Outcome:
    """Write the task documents, the index and both memory files, and maintain them from now on."""
    outcome = Outcome()
    if os.path.isabs(workspace):
        Path(workspace).mkdir(parents=True, exist_ok=True)
    with task_folder(app, workspace, outcome) as folder:
        folder.maintain()
        if not folder.folder.exists():  # Deleting a document dismisses it. Deleting the folder starts afresh.
            deleted = [(id, task) for id, task in folder.book.state.tasks.items() if task.presence == "deleted"]
            now = clock.now()
            folder.book.log(*(TaskNamed(task=id, name=t.name, file=t.file, auto=t.auto, time=now) for id, t in deleted))
        folder.render(asked=folder.book.state.tasks)
    Memory(app, workspace, outcome).render()
    Memory(app, None, outcome).render()
    return outcome


def refresh(app: App, workspace: str | None, *, check: bool = False) -> Compared:
    """Bring the files that kbproj maintains for a workspace (None: the user) up to date.

    With `check`, only say which of them are behind the log.
    """
    result = Compared()
    memory = Memory(app, workspace, result)
    book = TaskBook(app, workspace) if workspace and os.path.isabs(workspace) else None
    maintained = book is not None and book.state.maintained
    if book and maintained and Path(book.workspace).is_dir():
        if check:
            TaskFolder(book, result).compare(result)
        else:
            with task_folder(app, book.workspace, result) as folder:
                folder.render()
    if check:
        memory.compare(result)
    elif maintained or memory.baseline.last():
        memory.render()
    return result
