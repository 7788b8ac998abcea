"""Which earlier task a session continues, if its model does not say so by calling `resume`."""

from itertools import islice
from typing import NamedTuple

from kbproj.base import sentences
from kbproj.events.own import TaskLinked
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.handoff import not_in
from kbproj.features.tasks.threads import Thread, handoff_of, latest_work, thread_from
from kbproj.projections.journal import JournalState, Todos, Turn, journal

_LATEST_TASKS = 30
_MOST_COMPARED = 5


class Link(NamedTuple):
    """As in `TaskLinked`. By default, to no task."""

    continues: str | None = None
    takes_over: bool = False


def first_plan(session: JournalState) -> Turn | None:
    """The turn in which the session first had to-dos or a goal, which show what it is about."""
    return next((turn for turn in session.turns if turn.goal or (turn.todos and turn.todos.items)), None)


class Linker:
    """Judges one session, whose own task is `own`."""

    def __init__(self, book: TaskBook, session: str, journal: JournalState, own: str) -> None:
        self.book = book
        self.session = session
        self.journal = journal
        self.own = own
        self.opening = journal.first_question
        self._speaks_of_going_on = sentences.speaks_of_going_on(self.opening) or sentences.asks_to_go_on(self.opening)

    def by_opening(self) -> Link:
        """The task of the session's briefing. A fork or an imported session had none, and goes by its own words."""
        briefed = self.book.briefed_to(self.session)
        if briefed and (sentences.has_topic(self.opening) or self._speaks_of_going_on):
            return Link(briefed, self._asks_for(briefed))
        if not self._speaks_of_going_on:
            return Link()
        if self.journal.parent:
            parents = self.book.current(self.journal.parent)
            return Link(parents, True) if parents and self._asks_for(parents) else Link()
        asked_for = latest_work(self.book, [thread for thread in self._earlier() if self._asks_for(thread.id)])
        return Link(asked_for.id, True) if asked_for else Link()

    def by_plan(self, turn: Turn, seeming: Link) -> Link:
        """The task whose open to-dos the session has listed, or else the one that the person asked to go on with."""
        if turn.todos and seeming.continues:
            taken, left = self._compare(turn.todos, thread_from(self.book.state, seeming.continues))
            if taken:
                return Link(seeming.continues, not left)
        if turn.todos and self._speaks_of_going_on:
            for thread in self._earlier()[:_MOST_COMPARED]:
                taken, left = self._compare(turn.todos, thread)
                if taken >= max(left, 2):  # One alone, such as "run the tests", could be any task's.
                    return Link(thread.id, not left)
        asked = [one.question for one in self.journal.turns if one.question and one.turn <= turn.turn]
        was_redirected = any(map(sentences.has_topic, asked[1:]))
        return seeming if seeming.takes_over and not was_redirected else Link()

    def _earlier(self) -> list[Thread]:
        """The latest open threads that began before the session."""
        state, began = self.book.state, self.journal.turns[0].started
        first = {task.continues or id for id, task in islice(reversed(state.tasks.items()), _LATEST_TASKS)}
        found = (self._before(thread_from(state, id)) for id in sorted(first - {self.own}))
        earlier = [thread for thread in found if thread.task.is_there and thread.is_open and thread.task.began <= began]
        return sorted(earlier, key=lambda thread: -thread.latest.updated)

    def _before(self, thread: Thread) -> Thread:
        """Without the session's own task, and any that joined later."""
        began = self.journal.turns[0].started
        earlier = {id: task for id, task in thread.members.items() if id != self.own and task.began <= began}
        return Thread(thread.id, {thread.id: thread.task} | earlier)

    def _compare(self, listed: Todos, thread: Thread) -> tuple[int, int]:
        """How many of a thread's open to-dos a list has, and how many it lacks."""
        todos = handoff_of(self.book, self._before(thread)).open_todos
        left = len(not_in(listed, todos))
        return len(todos) - left, left

    def _asks_for(self, id: str) -> bool:
        """Whether the person asked to go on, and named this task or none."""
        if not self._speaks_of_going_on or not sentences.has_topic(self.opening):
            return self._speaks_of_going_on
        from kbproj.index.terms import telling_terms

        objective = self.book.handoff(id).objective
        about = telling_terms(f"{self.book.state.tasks[id].name} {objective.text if objective else ''}")
        return not telling_terms(sentences.topic_of(self.opening)).isdisjoint(about)


def set_link(book: TaskBook, id: str, link: Link, time: int) -> None:
    """Log a task's link, if that is news."""
    task = book.state.tasks[id]
    if link != Link(task.continues, task.takes_over):
        book.log(TaskLinked(task=id, continues=link.continues, takes_over=link.takes_over, time=time))


def relink_later(book: TaskBook, id: str) -> None:
    """A session that is imported late may be the one that others, which had no briefing, went on with."""
    tasks = book.state.tasks
    later = [other for other in islice(reversed(tasks), _LATEST_TASKS) if tasks[other].began > tasks[id].began]
    if not later:
        return
    unbriefed = {
        other: task
        for other in sorted([id, *later], key=lambda other: tasks[other].began)
        if (task := tasks[other]).named_by == "kbproj" and task.sources and not task.named_after
    }
    for other, task in reversed(unbriefed.items()):  # So that each is judged by how things stood before it.
        set_link(book, other, Link(), task.began)
    for other, task in unbriefed.items():
        state = book.app.projector.state(book.app.store.session(task.sources[0]), journal)
        linker, planned = Linker(book, task.sources[0], state, other), first_plan(state)
        link = linker.by_opening()
        set_link(book, other, linker.by_plan(planned, link) if planned else link, task.began)
