"""Brings what people did in a project's task folder into the log: edits, renames, moves, deletions and new files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.upkeep import is_sound, leaving_alone
from kbproj.base import clock, files, paths
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.events.own import TaskDeleted, TaskMoved, TaskNamed, TaskRestored
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.document.format import turn_of
from kbproj.features.tasks.document.reader import TaskFile, read_task, title_of
from kbproj.features.tasks.index_file import INDEX_FILE
from kbproj.features.tasks.synced import TaskDocument, versions_name
from kbproj.markdown import blocks, disk, versions
from kbproj.markdown.marks import take_marks
from kbproj.projections.tasks import TasksState

_MOST_FOLDERS_SEARCHED = 2000
_NEVER_SEARCHED = ("node_modules", "venv", "__pycache__", "target", "build", "dist")


class _Expected(NamedTuple):
    """What the log says of the folder."""

    owned: frozenset[str]
    absorbed: list[str]
    gone: list[str]
    moved_out: list[str]


def _expected(state: TasksState) -> _Expected:
    tasks = state.tasks.items()
    return _Expected(
        owned=frozenset(task.file for _, task in tasks if task.presence != "absorbed"),
        absorbed=[id for id, task in tasks if task.presence == "absorbed"],
        gone=[id for id, task in tasks if task.presence in ("deleted", "lost")],
        moved_out=[task.file for _, task in tasks if "/" in task.file],
    )


class _Listing(NamedTuple):
    """The folder's names beside the log's. It holds until the folder or the log changes."""

    signature: files.Signature | None
    expected: _Expected
    names: frozenset[str]
    missing: list[str]
    """The tasks whose files are not in it."""
    strangers: frozenset[str]


class _FilesSeen:
    """How files were when this process last looked at them."""

    def __init__(self, app: App) -> None:
        self.accounted_for: dict[str, files.Signature | None] = {}
        self.foreign: dict[Path, files.Signature | None] = {}
        self.listings: dict[Path, _Listing] = {}


class Survey:
    """One look at the folder, under the project's lock. It writes to the store only."""

    def __init__(self, book: TaskBook, outcome: Outcome) -> None:
        self.book = book
        self.outcome = outcome
        self.names: set[str] = set()
        """What is in the folder, and the documents that were moved out of it."""
        self.foreign: list[str] = []
        self.saved: dict[str, disk.Saved] = {}
        """The files that this look has read and accounted for."""
        self.unusable: set[str] = set()
        self.renaming: dict[str, str] = {}
        """Tasks that were renamed in the log, with the name that their file still has."""
        self._seen = book.app.service(_FilesSeen)
        self._without_file: set[str] = set()

    def file_of(self, id: str) -> str:
        """The name that a task's file has now."""
        return self.renaming.get(id) or self.book.state.tasks[id].file

    def path(self, name: str) -> Path:
        """Where a file of the folder is."""
        return Path(os.path.normpath(self.book.folder / name))

    @contextmanager
    def touching(self, name: str) -> Iterator[None]:
        """Work on a file. If that fails, the file is left alone for the rest of this look."""
        succeeded = False
        with leaving_alone(self.book.app, self.path(name), self.outcome):
            yield
            succeeded = True
        if not succeeded:
            self.unusable.add(name)

    def _listing(self) -> _Listing:
        folder, expected = self.book.folder, self.book.derived(_expected)
        signature, listing = files.settled(files.signature(folder)), self._seen.listings.get(folder)
        if listing is None or signature is None or listing.signature != signature or listing.expected is not expected:
            names = frozenset(os.listdir(folder) if folder.is_dir() else ())
            missing = [id for id, task in self.book.state.tasks.items() if task.file not in names]
            listing = _Listing(signature, expected, names, missing, names - expected.owned)
            self._seen.listings[folder] = listing
        return listing

    def look(self) -> None:
        """Account for files that appeared, moved or went. No file of a known task is opened."""
        tasks, listing = self.book.state.tasks, self._listing()
        self.foreign, self.renaming = [], {}
        self.names = {file for file in listing.expected.moved_out if self.path(file).is_file()}
        self.names |= listing.names
        in_question = [id for id in listing.missing if tasks[id].file not in self.names] + listing.expected.absorbed
        were_on_disk = self._were_on_disk(in_question)
        gone = self._sort_out(were_on_disk)
        strangers = listing.strangers - {tasks[id].file for id in were_on_disk}
        self._without_file = {id for id in in_question if tasks[id].presence != "absorbed" and id not in self.renaming}
        for name in sorted(strangers - set(self.renaming.values())):
            if name.lower().endswith(".md") and not name.startswith(".") and name.lower() != INDEX_FILE:
                with self.touching(name):
                    self._meet(name)
        self.book.other_files = {paths.fold_case(name) for name in (*self.foreign, *self.unusable & strangers)}
        if self.book.project.is_here:  # Otherwise its drive may just be away.
            for id in [id for id in gone if id in self._without_file]:
                self._note_gone(id)
        tasks = self.book.state.tasks
        self.take([id for id in listing.expected.gone if tasks[id].file in self.names])

    def _were_on_disk(self, ids: list[str]) -> set[str]:
        names = {versions_name(self.book, id): id for id in ids}
        return {names[name] for name in versions.were_seen(self.book.stream.folder, names)} if names else set()

    def _sort_out(self, ids: set[str]) -> list[str]:
        """Note the tasks whose file still has its old name, and give those whose file has gone."""
        gone = []
        for id in sorted(ids):
            seen = TaskDocument(self.book, id).file.last_seen()
            task = self.book.state.tasks[id]
            if seen is None or not seen.file or task.presence in ("deleted", "lost"):
                continue
            if self.path(seen.file).is_file() and (seen.file in self.names or "/" in seen.file):
                self.renaming[id] = seen.file
                self.names.add(seen.file)
            elif task.presence == "present":
                gone.append(id)
        return gone

    @cached_property
    def _elsewhere(self) -> list[Path]:
        """The Markdown files in the project's other folders, the nearest first."""
        found: list[Path] = []
        for top in (self.book.folder, Path(self.book.project.root)):
            for number, (folder, below, names) in enumerate(os.walk(top)):
                others = [name for name in below if not name.startswith(".") and name not in _NEVER_SEARCHED]
                # Another checkout, such as a worktree, has copies of its own.
                below[:] = [name for name in others if not Path(folder, name, ".git").exists()]
                if number > _MOST_FOLDERS_SEARCHED:
                    break
                if Path(folder) != self.book.folder:
                    found += [Path(folder, name) for name in names if name.lower().endswith(".md")]
        return list(dict.fromkeys(found))

    def _note_gone(self, id: str) -> None:
        task, document = self.book.state.tasks[id], TaskDocument(self.book, id)
        name = task.file.rpartition("/")[2]
        for path in self._elsewhere:
            if path.name != name and self.book.folder not in path.parents:
                continue
            with suppress(KbError, OSError):
                saved = disk.read(path)
                if saved and document.file.descends_from_last_seen(saved) and title_of(blocks.scan(saved.text)):
                    return self._follow(id, Path(os.path.relpath(path, self.book.folder)).as_posix(), saved)
        self.book.log(TaskDeleted(task=id, with_folder=INDEX_FILE not in self.names, time=clock.now()))
        document.file.versions.drop("seen")
        return is_sound(self.book.app, self.path(task.file))

    def _follow(self, id: str, name: str, saved: disk.Saved) -> None:
        self.book.log(TaskMoved(task=id, file=name, time=clock.now()))
        self.names.add(name)
        self._without_file.discard(id)
        self._take(TaskDocument(self.book, id), name, saved)

    def take_changed(self, ids: Iterable[str] | None = None) -> None:
        """`take` those of some tasks, or of all, whose files look changed."""
        tasks, changed = self.book.state.tasks, []
        for id in tasks if ids is None else ids:
            path = os.path.join(self.book.folder, self.renaming.get(id) or tasks[id].file)
            if self._seen.accounted_for.get(path) != files.signature(path):
                changed.append(id)
        self.take(changed)

    def take(self, ids: Iterable[str]) -> None:
        """Read the files of some tasks, and log their hand edits."""
        tasks = self.book.state.tasks
        for id in list(ids):
            name = self.renaming.get(id) or tasks[id].file
            if name not in self.names or name in self.saved or name in self.unusable:
                continue
            path = os.path.join(self.book.folder, name)
            signature = files.signature(path)
            document = TaskDocument(self.book, id)
            if tasks[id].presence == "absorbed" and document.file.last_seen() is None:
                continue  # The file of that name is another's by now.
            with self.touching(name):
                if saved := disk.read(Path(path)):
                    self._take(document, name, saved)
                    self._seen.accounted_for[path] = files.settled(signature) if name in self.saved else None

    def _meet(self, name: str) -> None:
        """A file that no task has: a task's under a new name, a copy, a new document, or a foreign one."""
        path = self.path(name)
        signature = files.signature(path)
        if self._seen.foreign.get(path) != signature:
            saved = None if path.is_dir() else disk.read(path)
            if saved is None or not saved.text.strip():
                return
            if file := read_task(take_marks(saved.text)[0]):
                self._place(name, saved, file)
                return
            self._seen.foreign[path] = files.settled(signature)
            is_sound(self.book.app, path)
        self.foreign.append(name)

    def _tasks_with_turns_of(self, file: TaskFile) -> list[str]:
        filings = self.book.state.sessions
        turns = [turn for turn in map(turn_of, file.chunks) if turn and turn.session in filings]
        return sorted({filings[session].task_at(turn) for session, turn in turns if filings[session].spans})

    def _place(self, name: str, saved: disk.Saved, file: TaskFile) -> None:
        namesake, related = self.book.find(file.name), self._tasks_with_turns_of(file)
        for id in (namesake, *related):
            if id in self._without_file:
                self._follow(id, name, saved)
                return
        is_copy = namesake is not None or bool(self._were_on_disk(related))
        id, time = self.book.new_id(file.name), clock.parse(file.updated, self.book.app.zone) or clock.now()
        self.book.log(TaskNamed(task=id, name=file.name, file=name, by="person", language=file.language, time=time))
        self._take(TaskDocument(self.book, id, is_copy=is_copy), name, saved)

    def _take(self, document: TaskDocument, name: str, saved: disk.Saved) -> None:
        task, path = self.book.state.tasks[document.id], self.path(name)
        is_new = document.file.last_seen() is None and not document.file.versions.exist()
        if document.file.is_edited(saved) and title_of(blocks.scan(saved.text)) is None:
            if not saved.text.strip():
                raise KbError(
                    Message("it is empty, perhaps in the middle of a save; delete it to have it written anew")
                )
            if not is_new:
                raise KbError(Message("it no longer starts with the title of a task document"))
            self._give_way(document.id, name)
            return
        if task.presence in ("deleted", "lost"):
            self.book.log(TaskRestored(task=document.id, time=clock.now()))
        if document.file.take(path, saved, name):
            self.outcome.notes.append(f"adopted {path}" if is_new else f"recorded an edit of {path}")
        self.saved[name] = saved
        is_sound(self.book.app, path)

    def _give_way(self, id: str, name: str) -> None:
        """A foreign file has the name that a task was going to take."""
        task = self.book.state.tasks[id]
        self.foreign.append(name)
        self.book.other_files = {paths.fold_case(name) for name in self.foreign}
        self.book.name(id, task.name, task.named_by, task.language, clock.now())
