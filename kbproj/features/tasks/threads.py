"""Tasks that are briefed as one, because a session took one up from a briefing and got a document of its own."""

from dataclasses import dataclass

from kbproj.base import clock
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.handoff import Handoff
from kbproj.features.tasks.names import name_from, subject_of
from kbproj.features.tasks.turns import TurnReader
from kbproj.projections.tasks import Task, TasksState


@dataclass
class Thread:
    """A task, with the automatic ones whose sessions took it up from a briefing."""

    id: str
    members: dict[str, Task]

    @property
    def task(self) -> Task:
        """The one that the others continue."""
        return self.members[self.id]

    @property
    def latest(self) -> Task:
        """The one that was worked on last."""
        if len(self.members) == 1:
            return self.task
        return max(self.members.values(), key=lambda task: (not task.talk, task.updated))

    @property
    def is_open(self) -> bool:
        """Whether there is work left in it, as far as anyone has said."""
        task, latest = self.task, self.latest
        was_closed = task.status == "done" and "status" in task.changed
        return not (was_closed or latest.talk or latest.status == "done")


def threads(book: TaskBook) -> list[Thread]:
    """The project's tasks as threads, the latest first. A document that someone deleted is left out."""
    return book.derived(_threads)


def _is_there(task: Task | None) -> bool:
    return task is not None and task.presence in ("present", "lost")


def thread_from(state: TasksState, id: str) -> Thread:
    """A task with those that continue it."""
    followers = [one for one in state.tasks[id].followers if _is_there(state.tasks[one])]
    return Thread(id, {one: state.tasks[one] for one in (id, *followers)})


def _threads(state: TasksState) -> list[Thread]:
    tasks = state.tasks
    first = (id for id, task in tasks.items() if _is_there(task) and not _is_there(tasks.get(task.continues or "")))
    return sorted((thread_from(state, id) for id in first), key=lambda thread: -thread.latest.updated)


def unfiled_thread(book: TaskBook, session: str) -> Thread:
    """Stands in for the task of a session whose first turn is still running."""
    name = name_from(subject_of(TurnReader(book.app, book.state).journal(session)), "en")
    return Thread("", {"": Task(name=name, file="", language="en", updated=clock.now(), auto=True)})


def handoff_of(book: TaskBook, thread: Thread) -> Handoff:
    """Where a thread stands, by its first task and its latest few."""
    ids = sorted(thread.members, key=lambda id: thread.members[id].updated)
    reader = TurnReader(book.app, book.state)
    parts = {id: reader.handoff(id, thread.members[id]) for id in (thread.id, *ids[-10:])}
    turns = sorted((filed for part in parts.values() for filed in part.turns), key=lambda filed: filed.turn.started)
    return Handoff(turns, parts[ids[-1]].unheard)
