"""Keeps a project's task documents and `index.md` up to date with the log."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.project import Project, Projects
from kbproj.app.upkeep import is_sound
from kbproj.base import clock, files, git, jsontext, paths
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.events.own import TaskRestored, WorkspaceMaintained
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.index_file import INDEX_FILE, index_language, write_index
from kbproj.features.tasks.names import name_from
from kbproj.features.tasks.survey import Survey
from kbproj.features.tasks.synced import TaskDocument
from kbproj.markdown import disk
from kbproj.markdown.blocks import Conflicted
from kbproj.markdown.items import meaning_of
from kbproj.projections.tasks import Task

GIT_FILES = {
    ".gitignore": "# These documents quote your conversations. Delete this file to share them through git.\n*\n",
    ".gitattributes": "# Git keeps both sides of a merge, and kbproj then puts them in order.\n*.md merge=union\n",
}
"""What a new folder starts with."""


class TaskFolder:
    """The surveyed folder. Unless it `may_write`, what is to be rendered waits for a session that may."""

    def __init__(self, book: TaskBook, outcome: Outcome, *, may_write: bool = True) -> None:
        self.book = book
        self.outcome = outcome
        self.may_write = may_write
        self.survey = Survey(book, outcome)
        self._waiting_file = book.stream.folder / "waiting"

    def maintain(self) -> None:
        """From now on, `rebuild` refreshes this folder."""
        self.book.app.service(Projects).settle(self.book.project)
        if not self.book.state.maintained:
            self.book.log(WorkspaceMaintained(time=clock.now()))

    def restore(self, ids: Iterable[str]) -> None:
        """Have documents that have gone written again."""
        tasks = self.book.state.tasks
        self.book.log(
            *(TaskRestored(task=id, time=clock.now()) for id in ids if tasks[id].presence in ("deleted", "lost"))
        )

    def has_document(self, id: str) -> bool:
        """Whether a task's file is there."""
        return self.survey.file_of(id) in self.survey.names

    @property
    def in_vault(self) -> bool:
        """Whether the folder lies in the guarded vault, where no document is created unasked."""
        vault = self.book.app.settings.vault_root
        return bool(vault) and paths.below(os.path.realpath(vault), os.path.realpath(self.book.folder)) is not None

    def waiting(self) -> dict[str, bool]:
        """The tasks whose documents could not be written, each with whether someone had asked for it."""
        with suppress(FileNotFoundError, ValueError):
            ids = {paths.short_hash(id): id for id in self.book.state.tasks}
            return {
                ids[key]: asked for key, asked in jsontext.loads(self._waiting_file.read_bytes()).items() if key in ids
            }
        return {}

    def _keep_waiting(self, waiting: dict[str, bool]) -> None:
        if waiting:
            by_hash = {paths.short_hash(id): asked for id, asked in waiting.items()}
            files.write(self._waiting_file, jsontext.dumps(by_hash), private=True, durable=False)
        else:
            self._waiting_file.unlink(missing_ok=True)

    def render(self, ids: Iterable[str] | None = None, *, asked: Collection[str] = ()) -> None:
        """Write some documents, or all, with those that were waiting and the index."""
        everything = ids is None or self._names_another_place()
        waiting = self.waiting() if self._waiting_file.exists() else {}
        waiting |= dict.fromkeys(self._take_credentials_out_of_names(), False)
        for id in self.book.state.tasks if ids is None else ids:
            waiting[id] = waiting.get(id, False) or id in asked
        concerned = [self.book.state.tasks[id] for id in waiting]
        for continued in {id for task in concerned for id in (task.continues, task.named_after) if id}:
            if self.has_document(continued):  # Its status follows.
                waiting.setdefault(continued, False)
        if everything:
            waiting = {id: False for id in self.book.state.tasks if self.has_document(id)} | waiting
        self.survey.take(waiting)
        self.book.stream.sync()
        if not self.may_write or not self.book.project.is_here:
            self._keep_waiting(waiting)
            return
        may_create, tasks = not self.in_vault, self.book.state.tasks
        left = {}
        for id in sorted(waiting, key=lambda id: (tasks[id].presence == "present", id)):  # Names are freed first.
            if not self._render(id, tasks[id], may_create=may_create or waiting[id]):
                left[id] = waiting[id]
            if id in left and id in asked and self.survey.file_of(id) not in self.survey.unusable:
                self.outcome.problems.append(
                    Message("{name} is written after `git stash pop` or the next commit", name=self.survey.file_of(id))
                )
        with self.survey.touching(INDEX_FILE):
            self._render_index(may_create=may_create or any(waiting.values()))
        self._keep_waiting(left)
        if everything:
            self._note_place()

    def _take_credentials_out_of_names(self) -> list[str]:
        """Older masking rules may have let one through. Gives the tasks that were renamed."""
        tasks = self.book.state.tasks
        exposed = [id for id, task in tasks.items() if task.named_by != "person" and mask(task.name) != task.name]
        exposed = [id for id in exposed if tasks[id].presence == "present"]
        for id in exposed:
            task = tasks[id]
            name = self.book.free_name(name_from(mask(task.name), task.language), id)
            self.book.name(id, name, task.named_by, task.language, task.updated)
        if exposed:
            self.survey.look()
        return exposed

    def _place(self) -> bytes:
        return b"shared" if self.book.is_shared else self.book.project.root.encode(errors="replace")

    def _names_another_place(self) -> bool:
        """Whether the project has moved, or has come to be shared, since all its documents were last written."""
        try:
            return (self.book.stream.folder / "place").read_bytes() != self._place()
        except FileNotFoundError:
            return self._place() != self.book.project.id.encode(errors="replace")

    def _note_place(self) -> None:
        if self._names_another_place():
            files.write(self.book.stream.folder / "place", self._place(), private=True, durable=False)

    def _is_stashed(self, path: Path) -> bool:
        return git.may_pop_soon(Path(self.book.project.root)) and self.book.is_shared and git.is_stashed(path)

    def _render(self, id: str, task: Task, *, may_create: bool) -> bool:
        """Say whether there is nothing left to do for this task."""
        name = self.survey.file_of(id)
        if name in self.survey.unusable or self._is_stashed(self.survey.path(name)):
            return False
        with self.survey.touching(name):
            if task.presence == "absorbed":
                self._remove(TaskDocument(self.book, id), name)
            elif task.presence == "present" and (may_create or name in self.survey.saved):
                self._write(TaskDocument(self.book, id), task, name)
        return name not in self.survey.unusable

    def _remove(self, document: TaskDocument, name: str) -> None:
        if name in self.survey.saved and document.file.last_seen():
            self.survey.path(name).unlink()
            self.survey.names.discard(name)
            del self.survey.saved[name]
        document.file.versions.drop()

    def _write(self, document: TaskDocument, task: Task, name: str) -> None:
        survey, path = self.survey, self.book.path_of(task)
        saved = survey.saved.pop(name, None)
        if saved and name != task.file:
            if path.exists() and not path.samefile(survey.path(name)):
                raise KbError(Message("its new name {name} is taken", name=task.file))
            files.replace(survey.path(name), path)
            document.file.take(path, saved, task.file)
            survey.names.discard(name)
            del survey.renaming[document.id]
        if saved is None:
            self._create_folder()
            path.parent.mkdir(parents=True, exist_ok=True)
        if document.file.write(path, saved, task.file):
            self.outcome.written.append(str(path))
        survey.names.add(task.file)
        is_sound(self.book.app, path)

    def _create_folder(self) -> None:
        folder = self.book.folder
        if not folder.is_dir():
            # It gets its name last, so that the folder never exists without its .gitignore.
            draft = folder.with_name(f".{folder.name}.tmp")
            draft.mkdir(parents=True, exist_ok=True)
            for name, text in GIT_FILES.items():
                files.write(draft / name, text.encode())
            files.replace(draft, folder)

    def _render_index(self, *, may_create: bool) -> None:
        path, names, renaming = self.book.folder / INDEX_FILE, self.survey.names, self.survey.renaming
        tasks = self.book.state.tasks.items()
        listed = [task for id, task in tasks if task.presence == "present" and renaming.get(id, task.file) in names]
        saved = _read_index(path)
        existing = saved.text if saved and saved.text.strip() else None
        is_foreign = existing is not None and index_language(existing) is None
        if not is_foreign and (saved or (listed and may_create)) and not self._is_stashed(path):
            text = write_index(listed, self.book.app.zone, existing)
            if saved is None or not _says_the_same(saved.text, text):
                disk.write(path, text, saved)
                self.outcome.written.append(str(path))
            if ".gitattributes" not in names and (".gitignore" in names or self.book.is_shared):
                files.write(path.with_name(".gitattributes"), GIT_FILES[".gitattributes"].encode())
        is_sound(self.book.app, path)


def _read_index(path: Path) -> disk.Saved | None:
    """An index that git could not merge is simply made anew."""
    try:
        return disk.read(path)
    except Conflicted:
        if index_language(path.read_text("utf-8-sig")) is None:
            raise
        path.unlink()
        return None


def _says_the_same(one: str, other: str) -> bool:
    """The table of a large project is slow to parse, and nearly always differs in its letters."""

    def letters(text: str) -> str:
        return text.translate(dict.fromkeys(map(ord, " \n\\-*_<>")))

    return one == other or (
        letters(one[:600])[:200] == letters(other[:600])[:200] and meaning_of(one) == meaning_of(other)
    )


@contextmanager
def task_folder(
    app: App, project: Project, outcome: Outcome | None = None, *, may_write: bool = True
) -> Iterator[TaskFolder]:
    """The surveyed folder, with the project locked. What was logged is durable on leaving."""
    if not os.path.isabs(project.root):
        raise KbError(Message("the workspace {name} is no folder on this machine", name=repr(project.folder)))
    book = TaskBook(app, project)
    with book.stream.locked():
        folder = TaskFolder(book, Outcome() if outcome is None else outcome, may_write=may_write)
        folder.survey.look()
        yield folder
        book.stream.sync()
