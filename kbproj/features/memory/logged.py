"""The memory of a user or a project: events in the log, and a synced file that people edit."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Compared, Outcome
from kbproj.app.project import Project, Projects
from kbproj.app.upkeep import is_sound, leaving_alone
from kbproj.base import clock, files, paths
from kbproj.base.errors import KbError
from kbproj.events.own import Entry, MemoryEdited, MemorySet, OwnEvent
from kbproj.features.memory.file import empty_file, memory_items, only_pin_changed, read_memory, write_memory
from kbproj.features.memory.scope import Memory
from kbproj.fold.engine import events_of
from kbproj.log.stream import LOCK_SECONDS, Busy
from kbproj.markdown import disk
from kbproj.markdown.items import Item
from kbproj.markdown.synced import Edit, SyncedFile
from kbproj.markdown.versions import Versions, version_id
from kbproj.projections.memory import MemoryState, memory

_EARLIER_STATES = 30
_STEP_PATIENCE = 0.2


class _FilesSeen(dict[Path, tuple[files.Signature | None, list[str]]]):
    """How each memory file was when this process last read it, and what was wrong with it."""

    def __init__(self, app: App) -> None:
        super().__init__()


class LoggedMemory(Memory):
    """`project` is None for the user's memory."""

    def __init__(self, app: App, project: Project | None, outcome: Outcome | None = None) -> None:
        folder = app.home / "memory"
        if project is None:
            super().__init__(app, "user", folder / "user.longterm.md", outcome)
            self.stream = app.store.user
        else:
            path = folder / "projects" / f"{paths.workspace_key(project.id)}.longterm.md"
            super().__init__(app, "project", path, outcome)
            self.stream = app.store.workspace(project.id)
        self.project = project
        self.file = SyncedFile(self, Versions(self.stream.folder, "memory"), private=True)

    @property
    def state(self) -> MemoryState:
        return self.app.projector.state(self.stream, memory)

    def log(self, event: OwnEvent, *, durable: bool = True) -> None:
        self.app.store.append(self.stream, [event], durable=durable)

    def current(self) -> list[tuple[str, Entry]]:
        self.refresh()
        with self.app.projector.holding(self.stream, memory) as state:
            return list(state.entries.items())

    def revision(self) -> object:
        self.refresh(_STEP_PATIENCE)
        view = self.app.projector.view(self.stream, memory)
        return view.position.generation, view.state.revision, len(view.state.entries)

    # What a `SyncedFile` asks of its subject.

    def render(self) -> str:
        """The file as the log has it."""
        return self._render(self.state)

    def _render(self, state: MemoryState) -> str:
        name = paths.join(self.project.root or self.project.id, ".").rpartition("/")[2] if self.project else ""
        empty = empty_file(self.scope, name, state.language or self.app.language_for(None))
        return write_memory(state, empty, self.app.zone)

    def items(self, text: str) -> list[Item]:
        """A version of the file as items."""
        return memory_items(text)

    def untangled(self, text: str) -> str:
        """Entries mean the same in any order."""
        return text

    def adopt(self, text: str) -> None:
        """Log all of a file that is seen for the first time."""
        file = read_memory(text, clock.now(), self.app.zone)
        self.log(MemoryEdited(adopted=True, entries=file.entries, layout=file.layout, time=clock.now()))
        self.outcome.notes.append(f"adopted {self.path}")

    def record(self, edit: Edit) -> None:
        """Log the entries that an edit has changed, as a person's and of this minute."""
        now = clock.now()
        before, after = (read_memory(text, now, self.app.zone) for text in (edit.before_text, edit.after_text))
        event = MemoryEdited(time=now, removed=[id for id in before.entries if id not in after.entries])
        # Store format 1 kept what is indented under an entry as text of the file, and not of the entry.
        split = {id for id, entry in before.entries.items() if self._lacks_lines(id, entry)}
        if split:
            event.removed += [id for id in self.state.entries if id not in before.entries and id not in after.entries]
        for id, entry in after.entries.items():
            old = before.entries.get(id)
            if id in split:
                event.entries[id] = entry
                continue
            if old and old.line == entry.line:
                continue
            if old and old.text == entry.text and id in self.state.entries:  # Only its spelling or its pin changed.
                spelling = entry.model_dump(include={"key", "line", "pinned"})
                entry = self.state.entries[id].model_copy(update=spelling)
            elif id in self.state.entries and only_pin_changed(entry, edit.base):  # in a copy with an older value
                entry = self.state.entries[id].model_copy(update={"pinned": entry.pinned})
            elif edit.is_local:
                entry = entry.model_copy(update={"src": "human", "time": now})
            event.entries[id] = entry
        if split or before.layout != after.layout:
            event.layout = after.layout
        self.log(event)
        self.outcome.notes.append(f"recorded an edit of {self.path}")

    def _lacks_lines(self, id: str, rendered: Entry) -> bool:
        if not rendered.line or rendered.line.count("\n") == 1:
            return False
        logged = self.state.entries.get(id)
        return logged is None or (logged.line or "").count("\n") < rendered.line.count("\n")

    def earlier_renders(self) -> Iterable[str]:
        """The latest few states, in the frame that format 1 gave a file."""
        events: list[OwnEvent] = events_of(self.stream, memory.rules)
        state = memory.fold(*events[:-_EARLIER_STATES])
        texts = []
        for event in events[-_EARLIER_STATES:]:
            memory.fold(event, state=state)
            text = self._render(state)
            texts.append(text.replace("<!-- /user-notes -->\n", "") if state.layout is None else text)
        return texts

    # The file.

    def _take(self) -> disk.Saved | None:
        """Log any hand edit. A missing or empty file forgets nothing."""
        saved = disk.read(self.path)
        if saved and saved.text.strip():
            self.file.take(self.path, saved)
        is_sound(self.app, self.path)
        return saved

    def _is_as_last_seen(self) -> bool:
        """Then there is nothing to log, and no lock is needed. A fault that was recorded of it is over."""
        with suppress(KbError, OSError):
            saved, seen = disk.read(self.path), self.file.versions.on_disk()
            if saved and seen and seen.id == version_id(saved.text):
                is_sound(self.app, self.path)
                return True
        return False

    def refresh(self, patience: float = LOCK_SECONDS) -> None:
        """Record a hand edit, if the file looks changed and the lock can be had. It never writes the file."""
        signature, seen = files.signature(self.path), self.app.service(_FilesSeen)
        last, problems = seen.get(self.path, (None, []))
        if signature != last and not problems and self._is_as_last_seen():
            seen[self.path] = files.settled(signature), []
        elif signature != last or (problems and last is None):
            found, settled = Outcome(), files.settled(signature)
            with suppress(Busy), self.stream.locked(patience):
                with leaving_alone(self.app, self.path, found):
                    try:
                        self._take()
                    except OSError:  # It may pass, unlike a fault in the file's content.
                        settled = None
                        raise
                seen[self.path] = settled, found.problems
            problems = found.problems
        self.outcome.problems += [problem for problem in problems if problem not in self.outcome.problems]

    @contextmanager
    def editing(self) -> Iterator[None]:
        if self.project:
            self.app.service(Projects).settle(self.project)
        with self.stream.locked():
            is_readable, saved = False, None
            with leaving_alone(self.app, self.path, self.outcome):
                saved, is_readable = self._take(), True
            yield
            if is_readable and (self.state.entries or self.state.layout or saved):
                with leaving_alone(self.app, self.path, self.outcome):
                    self.stream.sync()
                    files.make_private(self.path.parent)
                    if self.file.write(self.path, saved):
                        self.outcome.written.append(str(self.path))

    def copy_in(self, id: str, entry: Entry) -> None:
        """Set an entry that comes from another memory, with its author and its time."""
        fields = entry.model_dump(include={"key", "text", "src", "time", "pinned"})
        self.log(MemorySet(id=id, language=self.app.language_for(None, entry.text), **fields))

    def write_file(self) -> None:
        """Bring the file up to date."""
        with self.editing():
            pass

    def was_rendered(self) -> bool:
        """Whether kbproj has ever written or read the file."""
        return bool(self.file.versions.exist() or self.file.versions.whole_renders())

    def compare(self, result: Compared) -> None:
        """Say whether the file is what the log gives."""
        if not self.was_rendered():
            return
        with leaving_alone(self.app, self.path, result), self.stream.locked():
            saved = disk.read(self.path)
            if self.file.is_behind(saved):
                # A missing or empty memory file is no edit: the next render writes it anew.
                result.differs(self.path, edited=bool(saved and saved.text.strip() and self.file.is_edited(saved)))
