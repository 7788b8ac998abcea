"""Takes all that only one session said out of a project's tasks: its turns, its notes, and names made of its words."""

from collections.abc import Iterator

from kbproj.base import clock, paths
from kbproj.events import own
from kbproj.events.own import Chunk, OwnEvent
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.edits import without_automatic
from kbproj.features.tasks.document.reader import FIELD
from kbproj.features.tasks.document.section8 import old_entry_key, turn_keys
from kbproj.features.tasks.document.words import WORDS
from kbproj.features.tasks.names import free_file, name_from, subject_of
from kbproj.features.tasks.synced import TaskDocument
from kbproj.fold.engine import events_of
from kbproj.projections.journal import journal

_TELLING_LENGTH = 20
"""So much of a name survives being cut short to make room for a number."""


def _mentions(event: own.TaskEvent, session: str) -> bool:
    if isinstance(event, own.TurnsFiled):
        return event.session == session
    return isinstance(event, own.TaskEdited) and session in event.sources


class Eraser:
    """Removes one session from a project's tasks. Call `rename` and `leave`, render the documents, then `erase`."""

    def __init__(self, book: TaskBook, session: str) -> None:
        self.book = book
        self.session = session
        state = book.app.projector.state(book.app.store.session(session), journal)
        self.old_entries = {key for turn in state.turns for key in turn_keys(turn, book.app.zone)}
        subjects = [subject_of(state), *(turn.question for turn in state.turns[:1])]
        self._own_names = {name_from(subject, "en") for subject in subjects}
        kinds: list[type[own.TaskEvent]] = [own.TaskNamed, own.TurnsFiled, own.TaskWritten, own.TaskEdited]
        events = events_of(book.stream, kinds)
        writes = [event for event in events if isinstance(event, own.TaskWritten) and event.origin.session == session]
        self.notes = {f"note:{paths.short_hash(event.origin.key)}" for event in writes}
        self.names: dict[str, set[str]] = {}
        """For each task that was named after the session's words, every such name and file name."""
        self._find_names(events)
        self.involved = {event.task for event in events if _mentions(event, session)} | self.names.keys()
        """The tasks whose documents must be written anew."""
        self.new_ids = {
            id: f"erased-{paths.short_hash(id + session, 12)}" for id, names in self.names.items() if id in names
        }
        """Replacements for ids that hold the session's words, as those of store format 1 do."""
        self._stand_ins = {id: self._untitled(id) for id in self.names}

    def _find_names(self, events: list[own.TaskEvent]) -> None:
        opened_by: dict[str, str] = {}
        automatic: dict[str, set[str]] = {}
        for event in events:
            match event:
                case own.TaskNamed(by="kbproj"):
                    automatic.setdefault(event.task, set()).update([event.name, event.file, event.task])
                case own.TaskNamed(by="person") if (
                    event.name.partition(" (")[0] in self._own_names
                ):  # adopted with such a name
                    automatic.setdefault(event.task, set()).update([event.name, event.file, event.task])
                case own.TaskEdited(adopted=True, sources=[first, *_]):
                    opened_by.setdefault(event.task, first)
                case own.TurnsFiled():
                    opened_by.setdefault(event.task, event.session)
                case own.TaskWritten():
                    opened_by.setdefault(event.task, event.origin.session)
        for id, names in automatic.items():
            found = names if opened_by.get(id) == self.session else self._borrowed(id, names)
            if found:
                self.names[id] = found
        for id, names in self.names.items():
            names -= {self._untitled(id), f"{self._untitled(id)}.md"}  # from a purge that was cut short
            if id.startswith(("auto-", "erased-", "linked-")):
                names.discard(id)

    def _borrowed(self, id: str, names: set[str]) -> set[str]:
        """A session that only said "continue" is named after the task that it took up, cut short and numbered."""
        continued = self.names.get(self.book.state.tasks[id].named_after or "", ())
        starts = tuple(name.partition(" (")[0][:_TELLING_LENGTH] for name in continued)
        return {name for name in names if name.startswith(starts)}

    def _untitled(self, id: str) -> str:
        """A name that says nothing, and differs from those of the other tasks that lose theirs."""
        task = self.book.state.tasks[id]
        seed = id if task.named_after in self.names else self.session
        return f"{WORDS[task.language].untitled} {paths.short_hash(seed, 4)}"

    def rename(self) -> None:
        """First give each task that still goes by the session's words, or whose file does, another name."""
        for id, names in self.names.items():
            task = self.book.state.tasks[id]
            presence = task.presence
            if presence == "absorbed" or names.isdisjoint([task.name, task.file]):
                continue
            name = self._untitled(id) if task.name in names else task.name
            keeps_file = task.moved and task.file not in names
            file = task.file if keeps_file else free_file(name, task.language, self.book.state.files.__contains__)
            self.book.log(
                own.TaskNamed(
                    task=id, name=name, file=file, by=task.named_by, language=task.language, time=task.updated
                )
            )
            if presence != "present":
                self.book.log(own.TaskDeleted(task=id, with_folder=presence == "lost", time=task.updated))

    def leave(self) -> None:
        """Then take the session out of every task, so that their documents can be written without it."""
        if self.session not in self.book.state.purged:
            self.book.log(own.SessionPurged(session=self.session, time=clock.now()))

    def forget_unreachable_files(self) -> list[str]:
        """Give the files that could not be written anew, and drop their names, which may be the session's words."""
        left = []
        for id in sorted(self.involved):
            file = TaskDocument(self.book, id).file
            seen = file.last_seen()
            if seen and seen.file and not self.book.project.is_here:
                left.append(str(self.book.folder / seen.file))
                if seen.file in self.names.get(id, ()):
                    file.versions.drop("seen")
        return left

    def erase(self) -> None:
        """Rewrite the stream. File versions are copied to the new ids first, so that a kill loses none."""
        documents = {
            old: (TaskDocument(self.book, old), TaskDocument(self.book, new)) for old, new in self.new_ids.items()
        }
        for id in self.book.state.tasks:
            TaskDocument(self.book, id).file.upgrade()
        for old, new in documents.values():
            old.file.versions.copy_to(new.file.versions)
        self.book.app.store.erase(self.book.stream, self._scrub)
        for old, _ in documents.values():
            old.file.versions.drop()

    def _scrub(self, event: OwnEvent) -> OwnEvent | None:
        match event:
            case own.GuardDenied(origin=origin) | own.GuardFailed(origin=origin) if origin.session == self.session:
                return None
            case own.FilesChanged(session=self.session):
                return None
            case own.TaskWritten(origin=origin) if origin.session == self.session:
                event.note = None
            case own.TaskNamed() if event.task in self.names:
                event.name, event.file = (
                    self._replacement_name(event.task, event.name),
                    self._replacement_file(event.task, event.file),
                )
            case own.TaskMoved() if event.task in self.names:
                event.file = self._replacement_file(event.task, event.file)
            case own.TaskEdited():
                self._scrub_hand_edit(event)
            case own.TurnsMoved():
                event.source = self.new_ids.get(event.source, event.source)
        if isinstance(event, own.TaskNamed | own.TaskLinked) and event.continues:
            event.continues = self.new_ids.get(event.continues, event.continues)
        if isinstance(event, own.TaskEvent):
            event.task = self.new_ids.get(event.task, event.task)
        return event

    def _replacement_name(self, id: str, text: str) -> str:
        return self._stand_ins[id] if text in self.names[id] else text

    def _replacement_file(self, id: str, file: str) -> str:
        return f"{self._stand_ins[id]}.md" if file.rpartition("/")[2] in self.names[id] else file

    def _scrub_hand_edit(self, event: own.TaskEdited) -> None:
        replaced = {
            chunk.id: list(self._what_a_person_added(chunk))
            for chunk in event.chunks
            if self._belongs_to_session(chunk)
        }
        event.chunks = [kept for chunk in event.chunks for kept in replaced.get(chunk.id, [chunk])]
        if event.chunk_order is not None:
            added = {id: [chunk.id for chunk in chunks] for id, chunks in replaced.items()}
            event.chunk_order = [kept for id in event.chunk_order for kept in added.get(id, [id])]
        if event.task in self.involved:
            event.verbatim = {part: without_automatic(text) for part, text in event.verbatim.items()}
        title = form.TITLE.search(event.verbatim.get(form.HEAD, ""))
        if title and event.task in self.names:
            name = self._replacement_name(event.task, title["value"].strip())
            event.verbatim[form.HEAD] = title.string[: title.start("value")] + name + title.string[title.end() :]

    def _belongs_to_session(self, chunk: Chunk) -> bool:
        turn = form.turn_of(chunk.id)
        if turn is not None:
            return turn.session == self.session
        return chunk.id in self.notes or old_entry_key(chunk) in self.old_entries

    def _what_a_person_added(self, chunk: Chunk) -> Iterator[Chunk]:
        """List items of their own under a turn stay, as text of their own."""
        lines = chunk.text.splitlines(keepends=True)[1:]
        own_lines = [
            line.lstrip() for line in lines if line.lstrip().startswith(("- ", "* ")) and not FIELD.match(line)
        ]
        day, _, _ = chunk.stamp.partition(" ")
        if text := "".join(own_lines):
            yield Chunk(id=f"text:{paths.short_hash(text.strip())}", stamp=day, text=text, pinned=True)
