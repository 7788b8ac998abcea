"""Keeps a workspace's task documents and `index.md` up to date with the log."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kbproj.app.core import App, Compared, Outcome
from kbproj.app.task_book import TaskBook
from kbproj.app.task_edits import TaskEdits
from kbproj.base import clock, files, paths
from kbproj.base.errors import KbError
from kbproj.documents import disk
from kbproj.documents.index import INDEX_FILE, is_index, write_index
from kbproj.events.own import WorkspaceMaintained
from kbproj.projections.tasks import Task

GITIGNORE = "# These documents quote your conversations. Delete this file to share them through git.\n*\n"


class TaskFolder(TaskEdits):
    def maintain(self) -> None:
        if not self.book.state.maintained:
            self.book.log(WorkspaceMaintained(time=clock.now()))

    @property
    def in_vault(self) -> bool:
        vault = self.app.settings.vault_root
        return bool(vault) and paths.below(os.path.realpath(vault), os.path.realpath(self.folder)) is not None

    def listed(self) -> dict[str, Task]:
        """The tasks that have a document."""
        tasks = self.book.state.tasks
        return {id: t for id, t in tasks.items() if t.presence == "present" and self.file_of(id, t) in self.names}

    def render(self, ids: Iterable[str] | None = None, *, asked: Collection[str] = ()) -> None:
        """Write some documents, or all, and the index. Inside the vault only those `asked` for are created."""
        ids = list(self.book.state.tasks if ids is None else ids)
        self.take(ids)
        self.book.stream.sync()
        exists, unasked = Path(self.book.workspace).is_dir(), not self.in_vault
        tasks = self.book.state.tasks
        for id in sorted(ids, key=lambda id: (tasks[id].presence == "present", id)):  # Names are freed first.
            if (name := self.file_of(id, tasks[id])) not in self.blocked:
                with self.touching(name):
                    self._render(id, tasks[id], name, exists and (unasked or id in asked))
        with self.touching(INDEX_FILE):
            self._render_index(exists and (unasked or bool(asked)))

    def _render(self, id: str, task: Task, name: str, may_create: bool) -> None:
        baseline, saved = self.baseline(id), self.saved.get(name)
        if task.presence == "absorbed" and saved and baseline.last():
            (self.folder / name).unlink()
            baseline.drop()
            self.names.discard(name)
            del self.saved[name]
        if task.presence != "present" or not (saved or may_create):
            return
        path = self.folder / task.file
        if saved and name != task.file:
            if path.exists() and not path.samefile(self.folder / name):
                raise KbError(f"its new name {task.file} is taken")
            files.replace(self.folder / name, path)
            baseline.accept(task.file, saved.text)
            self.names ^= {name, task.file}
            del self.saved[name], self.moving[id]
        if saved is None:
            self._create_folder()
        if baseline.write(path, self.book.document(id), saved):
            self.outcome.written.append(str(path))
        self.saved.pop(task.file, None)
        self.names.add(task.file)
        self.app.file_is_sound(path)

    def _create_folder(self) -> None:
        if not self.folder.is_dir():
            # It gets its name last, so that the folder never exists without its .gitignore.
            draft = self.folder.with_name(f".{self.folder.name}.tmp")
            draft.mkdir(parents=True, exist_ok=True)
            files.write(draft / ".gitignore", GITIGNORE.encode())
            files.replace(draft, self.folder)

    def _render_index(self, may_create: bool) -> None:
        path, listed = self.folder / INDEX_FILE, self.listed()
        saved = disk.read(path)
        existing = saved.text if saved and saved.text.strip() else None
        foreign = existing is not None and not is_index(existing)
        if not foreign and (saved or (listed and may_create)):
            text = write_index(listed.values(), self.app.zone, existing)
            if not disk.says_the_same(saved, text):
                disk.write(path, text, saved)
                self.outcome.written.append(str(path))
        self.app.file_is_sound(path)

    def compare(self, result: Compared) -> None:
        """Every document that was rendered and is still there."""
        for id, task in self.book.state.tasks.items():
            if task.presence == "present" and (last := self.baseline(id).last()) and last.file:
                with self.touching(last.file):
                    saved = disk.read(path := self.folder / last.file)
                    if saved and not disk.says_the_same(saved, self.book.document(id)):
                        result.differs(path, edited=self.baseline(id).is_edited(saved))


@contextmanager
def task_folder(app: App, workspace: str, outcome: Outcome | None = None) -> Iterator[TaskFolder]:
    """The surveyed folder, with the workspace locked. What was logged is durable on leaving."""
    if not os.path.isabs(workspace):
        raise KbError(f"the workspace {workspace!r} is no folder on this machine")
    book = TaskBook(app, workspace)
    with book.stream.locked():
        folder = TaskFolder(book, Outcome() if outcome is None else outcome)
        folder.survey()
        yield folder
        book.stream.sync()
