"""The memory that a team shares through git. The checked-out file is the truth, and nothing of it is logged."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.project import Project
from kbproj.app.upkeep import is_sound, leaving_alone
from kbproj.base import clock, files
from kbproj.base.errors import KbError, explain
from kbproj.base.text import one_line
from kbproj.events.own import Entry, OwnEvent, Piece
from kbproj.features.memory.file import empty_file, entry_blocks, read_entry, read_memory, write_memory
from kbproj.features.memory.scope import Memory
from kbproj.markdown import disk, inline
from kbproj.projections.memory import MemoryState, memory

_ATTRIBUTES = (
    "# Git keeps both sides' entries. kbproj shows two values of one key as disputed.\nproject.md merge=union\n"
)
_HAS_LINES = re.compile(r"<br>|```|\n\s*(?:\n|[-*+] |\d+[.)] )")
"""Any other line break is a formatter's."""


class TeamMemory(Memory):
    """`.dsh-memory/project.md` in the working copy."""

    def __init__(self, app: App, project: Project, outcome: Outcome | None = None) -> None:
        super().__init__(app, "team", Path(project.checkout, ".dsh-memory", "project.md"), outcome)
        self._project = project
        self._state = MemoryState()
        self._changed = False

    @property
    def state(self) -> MemoryState:
        return self._state

    def log(self, event: OwnEvent, *, durable: bool = True) -> None:
        memory.fold(event, state=self._state)
        self._changed = True

    def revision(self) -> object:
        signature = files.signature(self.path)
        return signature and (files.settled(signature) or clock.now())

    def _read(self) -> disk.Saved | None:
        self._state, self._changed = MemoryState(), False
        if not Path(self._project.checkout).is_absolute():
            return None
        if self.path.is_symlink() or self.path.parent.is_symlink():  # A repository could point it at any file.
            raise KbError("it is a link")
        saved = disk.read(self.path)
        if saved and saved.text.strip():
            modified = int(self.path.stat().st_mtime * 1000)
            file = read_memory(saved.text, modified, self.app.zone)
            self._state = MemoryState(entries=file.entries, layout=file.layout)
            for entry in file.entries.values():
                is_wrapped = entry.line and not _HAS_LINES.search(entry.line.rstrip())
                entry.text = inline.unprotected(one_line(entry.text) if is_wrapped else entry.text)
        return saved

    def current(self) -> list[tuple[str, Entry]]:
        with leaving_alone(self.app, self.path, self.outcome):
            self._read()
            is_sound(self.app, self.path)
        found: dict[tuple[str, str], Entry] = {}
        for piece in self._state.layout or ():
            if piece.id is None:
                continue
            entry: Entry | None = self._state.entries[piece.id]
            if entry and piece.text:  # Another value of the same key.
                entry = read_entry(next(entry_blocks(piece.text)), entry.time, self.app.zone)
            if entry:
                found[piece.id, entry.text] = entry
        self.disputed = {id for id, values in Counter(id for id, _ in found).items() if values > 1}
        return [(id, entry) for (id, _), entry in found.items()]

    def forget_value(self, id: str, entry: Entry) -> None:
        last, layout = self._state.entries.pop(id), []
        for piece in self._state.layout or ():
            line = piece.text or last.line
            if piece.id != id:
                layout.append(piece)
            elif line != entry.line:
                layout.append(Piece(text=line))
        self._state.layout, self._changed = layout, True

    def put_back(self, line: str) -> None:
        """Add an entry just as the file had it, unless it is there."""
        if all(entry.line != line for _, entry in self.current()):
            layout = self._state.layout = self._state.layout or []
            after = max((at + 1 for at, piece in enumerate(layout) if piece.id), default=len(layout))
            layout.insert(after, Piece(text=line))
            self._changed = True

    @contextmanager
    def editing(self) -> Iterator[None]:
        if not Path(self._project.checkout).is_absolute() or not Path(self._project.checkout).is_dir():
            raise KbError("team memory needs the project's folder, which is not on this machine")
        with self.app.store.workspace(self._project.id).locked():
            try:
                saved = self._read()
            except KbError as error:
                raise KbError(f"nothing was changed, because {self.path} cannot be read: {explain(error)}") from None
            yield
            if self._changed:
                self._write(saved)

    def _write(self, saved: disk.Saved | None) -> None:
        self.path.parent.mkdir(exist_ok=True)
        attributes = self.path.with_name(".gitattributes")
        if not attributes.exists():
            files.write(attributes, _ATTRIBUTES.encode())
        empty = empty_file("team", "", self._state.language or "en")
        state = self._state.model_copy(deep=True)
        for entry in state.entries.values():
            entry.text = inline.protected(entry.text)
        disk.write(self.path, write_memory(state, empty, self.app.zone, spaced=True), saved)
        self.outcome.written.append(str(self.path))
