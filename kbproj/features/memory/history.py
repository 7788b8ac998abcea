"""Every value that an entry has had: showing them, bringing one back, and erasing all."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kbproj.app.app import App
from kbproj.app.erasing import erase_diagnostics, sessions_holding
from kbproj.app.project import Project, Projects
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.events.own import Entry, MemoryEdited, MemoryForgotten, MemoryRestored, MemorySet, Origin, OwnEvent
from kbproj.features.memory.logged import LoggedMemory
from kbproj.features.memory.scope import Memory, ShownEntry, has_words, id_of
from kbproj.fold.engine import events_of
from kbproj.projections.memory import MemoryState, memory

Action = Literal["set", "forgotten", "edited", "adopted", "restored"]


@dataclass
class ShownChange(ShownEntry):
    """An entry as one event left it."""

    seq: int = -1
    at: int = 0
    """The time in milliseconds."""
    action: Action = "set"
    applied: bool = True
    """False for an imported call that a later change had overruled."""
    is_current: bool = False
    """The entry has this value now. Masked values cannot be told apart by their text."""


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
    """The value that was set or forgotten."""
    time: int
    applied: bool = True
    forgetter: Origin | None = None


class _Forgotten(dict[Path, tuple[object, list[_Change]]]):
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
            yield _Change(event.seq, event.id, "set", entry, event.time, state.revision == event.seq)
        if isinstance(event, MemoryRestored):
            yield _Change(event.seq, event.id, "restored", event.entry, event.time)
        forgetter = event.origin if isinstance(event, MemoryForgotten) else None
        for id in before.keys() - state.entries.keys():
            yield _Change(event.seq, id, "forgotten", before[id], event.time, forgetter=forgetter)
        if isinstance(event, MemoryEdited):
            for id, entry in event.entries.items():
                if id not in before or before[id].text != entry.text:
                    yield _Change(event.seq, id, "adopted" if event.adopted else "edited", entry, entry.time)


def _shown(scope: Memory, changes: list[_Change]) -> list[ShownChange]:
    """Each value with whoever made the change, and when."""
    present, found = scope.state.entries, []
    for change in changes:
        entry = change.entry
        if change.action in ("forgotten", "restored"):
            author = {"time": change.time, "origin": change.forgetter, "src": "model" if change.forgetter else "human"}
            entry = entry.model_copy(update=author)
        is_current = change.id in present and present[change.id].text == entry.text
        facts: dict[str, Any] = vars(scope.show(change.id, entry)) | {"at": change.time}
        found.append(
            ShownChange(**facts, seq=change.seq, action=change.action, applied=change.applied, is_current=is_current)
        )
    return found


def history(scope: Memory, key: str | None = None) -> list[ShownChange]:
    """Who set each value and when, oldest first."""
    logged = _logged(scope)
    logged.refresh()
    return _shown(scope, [change for change in _changes(logged) if key is None or change.id in (key, id_of(key))])


def forgotten(scope: Memory, words: str, page: slice) -> tuple[list[ShownChange], int]:
    """Some of the entries that are gone and hold these words, latest first; and how many there are."""
    state, known = scope.state, scope.app.service(_Forgotten)
    if not isinstance(scope, LoggedMemory) or len(state.changed) == len(state.entries):
        return [], 0
    revision = scope.revision()
    if scope.path not in known or known[scope.path][0] != revision:
        last = {change.id: change for change in _changes(scope) if change.action == "forgotten"}
        gone = [change for id, change in last.items() if id not in state.entries]
        known[scope.path] = revision, sorted(gone, key=lambda change: -change.seq)
    _, changes = known[scope.path]
    changes = [change for change in changes if has_words(change.entry, words)]
    return _shown(scope, changes[page]), len(changes)


def restore(scope: Memory, key: str, seq: int | None = None) -> ShownEntry:
    """Bring back the value that `seq` set or forgot, or else the latest one that is not the present one."""
    with scope.editing():
        entries = scope.state.entries
        for change in reversed(list(_changes(_logged(scope)))):
            present = entries.get(change.id)
            differs = present is None or present.text != change.entry.text
            is_wanted = change.applied and differs if seq is None else change.seq == seq
            if change.id in (key, id_of(key)) and is_wanted:
                entry = change.entry.model_copy(update={"line": None, "pinned": (present or change.entry).pinned})
                if differs:
                    scope.log(MemoryRestored(id=change.id, entry=entry, time=clock.now()))
                return scope.show(change.id, entry)
    raise KbError(Message("{scope} memory has no earlier value of {key}", scope=scope.scope, key=key))


def erase(scope: Memory, key: str) -> Erased:
    """Forget an entry, and take every value that it has had out of the store. It can be run again after a kill."""
    logged, app = _logged(scope), scope.app
    logged.refresh()
    id = next((id for id in (key, id_of(key)) if id in logged.state.changed), None) or logged.require(key)
    ids, values, copies = {id}, set[str](), [logged, *_joined(logged)]
    for copy in copies:
        with copy.editing():
            changes = list(_changes(copy))
            ids = _with_former_keys(ids, changes, copy.state)
            values |= {change.entry.text for change in changes if change.id in ids}
            copy.log(MemoryForgotten(ids=sorted(ids), time=clock.now()))
    if logged.outcome.problems:
        raise KbError(f"the entry is forgotten, but not erased: {logged.outcome.problems[0]}")
    holding = sessions_holding(app, values)
    others = {change.id for change in _changes(logged) if change.id not in ids and change.entry.text in values}
    logged.outcome.notes += [f"the entry {other} has had one of these values too" for other in sorted(others)]
    for copy in reversed(copies):
        app.store.erase(copy.stream, lambda event: _without(event, ids))
    app.projector.erase([*(copy.stream for copy in copies), *map(app.store.session, holding)])
    erase_diagnostics(app)
    return Erased(len(values), holding)


def _joined(scope: LoggedMemory) -> list[LoggedMemory]:
    """The memories of projects that were linked to this one. Their entries were copied, and are still there."""
    projects = scope.app.service(Projects)
    joined = [id for id, into in projects.known.joined.items() if scope.project and into == scope.project.id]
    return [LoggedMemory(scope.app, Project(id, "", "", ""), scope.outcome) for id in joined]


def _with_former_keys(ids: set[str], changes: list[_Change], state: MemoryState) -> set[str]:
    """When someone changes a key in the file, one event forgets the value under the old key and sets it anew."""
    found = set(ids)
    set_as = {(change.seq, change.entry.text): change.id for change in changes if change.action == "edited"}
    for change in reversed(changes):
        is_gone = change.action == "forgotten" and change.id not in state.entries
        if is_gone and set_as.get((change.seq, change.entry.text)) in found:
            found.add(change.id)
    return found


def _without(event: OwnEvent, ids: set[str]) -> OwnEvent | None:
    if isinstance(event, MemorySet) and event.id in ids:
        # The call stays on record as applied, so that importing its session again brings nothing back.
        return MemoryForgotten(ids=[event.id], origin=event.origin, time=event.time)
    if isinstance(event, MemoryRestored) and event.id in ids:
        return None
    if isinstance(event, MemoryEdited):
        event.entries = {id: entry for id, entry in event.entries.items() if id not in ids}
        event.layout = event.layout and [piece for piece in event.layout if piece.id not in ids]
    return event
