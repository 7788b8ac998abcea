"""Every event of a store with the changes that it made. `replay --trace` and the HTML report both show this."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from kbproj.app.app import App
from kbproj.base.masking import hide, mask, mask_all
from kbproj.events import own, session
from kbproj.events.translate import is_denial
from kbproj.features.care.browse import gist, secrets_of
from kbproj.fold.engine import Step
from kbproj.fold.trace import Change, trace
from kbproj.projections import reducers_of

Mark = Literal["denial", "injection", "compaction", "unreadable", "failure"]

Causes = dict[tuple[str, str | int | None], list[Change]]
"""The changes to tasks and memory, by the session and the call or turn that caused them."""


@dataclass
class ShownChange:
    projection: str
    path: str
    before: object
    after: object


@dataclass
class Row:
    stream: str
    seq: int
    time: int
    type: str
    turn: int | None
    mark: Mark | None
    gist: str
    changes: list[ShownChange]


def timeline(app: App, sessions: list[str], emit: Callable[[Row], None]) -> None:
    """Emit each row. A change to tasks or memory shows at the session event that caused it; the others come last."""
    caused: Causes = defaultdict(list)
    others: list[Row] = []
    for stream in app.store.streams():
        if stream.kind != "session":
            trace(stream, reducers_of(stream.kind), _OwnEvents(stream.name, set(sessions), caused, others.append))
    for id in sessions:
        trace(app.store.session(id), reducers_of("session"), _SessionEvents(id, secrets_of(app, id), caused, emit))
    for row in others:
        emit(row)


def _shown(change: Change, secrets: Collection[str]) -> ShownChange:
    """The path stands in for the key, as in `entries.db.password.text`."""
    key = change.path.removesuffix(".text")
    before, after = (mask_all(value, key=key, known=secrets) for value in (change.before, change.after))
    return ShownChange(change.projection, hide(change.path, secrets), before, after)


def _row(stream: str, step: Step, turn: int | None, changes: list[Change], secrets: Collection[str] = ()) -> Row:
    text = mask(step.error) if step.error else gist(step.raw, 400, secrets)
    return Row(stream, step.seq, step.time, step.type, turn, _mark(step), text, [_shown(c, secrets) for c in changes])


def _mark(step: Step) -> Mark | None:
    if step.error:
        return "unreadable"
    for event in step.events:
        match event:
            case session.BlockInjected():
                return "injection"
            case session.Compacted():
                return "compaction"
            case session.ToolFinished(failed=True):
                return "denial" if is_denial(step.raw) else "failure"
    return None


class _OwnEvents:
    """Sorts the changes in one of our own streams by their cause."""

    def __init__(self, stream: str, sessions: set[str], caused: Causes, emit: Callable[[Row], None]) -> None:
        self.stream = stream
        self.sessions = sessions
        self.caused = caused
        self.emit = emit
        self.prepared: list[Change] = []

    def __call__(self, step: Step, changes: list[Change]) -> None:
        event = next(iter(step.events), None)
        if isinstance(event, own.TaskNamed | own.TurnsMoved):  # These prepare the next event, which names the cause.
            self.prepared += changes
            return
        changes, self.prepared = self.prepared + changes, []
        origin: own.Origin | None = getattr(event, "origin", None)
        if origin and origin.session in self.sessions:
            self.caused[origin.session, origin.call] += changes
        elif isinstance(event, own.TurnsFiled) and event.session in self.sessions:
            self.caused[event.session, event.last] += changes
        elif changes or step.error:
            self.emit(_row(self.stream, step, None, changes))


class _SessionEvents:
    """Emits the rows of one session, each with the changes that it caused elsewhere."""

    def __init__(self, id: str, secrets: Collection[str], caused: Causes, emit: Callable[[Row], None]) -> None:
        self.id = id
        self.secrets = secrets
        self.caused = caused
        self.emit = emit
        self.turn: int | None = None

    def __call__(self, step: Step, changes: list[Change]) -> None:
        for event in step.events:
            match event:
                case session.TurnStarted():
                    self.turn = event.turn
                case session.ToolFinished():
                    changes += self.caused.pop((self.id, event.call), [])
                case session.TurnEnded():
                    changes += self.caused.pop((self.id, self.turn), [])
        self.emit(_row(f"session/{self.id}", step, self.turn, changes, self.secrets))
        if step.type == "turn/end":
            self.turn = None
