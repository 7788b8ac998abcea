"""Derives kbproj's own events from sessions that it did not see live."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from pydantic import ValidationError

from kbproj.app.app import App
from kbproj.app.project import Project, Projects
from kbproj.app.secrets import known_secrets
from kbproj.app.upkeep import LoggedCall, upkeeps
from kbproj.base.errors import KbError, explain
from kbproj.base.masking import hide_all
from kbproj.events.own import Origin
from kbproj.events.session import Forked, ToolFinished, TurnStarted
from kbproj.fold.engine import events_of
from kbproj.projections.journal import JournalState, journal


class _Step(NamedTuple):
    """A call to apply, or with None a session to file."""

    time: int
    session: str
    project: Project
    call: LoggedCall | None


def _calls(app: App, session: str, state: JournalState) -> list[LoggedCall]:
    """The journal names the calls. Their arguments are read from the stream, so that no checkpoint holds them."""
    calls: list[LoggedCall] = []
    if not state.calls:
        return calls
    turn, named = 0, set(state.calls)
    kinds: list[type[Forked | TurnStarted | ToolFinished]] = [Forked, TurnStarted, ToolFinished]
    for event in events_of(app.store.session(session), kinds):
        if isinstance(event, Forked):
            calls.clear()
        elif isinstance(event, TurnStarted):
            turn = event.turn
        elif event.arguments and f"{turn}/{event.call}" in named:
            secrets = [secret for secret, seq in known_secrets(app, state).items() if seq < event.seq]
            origin = Origin(session=session, turn=turn, call=event.call, imported=True)
            calls.append(LoggedCall(event.name, hide_all(event.arguments, secrets), origin, event.started))
    return calls


def derive(app: App, sessions: Iterable[str], trusted: Collection[str], *, file_turns: bool = True) -> list[str]:
    """File the sessions' turns under tasks, and apply the logged calls of the `trusted` ones, in time order.

    It is repeatable, and touches no file outside the store. The result names each call that could not be applied.
    """
    projects, steps, last_steps = app.service(Projects), [], []
    for session in sessions:
        with app.projector.holding(app.store.session(session), journal) as state:
            project = projects.of_session(state.workspace, state.created)
            projects.settle(project, state.created)
            calls = _calls(app, session, state) if session in trusted else []
            steps += [_Step(call.time, session, project, call) for call in calls]
            last_steps.append(_Step(state.created, session, project, None))
            first = next((turn for turn in state.turns if turn.question), None)
            if file_turns and first and not calls:  # The moment at which it would have been named live.
                steps.append(_Step(first.ended or first.started, session, project, None))
    steps.sort(key=lambda step: (step.time, step.session))
    notes = [note for step in (steps + last_steps if file_turns else steps) if (note := _take(app, step))]
    for id in {step.project.id for step in last_steps}:
        app.store.workspace(id).sync()
    app.store.user.sync()
    return notes


def _take(app: App, step: _Step) -> str | None:
    for upkeep in upkeeps(app):
        if step.call is None:
            upkeep.file_session(step.project, step.session)
            continue
        try:
            upkeep.apply(step.project, step.call)
        except (ValidationError, KbError) as error:
            where = f"session {step.session}, turn {step.call.origin.turn}"
            return f"{where}: a {step.call.tool} call was not applied: {explain(error)}"
    return None
