"""What can be done with task documents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kbproj.app.calls import TaskCall
from kbproj.app.core import App, Outcome
from kbproj.app.task_book import TaskBook
from kbproj.app.task_folder import TaskFolder, task_folder
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.masking import excerpt, mask, mask_all
from kbproj.events import own
from kbproj.events.own import Origin, TaskShown
from kbproj.fold.engine import events_of
from kbproj.projections.journal import journal


def finish_turn(app: App, session: str) -> None:
    """After a live turn: file it, and update its task's document and the index."""
    app.store.session(session).sync()
    state = app.projector.state(app.store.session(session), journal)
    if app.settings.auto_write and state.workspace and not state.subagent:
        with task_folder(app, state.workspace) as folder:
            if concerned := folder.book.file_turns(session):
                folder.maintain()
                folder.render(concerned)


@dataclass
class Written:
    name: str
    path: str
    kept: dict[str, list[str]]
    """A person's items that the write left in place."""
    replaced: dict[str, list[str]]
    """A person's items that it removed."""
    problems: list[str]


def _look_up(folder: TaskFolder, name: str | None) -> str | None:
    if not name:
        return None
    if id := folder.book.find(name):
        return id
    folder.take()  # Someone may have retitled a document.
    return folder.book.find(name)


def write_task(app: App, workspace: str, call: TaskCall, origin: Origin, time: int) -> Written:
    with task_folder(app, workspace) as folder:
        book = folder.book
        folder.take({id for id in (_look_up(folder, call.task), book.current(origin.session)) if id})
        typed = {id: dict(task.hand.typed) for id, task in book.state.tasks.items() if task.hand}
        id, concerned = book.write(call, origin, time)
        id = id or book.find(call.task or "") or book.current(origin.session) or ""
        folder.maintain()
        folder.survey()  # The write may have renamed a document.
        folder.render(concerned | {id}, asked=[id])
        task, before = book.state.tasks[id], typed.get(id, {})
        dropped = {part: [i for i in before.get(part, []) if i not in items] for part, items in call.sections.items()}
        kept = {part: [item for item in items if item in task.sections[part]] for part, items in dropped.items()}
        return Written(
            task.name,
            str(folder.folder / task.file),
            mask_all({part: items for part, items in kept.items() if items}),
            mask_all({part: items for part, items in dropped.items() if items and not kept[part]}),
            folder.outcome.problems,
        )


def read_task(app: App, workspace: str, name: str | None, session: str | None = None) -> dict[str, str]:
    """A task's document as it stands, with any hand edit and any write that still waits."""
    with task_folder(app, workspace) as folder:
        book = folder.book
        id = _look_up(folder, name) or (book.require(name) if name else book.current(session or ""))
        if id is None:
            raise KbError("this session has no task yet; name one, or list them")
        folder.take([id])
        task = book.state.tasks[id]
        if (
            session
            and task.hand
            and any(items and session not in task.hand.shown.get(part, []) for part, items in task.hand.typed.items())
        ):
            book.log(TaskShown(task=id, session=session, time=clock.now()))
        return {"name": mask(task.name), "path": str(folder.folder / task.file), "text": mask(book.document(id))}


def task_text(app: App, workspace: str, id: str) -> str:
    book = TaskBook(app, workspace)
    with book.stream.locked():
        return mask(book.document(id))


def list_tasks(app: App, workspace: str) -> dict[str, Any]:
    """Every task, newest first, and the folder's foreign files."""
    with task_folder(app, workspace) as folder:
        folder.take()
        rows = [
            {
                "name": mask(task.name),
                "file": folder.file_of(id, task),
                "status": task.status,
                "updated": clock.minute(task.updated, app.zone),
                "purpose": excerpt("".join(task.sections.get("purpose", [])[:1]), 120),
                "sources": list(task.sources),
                "id": id,
            }
            for id, task in sorted(folder.book.state.tasks.items(), key=lambda pair: -pair[1].updated)
            if task.presence == "present"
        ]
        problems = folder.outcome.problems
        return {"folder": str(folder.folder), "tasks": rows, "foreign": folder.foreign, "problems": problems}


def rename_task(app: App, workspace: str, name: str, new_name: str) -> Outcome:
    with task_folder(app, workspace) as folder:
        id = _look_up(folder, name) or folder.book.require(name)
        folder.take([id])
        folder.book.rename(id, new_name)
        folder.survey()
        if folder.book.state.maintained or id in folder.listed():
            folder.render([id])
        return folder.outcome


def task_history(app: App, workspace: str, name: str) -> Iterator[dict[str, Any]]:
    """Every change to a task, oldest first, with the text that it brought."""
    with task_folder(app, workspace) as folder:
        book = folder.book
        id = _look_up(folder, name) or book.require(name)
        folder.take([id])
    kinds: list[type[own.TaskEvent]] = [own.TaskNamed, own.TaskWritten, own.TaskEdited, own.TaskDeleted, own.TurnsMoved]
    for event in events_of(book.stream, kinds):
        if event.task == id:
            data = event.model_dump(exclude={"task", "time", "chunk_order", "claims"}, exclude_defaults=True)
            yield mask_all({"type": event.type, "time": clock.minute(event.time, app.zone), **data})
