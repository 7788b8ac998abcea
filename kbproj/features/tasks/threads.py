"""Tasks that are briefed as one, because a session took one up from a briefing and got a document of its own."""

from dataclasses import dataclass

from kbproj.base import clock
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.handoff import Handoff
from kbproj.features.tasks.names import name_from, subject_of
from kbproj.features.tasks.turns import TurnReader
from kbproj.projections.tasks import Task, TasksState

_MOST_CHORES = 15
_MOST_READ = 10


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
    def status(self) -> str:
        """The last word of the first task, or of one that has taken it over."""
        if len(self.members) == 1:
            return self.task.status
        deciding = [task for task in self.members.values() if task is self.task or (task.takes_over and not task.talk)]
        return max(deciding, key=_last_word).status

    @property
    def telling(self) -> list[str]:
        """The members that a briefing draws on: the first, the last, and the latest few that did more than talk."""
        ids = sorted(self.members, key=lambda id: self.members[id].updated)
        working = [id for id in ids[:-1] if not self.members[id].talk]
        return [self.id, *working[-_MOST_READ:], ids[-1]]

    @property
    def is_open(self) -> bool:
        """Whether there is work left in it, as far as anyone has said."""
        return self.status != "done" and not self.latest.talk


def _last_word(task: Task) -> int:
    return max(task.updated, task.changed["status"].time if "status" in task.changed else 0)


def threads(book: TaskBook) -> list[Thread]:
    """The project's tasks as threads, the latest first. A document that someone deleted is left out."""
    return book.derived(_threads)


def thread_from(state: TasksState, id: str) -> Thread:
    """A task with those that continue it."""
    followers = [one for one in state.tasks[id].followers if state.tasks[one].is_there]
    return Thread(id, {one: state.tasks[one] for one in (id, *followers)})


def _threads(state: TasksState) -> list[Thread]:
    found: dict[str, Thread] = {}
    for id, task in state.tasks.items():
        if task.is_there:
            found.setdefault(task.continues or id, Thread(id, {})).members[id] = task
    return sorted(found.values(), key=lambda thread: -thread.latest.updated)


def latest_work(book: TaskBook, open_threads: list[Thread]) -> Thread | None:
    """What a bare "continue" means. A commit or a question in between does not take the place of the work."""
    for thread in open_threads[:_MOST_CHORES]:
        is_written = any(task.sections or task.notes for task in thread.members.values())
        if is_written or not all(filed.is_chore for filed in handoff_of(book, thread).turns):
            return thread
    return next(iter(open_threads), None)


def unfiled_thread(book: TaskBook, session: str) -> Thread:
    """Stands in for the task of a session whose first turn is still running."""
    name = name_from(subject_of(TurnReader(book.app, book.state).journal(session)), "en")
    return Thread("", {"": Task(name=name, file="", language="en", updated=clock.now(), auto=True)})


def handoff_of(book: TaskBook, thread: Thread) -> Handoff:
    """Where a thread stands, by its first task and its latest few."""
    ids, reader = thread.telling, TurnReader(book.app, book.state)
    parts = {id: reader.handoff(id, thread.members[id]) for id in dict.fromkeys(ids)}
    turns = sorted((filed for part in parts.values() for filed in part.turns), key=lambda filed: filed.turn.started)
    return Handoff(turns, parts[ids[-1]].unheard)
