"""Long-term memory of one scope: its events, and the file that people edit."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from kbproj.app.calls import MAX_TEXT, MemoryCall, ScopeName
from kbproj.app.core import App, Compared, Outcome
from kbproj.base import clock, files, paths
from kbproj.base.errors import KbError
from kbproj.base.masking import mask, mask_entry, one_line
from kbproj.documents import disk
from kbproj.documents.baseline import Baseline
from kbproj.documents.memory_file import memory_edit, read_memory, write_memory
from kbproj.events.own import Entry, MemoryEdited, MemoryForgotten, MemorySet, Origin, OwnEvent
from kbproj.fold.engine import events_of
from kbproj.log.stream import LOCK_SECONDS, Busy
from kbproj.projections.memory import MemoryState, entry_id, memory


def _clean(key: str | None) -> str | None:
    return one_line(re.sub("`|<!--|-->", "", mask(key or ""))) or None


class Memory:
    """`workspace` is None for the user's memory."""

    def __init__(self, app: App, workspace: str | None, outcome: Outcome | None = None) -> None:
        self.app = app
        self.outcome = Outcome() if outcome is None else outcome
        self.scope: ScopeName = "user" if workspace is None else "project"
        self.stream = app.store.user if workspace is None else app.store.workspace(workspace)
        self.project = None if workspace is None else paths.join(workspace, ".").rpartition("/")[2]
        name = "user" if workspace is None else f"projects/{paths.workspace_key(workspace)}"
        self.path = app.home / "memory" / f"{name}.longterm.md"

    @property
    def state(self) -> MemoryState:
        return self.app.projector.state(self.stream, memory)

    @property
    def baseline(self) -> Baseline:
        return Baseline(self.stream.folder, "memory")

    def document(self) -> str:
        return write_memory(self.state, self.project, self.app.zone)

    @staticmethod
    def id_of(key: str | None, text: str = "") -> str:
        return entry_id(_clean(key), mask(text))

    # The log alone. The caller holds the stream's lock.

    def set(self, key: str | None, text: str, origin: Origin | None, time: int) -> Entry | None:
        """Gives the entry that was replaced."""
        if not text.strip() or len(text) > MAX_TEXT:
            raise KbError(f"a memory entry needs a text of 1 to {MAX_TEXT} characters")
        key, id, state = _clean(key), self.id_of(key, text), self.state
        old = state.entries.get(id)
        if not (origin and origin.key in state.calls):
            event = MemorySet(
                id=id, key=key, text=text.strip(), src="model" if origin else "human", origin=origin, time=time
            )
            self.app.store.append(self.stream, [event], durable=not (origin and origin.imported))
        return old

    def forget(self, key: str | None, query: str | None, origin: Origin | None, time: int) -> list[Entry]:
        """Forget the entry with this key, or else every entry that holds the query. Gives what went."""
        if not (key or query or "").strip():
            raise KbError("forgetting needs a key, or some text to look for")
        state = self.state
        if origin and origin.key in state.calls:
            return []
        names = [name for word in (key, query) if word for name in (word, self.id_of(word))]
        ids = [id for id in names if id in state.entries][:1]
        if not ids and query:
            part = paths.fold_case(query)
            ids = [
                id for id, entry in state.entries.items() if part in paths.fold_case(f"{entry.key or ''}\n{entry.text}")
            ]
        gone = [state.entries[id] for id in ids]
        imported = bool(origin and origin.imported)
        if ids or imported:  # An imported call is logged even so: the write that it undid may be imported later.
            ids = ids or ([self.id_of(key)] if key else [])
            self.app.store.append(
                self.stream, [MemoryForgotten(ids=ids, origin=origin, time=time)], durable=not imported
            )
        return gone

    def apply(self, call: MemoryCall, origin: Origin, time: int) -> list[Entry]:
        """A tool's write or forget. Gives the entries that it replaced or removed."""
        if call.action == "forget":
            return self.forget(call.key, call.query or (None if call.key else call.text), origin, time)
        return [old] if (old := self.set(call.key, call.text or "", origin, time)) else []

    # With the file.

    @contextmanager
    def _touching(self) -> Iterator[None]:
        try:
            yield
        except (KbError, OSError) as error:
            self.app.left_alone(self.path, error, self.outcome)

    def _take(self) -> disk.Saved | None:
        """Log any hand edit. A missing or empty file forgets nothing."""
        saved = disk.read(self.path)
        if saved and saved.text.strip():
            versions, now, zone = self.baseline.candidates(), clock.now(), self.app.zone
            if all(version.text != saved.text for version in versions):
                bases = [read_memory(version.text, now, zone) for version in versions]
                if edit := memory_edit(read_memory(saved.text, now, zone), bases, self.state, now):
                    self.app.store.append(self.stream, [edit])
                    self.outcome.notes.append(f"{'adopted' if edit.adopted else 'recorded an edit of'} {self.path}")
            self.baseline.accept(self.path.name, saved.text)
        self.app.file_is_sound(self.path)
        return saved

    def refresh(self, patience: float = LOCK_SECONDS) -> None:
        """Record a hand edit, if the file looks changed and the lock can be had. It never writes the file."""
        seen = files.signature(self.path)
        if seen is None or self.app.absorbed.get(self.path) == seen:
            return
        with suppress(Busy), self.stream.locked(patience), self._touching():
            self.app.absorbed[self.path] = files.settled(seen)
            try:
                self._take()
            except OSError:  # It may pass, unlike a fault in the file's content.
                self.app.absorbed[self.path] = None
                raise

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Lock, record any hand edit, let the caller log changes, and write the file."""
        with self.stream.locked():
            readable, saved = False, None
            with self._touching():
                saved, readable = self._take(), True
            yield
            if readable and (self.state.entries or self.state.layout or saved):
                with self._touching():
                    self.stream.sync()
                    files.make_private(self.path.parent)
                    if self.baseline.write(self.path, self.document(), saved, private=True):
                        self.outcome.written.append(str(self.path))

    def render(self) -> None:
        with self.editing():
            pass

    def compare(self, result: Compared) -> None:
        with self._touching():
            if self.baseline.candidates() and not disk.says_the_same(saved := disk.read(self.path), self.document()):
                # A missing or empty memory file is no edit: the next render writes it anew.
                result.differs(self.path, edited=bool(saved and saved.text.strip() and self.baseline.is_edited(saved)))

    def describe(self, id: str, entry: Entry) -> dict[str, Any]:
        origin = entry.origin
        return {
            "scope": self.scope,
            "id": id,
            "key": entry.key and mask(entry.key),
            "text": mask_entry(entry.key, entry.text),
            "src": entry.src,
            "time": clock.minute(entry.time, self.app.zone),
            "session": origin and origin.session,
            "turn": origin and origin.turn,
        }

    def entries(self, key: str | None = None) -> list[dict[str, Any]]:
        self.refresh()
        wanted = key and self.id_of(key)
        with self.app.projector.holding(self.stream, memory) as state:
            return [self.describe(id, entry) for id, entry in state.entries.items() if not key or id == wanted]

    def forgotten(self) -> list[dict[str, Any]]:
        """The last state of each entry that is gone, latest first."""
        state = self.state
        if len(state.changed) == len(state.entries):
            return []
        if (known := self.app.forgotten.get(self.path)) is None or known[0] != state.revision:
            revision = state.revision
            gone = {change["id"]: change for change in self.history() if change["action"] == "forgotten"}
            changes = [change for id, change in gone.items() if id not in state.entries]
            known = self.app.forgotten[self.path] = revision, sorted(changes, key=lambda change: -change["seq"])
        return known[1]

    def _changes(self) -> Iterator[tuple[int, str, str, Entry, bool]]:
        """Seq, id, action and entry of each change, and whether it took effect."""
        state = MemoryState()
        events: list[OwnEvent] = events_of(self.stream, memory.rules)
        for event in events:
            before = dict(state.entries) if isinstance(event, MemoryEdited) else {}
            before |= {id: state.entries[id] for id in getattr(event, "ids", ()) if id in state.entries}
            memory.fold(event, state=state)
            if isinstance(event, MemorySet):
                entry = Entry(key=event.key, text=event.text, src=event.src, time=event.time, origin=event.origin)
                yield event.seq, event.id, "set", entry, state.revision == event.seq
            origin = getattr(event, "origin", None)
            for id in [id for id in before if id not in state.entries]:
                update = {"time": event.time, "origin": origin, "src": "model" if origin else "human"}
                yield event.seq, id, "forgotten", before[id].model_copy(update=update), True
            if isinstance(event, MemoryEdited):
                for id, entry in event.entries.items():
                    if id not in before or before[id].text != entry.text:
                        yield event.seq, id, "adopted" if event.adopted else "edited", entry, True

    def history(self, key: str | None = None) -> list[dict[str, Any]]:
        """Who set each value and when, oldest first."""
        self.refresh()
        wanted = (key, self.id_of(key))
        return [
            {"seq": seq, "action": action, "applied": applied} | self.describe(id, entry)
            for seq, id, action, entry, applied in self._changes()
            if key is None or id in wanted
        ]

    def restore(self, key: str, seq: int | None = None) -> Entry:
        """Bring back the value that `seq` set, or else the latest one that is not the present one."""
        with self.editing():
            entries, wanted = self.state.entries, (key, self.id_of(key))
            for at, id, _, entry, applied in reversed(list(self._changes())):
                differs = applied and (id not in entries or entries[id].text != entry.text)
                if id in wanted and (differs if seq is None else at == seq):
                    self.set(entry.key, entry.text, None, clock.now())
                    return entry
        raise KbError(f"{self.scope} memory has no earlier value of {key!r}; see `kbproj memory history`")


def scopes(app: App, workspace: str, scope: str | None = None, outcome: Outcome | None = None) -> list[Memory]:
    """The named scope, or both."""
    both = [Memory(app, None, outcome), Memory(app, workspace, outcome)]
    return [found for found in both if scope in (None, found.scope)]
