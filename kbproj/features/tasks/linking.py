"""Which earlier task a session continues, if its model does not say so by calling `resume`."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice

from kbproj.base import sentences
from kbproj.base.paths import fold_case
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.threads import Thread, handoff_of, thread_from
from kbproj.projections.journal import JournalState, Turn

_LATEST_TASKS = 30
_MOST_COMPARED = 5
_ALIKE = 0.7


def first_plan(session: JournalState) -> Turn | None:
    """The turn in which the session first had to-dos or a goal, which show what it is about."""
    return next((turn for turn in session.turns if turn.goal or (turn.todos and turn.todos.items)), None)


class Linker:
    """Judges one session, whose own task is `own`."""

    def __init__(self, book: TaskBook, session: str, journal: JournalState, own: str) -> None:
        self.book = book
        self.journal = journal
        self.own = own
        self.briefed = book.briefed_to(session)
        self.opening = next((turn.question for turn in journal.turns if turn.question), "")
        self._speaks_of_going_on = sentences.speaks_of_going_on(self.opening) or sentences.asks_to_go_on(self.opening)

    def by_opening(self) -> str | None:
        """The task of the session's briefing. An imported session had none, and goes by its own words."""
        if self.briefed:
            is_greeting = not (sentences.has_topic(self.opening) or sentences.asks_to_go_on(self.opening))
            return None if is_greeting else self.briefed
        if not self._speaks_of_going_on:
            return None
        return next((thread.id for thread in self._earlier() if self._asks_for(thread)), None)

    def by_plan(self, turn: Turn, seeming: str | None) -> str | None:
        """The task whose open to-dos the session has taken over, or else the one that the person asked for."""
        listed = [fold_case(todo.text) for todo in turn.todos.items] if turn.todos else []
        seemed = thread_from(self.book.state, seeming) if seeming else None
        if seemed and self._takes_over(listed, seemed, least=1):
            return seeming
        others = self._earlier() if self._speaks_of_going_on else ()
        if other := next((thread for thread in others if self._takes_over(listed, thread, least=2)), None):
            return other.id
        asked = [one.question for one in self.journal.turns if one.question and one.turn <= turn.turn]
        was_redirected = any(map(sentences.has_topic, asked[1:]))
        return seeming if seemed and self._asks_for(seemed) and not was_redirected else None

    def _earlier(self) -> Iterator[Thread]:
        """The latest open threads from before the session."""
        state = self.book.state
        first = {task.continues or id for id, task in islice(reversed(state.tasks.items()), _LATEST_TASKS)}
        found = [self._without_own(thread_from(state, id)) for id in sorted(first - {self.own})]
        began = self.journal.turns[0].started
        earlier = [thread for thread in found if thread.task.presence == "present" and thread.latest.updated <= began]
        earlier.sort(key=lambda thread: -thread.latest.updated)
        return islice((thread for thread in earlier if thread.is_open), _MOST_COMPARED)

    def _without_own(self, thread: Thread) -> Thread:
        return Thread(thread.id, {id: task for id, task in thread.members.items() if id != self.own})

    def _takes_over(self, listed: list[str], thread: Thread, *, least: int) -> bool:
        """One to-do alone, such as "run the tests", could be any task's."""
        left = [fold_case(todo.text) for todo in handoff_of(self.book, self._without_own(thread)).open_todos[:20]]
        taken = sum(any(SequenceMatcher(None, one, other).ratio() >= _ALIKE for other in listed[:30]) for one in left)
        return taken >= max(least, len(left) / 2)

    def _asks_for(self, thread: Thread) -> bool:
        if sentences.asks_to_go_on(self.opening):
            return True
        if not self._speaks_of_going_on:
            return False
        from kbproj.index.terms import telling_terms

        objective = self.book.handoff(thread.id).objective
        about = telling_terms(f"{thread.task.name} {objective.text if objective else ''}")
        return not telling_terms(sentences.topic_of(self.opening)).isdisjoint(about)
