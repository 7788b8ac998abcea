"""A project's tasks as the log has them. Nothing here writes to the project's folder."""

import os
import re
from collections.abc import Callable, Container
from itertools import count
from pathlib import Path
from typing import Literal, TypeVar

from kbproj.app.app import App
from kbproj.app.project import Project
from kbproj.base import clock, paths
from kbproj.base.errors import KbError
from kbproj.base.languages import Language, Message
from kbproj.base.masking import mask
from kbproj.base.text import one_line
from kbproj.events.own import OwnEvent, TaskNamed
from kbproj.features.tasks.document.words import WORDS
from kbproj.features.tasks.document.writer import Surroundings, write_task
from kbproj.features.tasks.handoff import Handoff
from kbproj.features.tasks.names import free_file
from kbproj.features.tasks.turns import TurnReader
from kbproj.projections.journal import journal
from kbproj.projections.tasks import Task, TasksState, tasks

T = TypeVar("T")


def public_id(id: str) -> str:
    """What a task goes by where its id, which may be its first name, must not show."""
    return paths.short_hash(id, 12)


def _by_public_id(state: TasksState) -> dict[str, str]:
    return {public_id(id): id for id in state.tasks}


class TaskBook:
    """Whoever changes it holds the stream's lock, and syncs the stream before acknowledging or rendering."""

    def __init__(self, app: App, project: Project) -> None:
        self.app = app
        self.project = project
        self.stream = app.store.workspace(project.id)
        self.folder = Path(project.root, app.settings.dir)
        self.other_files: Container[str] = ()
        """Case-folded names in the folder that a new document must not take."""

    @property
    def state(self) -> TasksState:
        """The tasks as they stand."""
        return self.app.projector.state(self.stream, tasks)

    def derived(self, make: Callable[[TasksState], T]) -> T:
        """What a function makes of the tasks. It is kept until they change."""
        return self.app.projector.derived(self.stream, tasks, make)

    def with_public_id(self, public: str) -> str | None:
        """The task that goes by a `public_id`."""
        return self.derived(_by_public_id).get(public)

    def log(self, *events: OwnEvent) -> None:
        """Add events. They are durable only once the stream is synced."""
        self.app.store.append(self.stream, events, durable=False)

    def find(self, name: str) -> str | None:
        """The task with this name or former name, or else with a file that is named so on purpose."""
        state, key = self.state, paths.fold_case(one_line(mask(name)))
        if id := state.names.get(key) or state.files.get(key):
            return id
        id = state.files.get(f"{key}.md")
        # kbproj drops characters from a file's name, so two different names can lead to the same one.
        return id if id and state.tasks[id].moved else None

    def require(self, name: str) -> str:
        """`find`, for a name that the user or the model gave."""
        if id := self.find(name):
            return id
        raise KbError(Message("there is no task {name} in {folder}", name=repr(name), folder=self.project.folder))

    def current(self, session: str) -> str | None:
        """The task that a session is working on."""
        filing = self.state.sessions.get(session)
        return filing.spans[max(filing.spans)] if filing and filing.spans else None

    def briefed_to(self, session: str) -> str | None:
        """The task that a session's briefing gave in detail."""
        briefed = self.app.projector.state(self.app.store.session(session), journal).briefed
        return self.with_public_id(briefed) if briefed else None

    def new_id(self, name: str) -> str:
        """An id that no task has had."""
        known = self.state.tasks
        ids = (name if number == 1 else f"{name}#{number}" for number in count(1))
        return next(id for id in ids if id not in known)

    def free_name(self, name: str, own: str) -> str:
        """The name, with a number if another task has it."""
        names = self.state.names
        candidates = (name if number == 1 else f"{name} ({number})" for number in count(1))
        return next(free for free in candidates if names.get(paths.fold_case(free), own) == own)

    def name(
        self,
        id: str,
        name: str,
        by: Literal["kbproj", "model", "person"],
        language: Language,
        time: int,
        continues: str | None = None,
    ) -> None:
        """Create the task `id`, or rename it. A file that a person placed keeps its name, unless they ask."""
        name, state = one_line(mask(name)), self.state
        task = state.tasks.get(id)

        def is_taken(file: str) -> bool:
            return state.files.get(file, id) != id or file in self.other_files

        language = task.language if task else language
        if task and task.moved and by != "person":
            file = task.file
        else:
            folder = task.file.rpartition("/")[0] if task else ""
            stem = name or WORDS[language].untitled
            # A colleague may open with the same words, and git would join the two.
            if by == "kbproj" and self.is_shared:
                stem = f"{stem[:40].rstrip()} {paths.short_hash(id, 4)}"
            file = paths.join(folder or ".", free_file(stem, language, is_taken))
        self.log(TaskNamed(task=id, name=name, file=file, by=by, language=language, continues=continues, time=time))

    def rename(self, id: str, name: str) -> None:
        """Give a task the name that a person chose."""
        if not name.strip():
            raise KbError("the new name is empty")
        other = self.find(name)
        if other and other != id and paths.fold_case(self.state.tasks[other].name) == paths.fold_case(name):
            raise KbError(f"there is already a task {name!r}")
        self.name(id, name, "person", self.state.tasks[id].language, clock.now())

    def handoff(self, id: str) -> Handoff:
        """Where a task stands, by its turns."""
        state = self.state
        return TurnReader(self.app, state).handoff(id, state.tasks[id])

    @property
    def is_shared(self) -> bool:
        """Whether someone has deleted the folder's `.gitignore`, to share the documents through git."""
        if self.app.offline or not self.folder.is_dir() or (self.folder / ".gitignore").exists():
            return False
        return any((parent / ".git").exists() for parent in self.folder.parents)

    def _workspace_shown(self, task: Task) -> str | None:
        if self.is_shared:  # Colleagues' paths differ, and would conflict.
            return re.sub("[^/]+", "..", self.app.settings.dir)
        has_moved = self.project.root != self.project.id
        was_adopted = task.edits is not None and task.edits.adopted
        if was_adopted and not has_moved:
            return None
        return self.project.root or None

    def document(self, id: str, *, max_turns: int | None = None) -> str:
        """A task's document, without its render mark."""
        state = self.state
        return self.write_up(state.tasks[id], self.handoff(id), max_turns or self.app.settings.max_turns)

    def write_up(self, task: Task, handoff: Handoff, max_turns: int) -> str:
        """The document for any state of a task."""
        around = Surroundings(self._workspace_shown(task), max_turns, self.app.zone, self.state.purged, self.is_shared)
        return write_task(task, handoff, around)

    def path_of(self, task: Task) -> Path:
        """Where a task's document is."""
        return Path(os.path.normpath(self.folder / task.file))
