"""Listing a project's tasks. Only those that are listed are looked at on disk."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from kbproj.app.app import App
from kbproj.app.project import Project
from kbproj.base import clock
from kbproj.base.masking import excerpt, mask
from kbproj.base.paths import fold_case
from kbproj.base.text import passes
from kbproj.features.tasks.document.words import WORDS
from kbproj.features.tasks.folder import TaskFolder, task_folder
from kbproj.features.tasks.index_file import status_word
from kbproj.projections.tasks import Task, TasksState


@dataclass
class TaskRow:
    name: str
    file: str
    status: str
    """In the words of the task's document."""
    state: str
    """`active`, `done`, `blocked`, `talk`, or a person's own word."""
    updated: str
    purpose: str
    """If nobody has written one, the task that it continues."""
    sources: list[str]
    id: str
    missing: bool


@dataclass
class TaskList:
    """The newest first, and mere talk last."""

    folder: str
    tasks: list[TaskRow]
    matching: int
    """How many tasks the selection has, on all its pages."""
    counts: dict[str, int]
    """How many of all tasks are in each state."""
    deleted: list[TaskRow]
    foreign: list[str]
    problems: list[str]


class Selection(NamedTuple):
    """Which tasks to list. By default, all."""

    words: str = ""
    """Each must stand in the name, the file's name or the purpose."""
    state: str = ""
    first: str | None = None
    """The task that heads the list."""
    page: slice = slice(None)


EVERY_TASK = Selection()


class _Order(NamedTuple):
    listed: list[str]
    deleted: list[str]
    counts: Counter[str]


def _state_of(task: Task) -> str:
    return "talk" if task.talk else task.status


def _order(state: TasksState) -> _Order:
    ranked = sorted(state.tasks.items(), key=lambda pair: (pair[1].talk, -pair[1].updated))
    listed = {id: _state_of(task) for id, task in ranked if task.is_there}
    return _Order(list(listed), [id for id, task in ranked if task.presence == "deleted"], Counter(listed.values()))


def _texts(state: TasksState) -> dict[str, str]:
    return {
        id: fold_case(" ".join([task.name, task.file, *task.sections.get("purpose", [])]))
        for id, task in state.tasks.items()
    }


def _selected(folder: TaskFolder, selection: Selection) -> list[str]:
    ids, tasks = folder.book.derived(_order).listed, folder.book.state.tasks
    if selection.state:
        ids = [id for id in ids if _state_of(tasks[id]) == selection.state]
    if selection.words:
        texts = folder.book.derived(_texts)
        ids = [id for id in ids if passes(texts[id], selection.words)]
    if selection.first in ids:
        at = ids.index(selection.first)
        ids = [ids[at], *ids[:at], *ids[at + 1 :]]
    return ids


def row_of(folder: TaskFolder, id: str, task: Task) -> TaskRow:
    """A task as a list shows it."""
    file = folder.survey.renaming.get(id, task.file)
    purpose = "".join(task.sections.get("purpose", [])[:1])
    if not purpose and task.continues:
        purpose = f"↳ {folder.book.state.tasks.get(task.continues, task).name}"
    return TaskRow(
        name=mask(task.name),
        file=file,
        status=status_word(task, WORDS[task.language]),
        state=_state_of(task),
        updated=clock.minute(task.updated, folder.book.app.zone),
        purpose=excerpt(purpose, 120),
        sources=list(task.sources),
        id=id,
        missing=file not in folder.survey.names,
    )


def list_tasks(app: App, project: Project, selection: Selection = EVERY_TASK) -> TaskList:
    """Some tasks with their latest hand edits, and the folder's foreign files."""
    with task_folder(app, project) as folder:
        folder.survey.take_changed(_selected(folder, selection)[selection.page])
        ids, order, tasks = _selected(folder, selection), folder.book.derived(_order), folder.book.state.tasks
        return TaskList(
            folder=str(folder.book.folder),
            tasks=[row_of(folder, id, tasks[id]) for id in ids[selection.page]],
            matching=len(ids),
            counts=dict(order.counts),
            deleted=[row_of(folder, id, tasks[id]) for id in order.deleted[selection.page]],
            foreign=folder.survey.foreign,
            problems=folder.outcome.problems,
        )
