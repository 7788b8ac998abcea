"""Long-term memory: the entries of one scope, with their origin and time."""

import re

from kbproj.base.masking import one_line
from kbproj.base.model import Model
from kbproj.base.paths import fold_case, short_hash
from kbproj.events.own import Entry, MemoryEdited, MemoryForgotten, MemorySet, Origin, Piece
from kbproj.fold.reducer import Reducer

_LIVE = -1


class MemoryState(Model):
    entries: dict[str, Entry] = {}
    layout: list[Piece] | None = None
    """The file's order and other text, once a person has had a hand in it."""
    adopted: bool = False
    changed: dict[str, int] = {}
    """For each id, also a forgotten one: the time of the imported call that last changed it, or -1 if it was live."""
    calls: dict[str, int] = {}
    """The tool calls that have been applied, with their seq."""
    revision: int = -1
    writer: str | None = None
    others_revision: int = -1
    """The last change that the session `writer` did not make."""


memory = Reducer("memory", version=1, state=MemoryState, streams=("workspace", "user"))


def entry_id(key: str | None, text: str) -> str:
    """Keys match without regard to case or spaces around dots. An entry without a key is known by its text."""
    if key:
        return fold_case(re.sub(r" ?\. ?", ".", one_line(key)))
    return f"#{short_hash(one_line(text))}"


def _claim(state: MemoryState, ids: list[str], seq: int, time: int, origin: Origin | None) -> list[str]:
    """The ids that an event may change. An imported call yields to a file, to live events and to later calls."""
    if origin and state.calls.setdefault(origin.key, seq) != seq:
        return []
    if origin and origin.imported:
        ids = [id for id in ids if not state.adopted and _LIVE != state.changed.get(id, 0) <= time]
    state.changed |= dict.fromkeys(ids, time if origin and origin.imported else _LIVE)
    if ids:
        writer = origin.session if origin else None
        if writer != state.writer:
            state.writer, state.others_revision = writer, state.revision
        state.revision = seq
    return ids


@memory.on(MemorySet)
def set_entry(state: MemoryState, event: MemorySet) -> None:
    if _claim(state, [event.id], event.seq, event.time, event.origin):
        key = old.key if (old := state.entries.get(event.id)) else event.key
        state.entries[event.id] = Entry(key=key, text=event.text, src=event.src, time=event.time, origin=event.origin)
        if old and state.layout:
            state.layout = [piece for piece in state.layout if piece.id != event.id or piece.text is None]


@memory.on(MemoryForgotten)
def forget(state: MemoryState, event: MemoryForgotten) -> None:
    gone = set(_claim(state, event.ids, event.seq, event.time, event.origin))
    for id in gone:
        state.entries.pop(id, None)
    if state.layout:
        state.layout = [piece for piece in state.layout if piece.id not in gone]


@memory.on(MemoryEdited)
def take_edit(state: MemoryState, event: MemoryEdited) -> None:
    removed = event.removed
    if event.adopted:  # The file is complete: what old calls wrote and it lacks, someone has deleted.
        state.adopted = True
        removed = [id for id, entry in state.entries.items() if entry.origin and entry.origin.imported]
    _claim(state, [*removed, *event.entries], event.seq, event.time, None)
    for id in removed:
        state.entries.pop(id, None)
    state.entries |= event.entries
    state.layout = state.layout if event.layout is None else event.layout
