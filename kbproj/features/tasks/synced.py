"""One task as the subject of a synced file."""

from collections.abc import Iterable

from kbproj.base import clock
from kbproj.events.own import OwnEvent, TaskEdited, TaskEvent, TaskNamed, TaskWritten
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.document.edits import adoption, task_edit, task_items
from kbproj.features.tasks.document.reader import read_task, title_of
from kbproj.features.tasks.document.untangling import with_each_section_once
from kbproj.features.tasks.handoff import Handoff
from kbproj.fold.engine import events_of
from kbproj.markdown import blocks
from kbproj.markdown.items import Item
from kbproj.markdown.synced import Edit, SyncedFile
from kbproj.markdown.versions import Versions
from kbproj.projections.tasks import TasksState, tasks

_EARLIER_STATES = 50


def versions_name(book: TaskBook, id: str) -> str:
    """What the versions of a task's document are kept under."""
    return f"{book.app.settings.dir}/{id}"


class TaskDocument:
    """Renders a task as its Markdown file, and logs hand edits. One that `is_copy` leaves the original its sessions."""

    def __init__(self, book: TaskBook, id: str, *, is_copy: bool = False) -> None:
        self.book = book
        self.id = id
        self.is_copy = is_copy
        self.file = SyncedFile(self, Versions(book.stream.folder, versions_name(book, id)))

    def render(self) -> str:
        """The document as the log has it."""
        return self.book.document(self.id)

    def items(self, text: str) -> list[Item]:
        """A version of the document as items."""
        return task_items(text)

    def untangled(self, text: str) -> str:
        """The document with each section once."""
        return with_each_section_once(text, self.book.state.tasks[self.id].sections)

    def adopt(self, text: str) -> None:
        """Log all of a document that is seen for the first time."""
        file = read_task(text)
        assert file, "the survey passes on only files that have a title"
        event = adoption(self.id, file, clock.now(), self.book.app.zone)
        if self.is_copy:
            event.claims = {}
        self._log_name(file.name)
        self._log_edit(event)
        self.book.stream.sync()

    def record(self, edit: Edit) -> None:
        """Log an edit, and a new title as a new name."""
        old_title = title_of(blocks.scan(edit.before_text))
        new_title = title_of(blocks.scan(edit.after_text))
        if new_title and new_title != old_title:
            self._log_name(new_title.name)
        if event := task_edit(self.id, edit, clock.now(), self.book.app.zone):
            self._log_edit(event)
        self.book.stream.sync()

    def _log_name(self, name: str) -> None:
        task = self.book.state.tasks[self.id]
        if name != task.name:
            self.book.log(
                TaskNamed(
                    task=self.id, name=name, file=task.file, by="person", language=task.language, time=clock.now()
                )
            )

    def _log_edit(self, event: TaskEdited) -> None:
        event.chunks = [chunk for chunk in event.chunks if not self._is_purged(chunk.id)]
        self.book.log(event)

    def _is_purged(self, chunk_id: str) -> bool:
        return any(chunk_id.endswith(f":{session}") for session in self.book.state.purged)

    def earlier_renders(self) -> Iterable[str]:
        """Past renders to compare an unmarked file with. They have no turns, so none is ever taken for deleted."""
        kinds: list[type[TaskEvent]] = [TaskNamed, TaskWritten, TaskEdited]
        events: list[OwnEvent] = [event for event in events_of(self.book.stream, kinds) if event.task == self.id]
        state: TasksState = tasks.fold(*events[:-_EARLIER_STATES])
        for event in events[-_EARLIER_STATES:]:
            tasks.fold(event, state=state)
            yield self.book.write_up(state.tasks[self.id], handoff=Handoff(), max_turns=1)
