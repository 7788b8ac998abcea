"""Long-term memory: the entries of one scope, with their origin and time."""

import re

from kbproj.base.languages import Language
from kbproj.base.model import Model
from kbproj.base.paths import fold_case, short_hash
from kbproj.base.text import one_line
from kbproj.events.own import (
    Entry,
    MemoryEdited,
    MemoryForgotten,
    MemoryPinned,
    MemoryRestored,
    MemorySet,
    Origin,
    Phrase,
    Piece,
)
from kbproj.fold.reducer import Reducer
from kbproj.projections.changes import LastChange, change_by, may_overwrite

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
"""Chinese has no spaces, so each character counts as a word."""


class ForgottenPhrase(Model):
    phrase: Phrase
    time: int


class MemoryState(Model):
    entries: dict[str, Entry] = {}
    layout: list[Piece] | None = None
    """The file's order and other text, once a person has had a hand in it."""
    language: Language | None = None
    adopted: bool = False
    """The entries came from a file. That is complete, so imported calls change nothing."""
    changed: dict[str, LastChange] = {}
    """For each id, also a forgotten one."""
    phrases: list[ForgottenPhrase] = []
    calls: dict[str, int] = {}
    """The tool calls that have been applied, with their seq."""
    revision: int = -1
    """The seq of the last event that changed anything."""


memory = Reducer("memory", version=2, state=MemoryState, streams=("workspace", "user"))


def entry_id(key: str | None, text: str) -> str:
    """Keys match without regard to case or spaces around dots. An entry without a key is known by its text."""
    if key:
        return fold_case(re.sub(r" ?\. ?", ".", one_line(key)))
    return f"#{short_hash(one_line(text))}"


def phrase_of(text: str) -> Phrase:
    """A query for `holds`."""
    words = _WORD.findall(fold_case(text))
    return Phrase(hash=short_hash(" ".join(words), 16), words=len(words))


def holds(entry: Entry, phrase: Phrase) -> bool:
    """Whether an entry's key or text has the phrase as whole words."""
    for text in (entry.key or "", entry.text):
        words = _WORD.findall(fold_case(text))
        for start in range(len(words) - phrase.words + 1):
            if phrase.words and short_hash(" ".join(words[start : start + phrase.words]), 16) == phrase.hash:
                return True
    return False


def _is_repeat(state: MemoryState, origin: Origin | None, seq: int) -> bool:
    return origin is not None and state.calls.setdefault(origin.key, seq) != seq


def _may_change(state: MemoryState, id: str, change: LastChange) -> bool:
    return not (change.imported and state.adopted) and may_overwrite(state.changed.get(id), change)


def _put(state: MemoryState, id: str, entry: Entry) -> None:
    if id in state.entries and state.layout:  # Its overridden duplicates go.
        state.layout = [piece for piece in state.layout if piece.id != id or piece.text is None]
    state.entries[id] = entry


def _remove(state: MemoryState, id: str) -> None:
    state.entries.pop(id, None)
    if state.layout:
        state.layout = [piece for piece in state.layout if piece.id != id]


@memory.on(MemorySet)
def set_entry(state: MemoryState, event: MemorySet) -> None:
    change = change_by(event.origin, event.time)
    if _is_repeat(state, event.origin, event.seq) or not _may_change(state, event.id, change):
        return
    state.changed[event.id], state.revision = change, event.seq
    state.language = state.language or event.language
    entry = Entry(key=event.key, text=event.text, src=event.src, time=event.time, origin=event.origin)
    if old := state.entries.get(event.id):
        entry.key, entry.pinned = old.key, old.pinned
    if event.pinned is not None:
        entry.pinned = event.pinned
    if change.imported and any(later.time >= event.time and holds(entry, later.phrase) for later in state.phrases):
        _remove(state, event.id)
        return
    _put(state, event.id, entry)


@memory.on(MemoryRestored)
def restore(state: MemoryState, event: MemoryRestored) -> None:
    state.changed[event.id], state.revision = LastChange(time=event.time), event.seq
    _put(state, event.id, event.entry)


@memory.on(MemoryPinned)
def pin(state: MemoryState, event: MemoryPinned) -> None:
    if entry := state.entries.get(event.id):
        state.entries[event.id] = entry.model_copy(update={"pinned": event.pinned})
        state.revision = event.seq


@memory.on(MemoryForgotten)
def forget(state: MemoryState, event: MemoryForgotten) -> None:
    if _is_repeat(state, event.origin, event.seq):
        return
    change = change_by(event.origin, event.time)
    for id in event.ids:
        if _may_change(state, id, change):
            _remove(state, id)
            state.revision = event.seq
            if event.phrase is None:  # A phrase says nothing of the other values that the entry has had.
                state.changed[id] = change
    if event.phrase:
        state.phrases.append(ForgottenPhrase(phrase=event.phrase, time=event.time))


@memory.on(MemoryEdited)
def take_edit(state: MemoryState, event: MemoryEdited) -> None:
    removed = event.removed
    if event.adopted:  # The file is complete: what old calls wrote and it lacks, someone has deleted.
        state.adopted = True
        removed = [id for id, entry in state.entries.items() if entry.origin and entry.origin.imported]
    for id in removed:
        state.entries.pop(id, None)
    for id in [*removed, *event.entries]:
        state.changed[id], state.revision = LastChange(time=event.time), event.seq
    state.entries.update(event.entries)
    if event.layout is not None:
        state.layout = event.layout
