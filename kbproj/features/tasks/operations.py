"""What can be done with task documents."""

import re
from dataclasses import dataclass, field
from typing import Any

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.project import Project
from kbproj.app.session import LiveSession
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.masking import hide_all, mask
from kbproj.events import own
from kbproj.events.own import Origin
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.filing import Filer, Write
from kbproj.features.tasks.folder import TaskFolder, task_folder
from kbproj.features.tasks.synced import TaskDocument
from kbproj.fold.engine import events_of
from kbproj.markdown.marks import with_mark
from kbproj.projections.journal import JournalState, journal
from kbproj.projections.tasks import Task

_SWITCHES_BRANCH = r"\bgit (?:checkout|switch) (?:-q )?(?!-\S|\.|\S+\.[A-Za-z]+(?!\S))"


@dataclass
class Written:
    """The result of a model's write. `kept` and `removed` hold the items that its lists left out, by section."""

    name: str
    path: str
    kept: dict[str, list[str]]
    removed: dict[str, list[str]]
    waiting: bool
    """The workspace may not be written or cannot be reached, so the document is written later."""
    problems: list[str]


@dataclass
class Document:
    name: str
    path: str
    text: str
    problems: list[str] = field(default_factory=list)


def finish_turn(app: App, project: Project, session: str, *, cut_short: bool = False) -> None:
    """After a live turn: file it, and update its task's document and the index."""
    stream = app.store.session(session)
    stream.sync()
    state = app.projector.state(stream, journal)
    if not app.settings.auto_write or not state.workspace or not project.root:
        return
    may_write = state.may_write and not (_switched_branch(state) and TaskBook(app, project).is_shared)
    with task_folder(app, project, may_write=may_write) as folder:
        concerned = Filer(folder.book, session).file_turns(running=cut_short)
        if not concerned:
            return
        folder.maintain()
        folder.restore([id for id in concerned if folder.book.state.tasks[id].presence == "lost"])
        folder.survey.look()  # The task may have a better name now.
        folder.render(concerned)
        for id in concerned:
            _report_if_deleted(folder, folder.book.state.tasks[id])


def _switched_branch(state: JournalState) -> bool:
    """Shared documents then wait for the next turn, or git would refuse to switch back."""
    ran = [command.text for turn in state.turns[-1:] for command in turn.commands if not command.failed]
    return any(re.search(_SWITCHES_BRANCH, text) for text in ran)


def _report_if_deleted(folder: TaskFolder, task: Task) -> None:
    path = folder.book.path_of(task)
    if task.presence == "deleted":
        message = Message(
            "{path} was deleted, so its session's turns reach no file; `kbproj task restore {name}` brings it back",
            path=path,
            name=f'"{task.name}"',
        )
        folder.book.app.store.faults.record(f"file {path}", message)


def look_up(folder: TaskFolder, name: str | None) -> str | None:
    """The task with a name, which someone may just have typed as a document's title."""
    if not name:
        return None
    if folder.book.find(name) is None:
        folder.survey.take_changed()
    return folder.book.find(name)


def require(folder: TaskFolder, name: str) -> str:
    """The task that the user or the model named, with its latest hand edit."""
    id = look_up(folder, name) or folder.book.require(name)
    folder.survey.take([id])
    return id


def write_task(session: LiveSession, write: Write, origin: Origin, time: int) -> Written:
    """Apply a model's write, and render what it changed."""
    with task_folder(session.app, session.working_project(), may_write=session.journal.may_write) as folder:
        book, filer = folder.book, Filer(folder.book, session.id, session.journal)
        folder.survey.take(set(filter(None, [look_up(folder, write.name), filer.own_task()])))
        id, concerned = filer.prepare(write, origin, time)
        before = dict(book.state.tasks[id].sections)
        filer.write(id, write, origin, time)
        folder.maintain()
        folder.survey.look()  # The write may have renamed a document.
        folder.render(concerned, asked=[id])
        task = book.state.tasks[id]
        is_waiting = not (folder.may_write and book.project.is_here)
        written = Written(task.name, str(book.path_of(task)), {}, {}, is_waiting, folder.outcome.problems)
        for part, items in write.sections.items():
            for item in before.get(part, []):
                if item not in items and mask(item) not in items:
                    fate = written.kept if item in task.sections[part] else written.removed
                    fate.setdefault(part, []).append(item)
        return written


def show_task(app: App, project: Project, name: str) -> Document:
    """A task's document as it stands, with any hand edit and any write that still waits."""
    with task_folder(app, project) as folder:
        return document_of(folder, require(folder, name))


def document_of(folder: TaskFolder, id: str, max_turns: int | None = None) -> Document:
    """A task's document, masked."""
    task = folder.book.state.tasks[id]
    text = mask(folder.book.document(id, max_turns=max_turns))
    return Document(mask(task.name), str(folder.book.path_of(task)), text, folder.outcome.problems)


def as_file(app: App, project: Project, id: str) -> str:
    """A task's document with a render mark, so that a copy which is pasted over the file is merged like any other."""
    with task_folder(app, project) as folder:
        folder.survey.take([id])
        saved = folder.survey.saved.get(folder.survey.file_of(id))
        if saved and not TaskDocument(folder.book, id).file.is_behind(saved):
            return mask(saved.text)
        return mask(with_mark(folder.book.document(id)))


def set_status(session: LiveSession, id: str, status: str) -> Outcome:
    """Set a task's status, as a person does in its document."""
    with task_folder(session.app, session.working_project(), may_write=session.journal.may_write) as folder:
        folder.survey.take([id])
        folder.book.log(own.TaskEdited(task=id, status=status, time=clock.now()))
        folder.render([id])
        if not folder.may_write:
            folder.outcome.problems.append(
                Message("This mode allows no write in the workspace, so the file follows later.")
            )
        return folder.outcome


def rename_task(app: App, project: Project, name: str, new_name: str) -> Outcome:
    """Rename a task and its file."""
    with task_folder(app, project) as folder:
        id = require(folder, name)
        folder.book.rename(id, new_name)
        folder.survey.look()
        if folder.book.state.maintained or folder.has_document(id):
            folder.render([id])
        return folder.outcome


def restore_task(app: App, project: Project, name: str) -> Outcome:
    """Write a document again that was deleted, lost or never written."""
    with task_folder(app, project) as folder:
        id = require(folder, name)
        if not project.is_here:
            raise KbError(f"{project.root} cannot be reached")
        folder.restore([id])
        folder.maintain()
        folder.render([id], asked=[id])
        return folder.outcome


@dataclass
class Change:
    """One event in a task's history. `details` are the fields that it set."""

    seq: int
    type: str
    time: str
    origin: Origin | None
    details: dict[str, Any]


def task_history(app: App, project: Project, name: str) -> list[Change]:
    """Every change to a task, oldest first, with the text that it brought."""
    with task_folder(app, project) as folder:
        id = require(folder, name)
    kinds: list[type[own.TaskEvent]] = [
        *(own.TaskNamed, own.TaskMoved, own.TaskWritten, own.TaskEdited),
        *(own.TaskDeleted, own.TaskRestored, own.TurnsMoved),
    ]
    sessions = map(app.store.session, folder.book.state.tasks[id].sources)
    secrets = {secret for stream in sessions for secret in app.projector.state(stream, journal).secrets}
    left_out = {"task", "seq", "time", "origin", "chunk_order", "claims", "session_began"}
    return [
        Change(
            event.seq,
            event.type,
            clock.minute(event.time, app.zone),
            event.origin if isinstance(event, own.TaskWritten) else None,
            hide_all(event.model_dump(exclude=left_out, exclude_defaults=True), secrets),
        )
        for event in events_of(folder.book.stream, kinds)
        if event.task == id
    ]
