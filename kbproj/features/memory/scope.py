"""The memory of one scope, and what can be done to it wherever it is kept."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.languages import Language, Message
from kbproj.base.masking import mask
from kbproj.base.paths import fold_case
from kbproj.base.text import one_line, passes
from kbproj.events.own import Entry, MemoryForgotten, MemoryPinned, MemorySet, Origin, OwnEvent
from kbproj.features.memory.file import ScopeName
from kbproj.projections.memory import MemoryState, entry_id, holds, phrase_of

MAX_TEXT = 20_000


@dataclass
class ShownEntry:
    """An entry as people and models are shown it."""

    scope: ScopeName
    id: str
    key: str | None
    text: str
    src: str
    time: str
    session: str | None
    turn: int | None
    pinned: bool = False
    disputed: bool = False
    """Colleagues gave this key different values, and nobody has chosen yet."""


def _clean(key: str | None) -> str | None:
    return one_line(re.sub("`|<!--|-->", "", mask(key or ""))) or None


def id_of(key: str | None, text: str = "") -> str:
    """The id of the entry with this key, or else with this text."""
    return entry_id(_clean(key), mask(text))


def has_words(entry: Entry, words: str) -> bool:
    """Whether each word of a filter stands in an entry's key or text."""
    return passes(fold_case(f"{entry.key or ''} {entry.text}"), words)


class Memory(ABC):
    """Changes are made inside `editing`."""

    def __init__(self, app: App, scope: ScopeName, path: Path, outcome: Outcome | None) -> None:
        self.app = app
        self.scope = scope
        self.path = path
        self.outcome = Outcome() if outcome is None else outcome
        self.disputed: Collection[str] = ()
        """The ids that `current` last gave twice."""

    @property
    @abstractmethod
    def state(self) -> MemoryState:
        """The entries as they stand."""

    @abstractmethod
    def log(self, event: OwnEvent, *, durable: bool = True) -> None:
        """Make a change."""

    @abstractmethod
    def editing(self) -> AbstractContextManager[None]:
        """Lock, take in any hand edit, let the caller make changes, and write the file."""

    @abstractmethod
    def current(self) -> list[tuple[str, Entry]]:
        """Each id with its entry, after taking in any hand edit. An id comes twice if its value is disputed."""

    @abstractmethod
    def revision(self) -> object:
        """Something that changes whenever the entries do. It never waits long."""

    def show(self, id: str, entry: Entry) -> ShownEntry:
        """An entry with its credentials masked."""
        return ShownEntry(
            scope=self.scope,
            id=id,
            key=entry.key and mask(entry.key),
            text=mask(entry.text, key=entry.key),
            src=entry.src,
            time=clock.minute(entry.time, self.app.zone),
            session=entry.origin.session if entry.origin else None,
            turn=entry.origin.turn if entry.origin else None,
            pinned=entry.pinned,
            disputed=id in self.disputed,
        )

    def entries(self, key: str | None = None) -> list[ShownEntry]:
        """Every entry, or the one with a key."""
        wanted = id_of(key) if key else None
        return [self.show(id, entry) for id, entry in self.current() if wanted in (None, id)]

    def find(self, key: str) -> str | None:
        """The id of the entry that has this key, or this id."""
        return next((id for id in (key, id_of(key)) if id in self.state.entries), None)

    def matching(self, query: str) -> list[str]:
        """The ids of the entries that hold a query as whole words, in their key or their text."""
        phrase = phrase_of(query)
        return [id for id, entry in self.state.entries.items() if holds(entry, phrase)]

    def set(
        self,
        key: str | None,
        text: str,
        origin: Origin | None = None,
        time: int | None = None,
        *,
        pinned: bool | None = None,
        spoken: Language | None = None,
    ) -> ShownEntry | None:
        """Add an entry, and give the one that it replaced. Without an origin, a person wrote it."""
        if not text.strip() or len(text) > MAX_TEXT:
            raise KbError(Message("a memory entry needs a text of 1 to {most} characters", most=MAX_TEXT))
        id = id_of(key, text)
        old = self.state.entries.get(id)
        if origin is None or origin.key not in self.state.calls:
            event = MemorySet(
                id=id,
                key=_clean(key),
                text=text.strip(),
                src="model" if origin else "human",
                origin=origin,
                pinned=pinned,
                language=self.app.language_for(spoken, text),
                time=clock.now() if time is None else time,
            )
            self.log(event, durable=not (origin and origin.imported))
        return self.show(id, old) if old else None

    def forget(self, ids: list[str], origin: Origin | None = None, time: int | None = None) -> list[ShownEntry]:
        """Forget entries, and give what went."""
        gone = [self.show(id, self.state.entries[id]) for id in ids]
        if gone:
            self.log(MemoryForgotten(ids=ids, origin=origin, time=clock.now() if time is None else time))
        return gone

    def forget_value(self, id: str, entry: Entry) -> None:
        """Forget one of the entries that `current` gave. If its key is disputed, the other values stay."""
        self.forget([id])

    def require(self, key: str) -> str:
        """`find`, for a key that the user named."""
        if id := self.find(key):
            return id
        raise KbError(Message("{scope} memory has no entry {key}; see `kbproj memory list`", scope=self.scope, key=key))

    def pin(self, key: str, pinned: bool) -> ShownEntry:
        """Have an entry always sent to the model, or no longer."""
        id = self.require(key)
        self.log(MemoryPinned(id=id, pinned=pinned, time=clock.now()))
        return self.show(id, self.state.entries[id])
