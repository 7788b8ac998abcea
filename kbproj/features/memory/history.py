"""Every value that an entry has had: showing them, bringing one back, and erasing all."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from kbproj.app.app import App
from kbproj.app.erasing import erase_diagnostics, sessions_holding
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.events.own import Entry, MemoryEdited, MemoryForgotten, MemorySet, OwnEvent
from kbproj.features.memory.logged import LoggedMemory
from kbproj.features.memory.scope import Memory, ShownEntry, id_of
from kbproj.fold.engine import events_of
from kbproj.projections.memory import MemoryState, memory

Action = Literal["set", "forgotten", "edited", "adopted"]


@dataclass
class ShownChange(ShownEntry):
    """An entry as one event left it."""

    seq: int = -1
    action: Action = "set"
    applied: bool = True
    """False for an imported call that a later change had overruled."""


@dataclass
class Erased:
    """`sessions` are those whose logs hold one of the values."""

    values: int
    sessions: list[str] = field(default_factory=list)


class _Change(NamedTuple):
    seq: int
    id: str
    action: Action
    entry: Entry
    applied: bool = True


class _Forgotten(dict[Path, tuple[object, list[ShownChange]]]):
    """For each memory, a revision and what was forgotten then. The tab asks often, and it takes all history."""

    def __init__(self, app: App) -> None:
        super().__init__()


def _logged(scope: Memory) -> LoggedMemory:
    if not isinstance(scope, LoggedMemory):
        raise KbError(Message("git keeps the history of team memory; see `git log -p {path}`", path=scope.path))
    return scope


def _changes(scope: LoggedMemory) -> Iterator[_Change]:
    state = MemoryState()
    events: list[OwnEvent] = events_of(scope.stream, memory.rules)
    for event in events:
        if isinstance(event, MemoryForgotten):
            before = {id: state.entries[id] for id in event.ids if id in state.entries}
        else:
            before = dict(state.entries) if isinstance(event, MemoryEdited) else {}
        memory.fold(event, state=state)
        if isinstance(event, MemorySet):
            entry = Entry(key=event.key, text=event.text, src=event.src, time=event.time, origin=event.origin)
            yield _Change(event.seq, event.id, "set", entry, state.revision == event.seq)
        origin = event.origin if isinstance(event, MemoryForgotten) else None
        forgetter = {"time": event.time, "origin": origin, "src": "model" if origin else "human"}
        for id in before.keys() - state.entries.keys():
            yield _Change(event.seq, id, "forgotten", before[id].model_copy(update=forgetter))
        if isinstance(event, MemoryEdited):
            for id, entry in event.entries.items():
                if id not in before or before[id].text != entry.text:
                    yield _Change(event.seq, id, "adopted" if event.adopted else "edited", entry)


def history(scope: Memory, key: str | None = None) -> list[ShownChange]:
    """Who set each value and when, oldest first."""
    logged = _logged(scope)
    logged.refresh()
    return [
        ShownChange(
            **vars(scope.show(change.id, change.entry)), seq=change.seq, action=change.action, applied=change.applied
        )
        for change in _changes(logged)
        if key is None or change.id in (key, id_of(key))
    ]


def forgotten(scope: Memory) -> list[ShownChange]:
    """The last state of each entry that is gone, latest first."""
    state, known = scope.state, scope.app.service(_Forgotten)
    if not isinstance(scope, LoggedMemory) or len(state.changed) == len(state.entries):
        return []
    revision = scope.revision()
    if scope.path not in known or known[scope.path][0] != revision:
        last = {change.id: change for change in history(scope) if change.action == "forgotten"}
        gone = [change for id, change in last.items() if id not in state.entries]
        known[scope.path] = revision, sorted(gone, key=lambda change: -change.seq)
    _, changes = known[scope.path]
    return changes


def restore(scope: Memory, key: str, seq: int | None = None) -> ShownEntry:
    """Bring back the value that `seq` set or forgot, or else the latest one that is not the present one."""
    with scope.editing():
        for change in reversed(list(_changes(_logged(scope)))):
            present = scope.state.entries.get(change.id)
            differs = present is None or present.text != change.entry.text
            is_wanted = change.applied and differs if seq is None else change.seq == seq
            if change.id in (key, id_of(key)) and is_wanted:
                if differs:
                    scope.set(change.entry.key, change.entry.text)
                return scope.show(change.id, change.entry)
    raise KbError(Message("{scope} memory has no earlier value of {key}", scope=scope.scope, key=key))


def erase(scope: Memory, key: str) -> Erased:
    """Forget an entry, and take every value that it has had out of the store. It can be run again after a kill."""
    logged, app = _logged(scope), scope.app
    with logged.editing():
        id = next((id for id in (key, id_of(key)) if id in logged.state.changed), None) or logged.require(key)
        values = {change.entry.text for change in _changes(logged) if change.id == id}
        logged.log(MemoryForgotten(ids=[id], time=clock.now()))
    if logged.outcome.problems:
        raise KbError(f"the entry is forgotten, but not erased: {logged.outcome.problems[0]}")
    holding = sessions_holding(app, values)
    app.store.erase(logged.stream, lambda event: _without(event, id))
    app.projector.erase([logged.stream, *map(app.store.session, holding)])
    erase_diagnostics(app)
    return Erased(len(values), holding)


def _without(event: OwnEvent, id: str) -> OwnEvent | None:
    if isinstance(event, MemorySet) and event.id == id:
        # The call stays on record as applied, so that importing its session again brings nothing back.
        return MemoryForgotten(ids=[id], origin=event.origin, time=event.time)
    if isinstance(event, MemoryEdited):
        event.entries.pop(id, None)
        event.layout = event.layout and [piece for piece in event.layout if piece.id != id]
    return event
