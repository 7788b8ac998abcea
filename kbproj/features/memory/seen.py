"""Which sessions were given a memory entry, and what they changed afterwards."""

from collections.abc import Iterator
from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.membership import Membership
from kbproj.app.project import Project
from kbproj.base import clock
from kbproj.events.session import BlockInjected, Forked, ToolFinished, TurnStarted
from kbproj.features.memory.blocks import line_start
from kbproj.features.memory.history import ShownChange
from kbproj.fold.engine import events_of
from kbproj.projections.context import MEMORY_TAG
from kbproj.projections.tasks import tasks

_COMPARED_LENGTH = 90
"""A block may cut a long entry."""


@dataclass
class Seen:
    session: str
    turn: int
    time: str
    at: int
    changed: list[str]


def _starts(change: ShownChange) -> str:
    """How the entry's line starts in a block."""
    line = line_start(change, _COMPARED_LENGTH)
    return "\n" + (line.removesuffix("…") if line.endswith("…") else f"{line} (")


def _in_session(app: App, project: str, session: str, lines: set[str]) -> Iterator[tuple[str, Seen]]:
    kinds: list[type[Forked | TurnStarted | BlockInjected | ToolFinished]] = [
        Forked,
        TurnStarted,
        BlockInjected,
        ToolFinished,
    ]
    given: dict[str, Seen] = {}
    turn = 0
    for event in events_of(app.store.session(session), kinds):
        if isinstance(event, TurnStarted):
            turn = event.turn
        elif isinstance(event, BlockInjected) and event.text.startswith(f"<{MEMORY_TAG}"):
            for line in lines - given.keys():
                if line in event.text:
                    given[line] = Seen(session, turn, clock.minute(event.time, app.zone), event.time, [])
        elif isinstance(event, Forked):  # It knows what its parent was given, but has changed nothing yet.
            given = {line: Seen(session, seen.turn, seen.time, seen.at, []) for line, seen in given.items()}
        elif isinstance(event, ToolFinished) and event.changed:
            for seen in given.values():
                seen.changed.append(event.shown)
    filing = app.projector.state(app.store.workspace(project), tasks).sessions.get(session)
    for line, seen in given.items():
        by_shell = (
            [path for at, found in filing.shell_changes.items() if at >= seen.turn for path in found] if filing else []
        )
        seen.changed = list(dict.fromkeys([*seen.changed, *by_shell]))
        yield line, seen


def seen_by(app: App, project: Project, changes: list[ShownChange]) -> list[list[Seen]]:
    """For each change, the sessions whose context held its value. The user's memory reaches every project."""
    found: dict[str, list[Seen]] = {_starts(change): [] for change in changes}
    for id, sessions in app.service(Membership).by_project().items():
        lines = {_starts(change) for change in changes if change.scope == "user" or id == project.id}
        for session in sessions if lines else ():
            for line, seen in _in_session(app, id, session, lines):
                found[line].append(seen)
    given: list[list[Seen]] = [[] for _ in changes]
    for line, sightings in found.items():
        places = [at for at, change in enumerate(changes) if change.action != "forgotten" and _starts(change) == line]
        for seen in sightings if places else ():  # A value that was set twice counts for the last time before.
            given[max((at for at in places if changes[at].at <= seen.at), default=places[0])].append(seen)
    return given
