"""Every event of a store with the changes that it made. `replay --trace` and the HTML report both show this."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from kbproj.app.browse import gist
from kbproj.app.core import App
from kbproj.base.masking import mask, mask_all
from kbproj.events import own, session
from kbproj.events.translate import DENIAL
from kbproj.fold.engine import Step
from kbproj.fold.trace import Change, trace
from kbproj.projections import reducers_of


@dataclass
class Row:
    stream: str
    seq: int
    time: int
    type: str
    turn: int | None
    mark: str | None
    """`denial`, `injection`, `compaction`, `unreadable` or `failure`."""
    gist: str
    changes: list[dict[str, Any]]


def timeline(app: App, sessions: list[str], emit: Callable[[Row], None]) -> None:
    """A change to tasks or memory shows at the session event that caused it. The others follow the sessions."""
    caused: dict[tuple[str, object], list[Change]] = defaultdict(list)
    others: list[Row] = []
    for stream in app.store.streams():
        if stream.kind != "session":
            trace(stream, reducers_of(stream.kind), _OwnEvents(stream.name, set(sessions), caused, others))
    for id in sessions:
        trace(app.store.session(id), reducers_of("session"), _SessionEvents(id, caused, emit))
    for row in others:
        emit(row)


def _row(stream: str, step: Step, turn: int | None, changes: list[Change]) -> Row:
    shown = [mask_all(change._asdict()) for change in changes]
    return Row(
        stream, step.seq, step.time, step.type, turn, _mark(step), mask(step.error or "") or gist(step.raw, 400), shown
    )


def _mark(step: Step) -> str | None:
    if step.error:
        return "unreadable"
    for event in step.events:
        match event:
            case session.BlockInjected():
                return "injection"
            case session.Compacted():
                return "compaction"
            case session.ToolFinished(failed=True):
                return "denial" if DENIAL.encode() in step.raw else "failure"
    return None


class _OwnEvents:
    def __init__(
        self, stream: str, sessions: set[str], caused: dict[tuple[str, object], list[Change]], others: list[Row]
    ) -> None:
        self.stream, self.sessions, self.caused, self.others = stream, sessions, caused, others
        self.changes: list[Change] = []

    def __call__(self, step: Step, changes: list[Change]) -> None:
        event = step.events[0] if step.events else None
        if isinstance(event, own.TaskNamed | own.TurnsMoved):  # These prepare the next event, which names the cause.
            self.changes += changes
            return
        changes, self.changes = self.changes + changes, []
        cause: tuple[str, object] | None = None
        if origin := getattr(event, "origin", None):
            cause = origin.session, origin.call
        elif isinstance(event, own.TurnsFiled):
            cause = event.session, event.last
        if cause and cause[0] in self.sessions:
            self.caused[cause] += changes
        elif changes or step.error:
            self.others.append(_row(self.stream, step, None, changes))


class _SessionEvents:
    def __init__(self, id: str, caused: dict[tuple[str, object], list[Change]], emit: Callable[[Row], None]) -> None:
        self.id, self.caused, self.emit = id, caused, emit
        self.turn: int | None = None

    def __call__(self, step: Step, changes: list[Change]) -> None:
        ended = False
        for event in step.events:
            match event:
                case session.TurnStarted():
                    self.turn = event.turn
                case session.ToolFinished():
                    changes += self.caused.pop((self.id, event.call), [])
                case session.TurnEnded():
                    changes += self.caused.pop((self.id, self.turn), [])
                    ended = True
        self.emit(_row(f"session/{self.id}", step, self.turn, changes))
        self.turn = None if ended else self.turn
