"""Brings what people did in a workspace's task folder into the log: edits, renames, deletions and new files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kbproj.app.core import Outcome
from kbproj.app.task_book import TaskBook
from kbproj.base import clock, files, paths
from kbproj.base.errors import KbError
from kbproj.documents import disk
from kbproj.documents.baseline import Baseline
from kbproj.documents.index import INDEX_FILE
from kbproj.documents.task_format import turn_of
from kbproj.documents.task_reader import TaskFile, read_task, task_edit
from kbproj.events.own import TaskDeleted, TaskEdited, TaskNamed
from kbproj.projections.tasks import Task


class TaskEdits:
    """One look at the folder, under the workspace's lock. It writes to the store only."""

    def __init__(self, book: TaskBook, outcome: Outcome) -> None:
        self.book = book
        self.app = book.app
        self.outcome = outcome
        self.folder = Path(book.workspace, self.app.settings.dir)
        self.names: set[str] = set()
        self.foreign: list[str] = []
        self.saved: dict[str, disk.Saved] = {}
        """The files that this look has read and accounted for."""
        self.blocked: set[str] = set()
        self.moving: dict[str, str] = {}
        """Tasks that were renamed in the log, with the name that their file still has."""

    def _key(self, id: str) -> str:
        return f"{self.app.settings.dir}/{id}"

    def baseline(self, id: str) -> Baseline:
        return Baseline(self.book.stream.folder, self._key(id))

    def file_of(self, id: str, task: Task) -> str:
        return self.moving.get(id, task.file)

    @contextmanager
    def touching(self, name: str) -> Iterator[None]:
        """A file that cannot be read or written is left alone and reported. The others go on."""
        try:
            yield
        except (KbError, OSError) as error:
            self.blocked.add(name)
            self.app.left_alone(self.folder / name, error, self.outcome)

    def survey(self) -> None:
        """Account for files that appeared, moved or went. No file of a known task is opened."""
        self.foreign, self.moving = [], {}
        self.names = set(os.listdir(self.folder)) if self.folder.is_dir() else set()
        tasks = self.book.state.tasks
        missing = [id for id, task in tasks.items() if task.file not in self.names]
        rendered = Baseline.having(self.book.stream.folder, map(self._key, missing))
        gone = {}
        for id in missing:
            if tasks[id].presence == "present" and self._key(id) in rendered and (last := self.baseline(id).last()):
                if last.file in self.names:
                    self.moving[id] = last.file
                elif last.file:
                    gone[id] = last
        known = {task.file for id, task in tasks.items() if task.presence != "absorbed" or self.baseline(id).last()}
        homeless = {
            paths.fold_case(name): id
            for id in missing
            if id not in self.moving and tasks[id].presence != "absorbed"
            for name in [*tasks[id].former_names, tasks[id].name]
        }
        for name in sorted(self.names - known - set(self.moving.values())):
            if name.lower().endswith(".md") and name[0] != "." and name.lower() != INDEX_FILE:
                with self.touching(name):
                    self._meet(name, homeless)
        self.book.other_files = {paths.fold_case(name) for name in self.foreign}
        tasks = self.book.state.tasks
        for id, last in gone.items() if Path(self.book.workspace).is_dir() else ():  # Its drive may just be away.
            if tasks[id].file not in self.names:
                self.baseline(id).accept("", last.text)  # Nameless, so that it is not found missing a second time.
                self.book.log(TaskDeleted(task=id, time=clock.now()))
                self.app.file_is_sound(self.folder / last.file)
        self.take(id for id, task in tasks.items() if task.presence == "deleted" and task.file in self.names)

    def take(self, ids: Iterable[str] | None = None) -> None:
        """Log the hand edits of some tasks, or of every task whose file looks changed."""
        tasks = self.book.state.tasks
        for id in list(tasks if ids is None else ids):
            name = self.file_of(id, tasks[id])
            if name not in self.names or name in self.saved or name in self.blocked:
                continue
            path = self.folder / name
            seen = files.signature(path)
            if ids is None and self.app.absorbed.get(path) == seen:
                continue
            with self.touching(name):
                if (tasks[id].presence != "absorbed" or self.baseline(id).last()) and (saved := disk.read(path)):
                    self._take(id, name, saved)
                    self.app.absorbed[path] = files.settled(seen) if name in self.saved else None

    def _meet(self, name: str, homeless: dict[str, str]) -> None:
        """A file that no task has: a task's under a new name, a copy, a new document, or a foreign one."""
        path = self.folder / name
        seen = files.signature(path)
        if self.app.foreign.get(path) != seen:
            if path.is_dir() or (saved := disk.read(path)) is None or not saved.text.strip():
                return
            if file := read_task(saved.text):
                self._place(name, saved, file, homeless)
                return
            self.app.foreign[path] = files.settled(seen)
            self.app.file_is_sound(path)
        self.foreign.append(name)

    def _place(self, name: str, saved: disk.Saved, file: TaskFile, homeless: dict[str, str]) -> None:
        state = self.book.state
        turns = {id: turn for id in file.chunks if (turn := turn_of(id))}
        # The tasks under which the log has filed the file's turns.
        kin = {
            filing.task_at(n)
            for session, n in turns.values()
            if (filing := state.sessions.get(session)) and filing.spans
        }
        lost = set(homeless.values())
        candidates = [homeless.get(paths.fold_case(file.name)), *sorted(kin & lost)]
        if id := next((id for id in candidates if id and state.tasks[id].file not in self.names), None):
            self.book.log(TaskNamed(task=id, name=state.tasks[id].name, file=name, time=clock.now()))
            return self._take(id, name, saved)
        renders = (read_task(last.text) for id in kin if (last := self.baseline(id).last()))
        copy = any(base and base.chunks.keys() & turns for base in renders) or self.book.find(file.name) is not None
        id, time = self.book.new_id(file.name), clock.parse(file.updated, self.app.zone) or clock.now()
        self.book.log(TaskNamed(task=id, name=file.name, file=name, time=time))
        return self._take(id, name, saved, claims=not copy)

    def _take(self, id: str, name: str, saved: disk.Saved, *, claims: bool = True) -> None:
        task, baseline, now = self.book.state.tasks[id], self.baseline(id), clock.now()
        versions = baseline.candidates()
        edit = None
        if all(version.text != saved.text for version in versions):
            if not saved.text.strip():
                raise KbError("it is empty, perhaps in the middle of a save; delete it to have it written anew")
            if (file := read_task(saved.text)) is None:
                if versions:
                    raise KbError("it no longer starts with the title `# 知识库 · …`")
                self.foreign.append(name)
                self.book.other_files.add(paths.fold_case(name))
                self.book.name(id, task.name, now, auto=task.auto)
                return
            bases = [base for version in versions if (base := read_task(version.text))]
            if file.name != task.name and all(base.name != file.name for base in bases):
                self.book.log(TaskNamed(task=id, name=file.name, file=task.file, time=now))
            edit = task_edit(id, file, bases, now, self.app.zone)
        if edit is None and task.presence == "deleted":
            edit = TaskEdited(task=id, time=now)
        if edit:
            self.book.log(edit if claims else edit.model_copy(update={"claims": {}}))
            self.outcome.notes.append(f"{'adopted' if edit.adopted else 'recorded an edit of'} {self.folder / name}")
        self.book.stream.sync()
        baseline.accept(name, saved.text)
        self.saved[name] = saved
        self.app.file_is_sound(self.folder / name)
