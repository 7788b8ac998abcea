"""Derives kbproj's own events from sessions that it did not see live."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from pydantic import ValidationError

from kbproj.app.calls import MemoryCall, TaskCall
from kbproj.app.core import App
from kbproj.app.memory import scopes
from kbproj.app.task_book import TaskBook
from kbproj.base.errors import KbError, explain
from kbproj.events.own import Origin
from kbproj.projections.journal import Call, journal

NO_WORKSPACE = "no-workspace"


def derive(app: App, sessions: Iterable[str], trusted: Collection[str], *, file_turns: bool = True) -> list[str]:
    """File the sessions' turns under tasks, and apply the logged calls of the `trusted` ones, in time order.

    It is repeatable, and touches no file outside the store. The result names each call that could not be applied.
    """
    steps: list[tuple[int, str, str, Call | None]] = []
    members = defaultdict(list)
    for session in sessions:
        with app.projector.holding(app.store.session(session), journal) as state:
            workspace = state.workspace or NO_WORKSPACE
            members[workspace].append(session)
            calls = list(state.calls) if session in trusted else []
            steps += [(call.time, session, workspace, call) for call in calls]
            first = next((turn for turn in state.turns if turn.question), None)
            if file_turns and first and not calls:  # The moment at which it would have been named live.
                steps.append((first.ended or first.started, session, workspace, None))
    notes = []
    for _, session, workspace, call in sorted(steps, key=lambda step: step[:2]):
        try:
            _step(TaskBook(app, workspace), session, call)
        except (ValidationError, KbError) as error:
            if call is None:
                raise
            notes.append(f"session {session}, turn {call.turn}: a {call.tool} call was not applied: {explain(error)}")
    for workspace, found in members.items():
        book = TaskBook(app, workspace)
        for session in found if file_turns else ():
            _step(book, session, None)
        book.stream.sync()
    app.store.user.sync()
    return notes


def _step(book: TaskBook, session: str, call: Call | None) -> None:
    if call is None:
        with book.stream.locked():
            book.file_turns(session, running=True)
        return
    origin = Origin(session=session, turn=call.turn, call=call.call, imported=True)
    if call.tool == "memory":
        arguments = MemoryCall.model_validate(call.arguments)
        [memory] = scopes(book.app, book.workspace, arguments.scope or "project")
        with memory.stream.locked():
            memory.apply(arguments, origin, call.time)
    elif call.arguments["action"] == "write":
        with book.stream.locked():
            book.write(TaskCall.model_validate(call.arguments), origin, call.time)
