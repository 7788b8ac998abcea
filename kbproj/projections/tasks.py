"""Each task's name, status and sections 1-7, what people typed into its document, and which turns belong to it."""

from typing import Literal

from pydantic import Field

from kbproj.base.languages import Language
from kbproj.base.masking import MASK, mask
from kbproj.base.model import Model
from kbproj.base.paths import fold_case, short_hash
from kbproj.base.text import one_line
from kbproj.events import own
from kbproj.events.own import Chunk, is_typed
from kbproj.fold.reducer import Reducer
from kbproj.projections.changes import LastChange, change_by, may_overwrite


class Note(Model):
    """A remark of the model's in section 8."""

    id: str
    seq: int
    time: int
    text: str
    session: str
    imported: bool


class Addition(Model):
    """How an item came into a section."""

    seq: int
    time: int
    session: str | None = None
    typed: bool = False
    """A person typed it."""


class Edits(Model):
    """What the document's file has contributed: adopted text and hand edits."""

    adopted: bool = False
    verbatim: dict[str, str] = {}
    order: list[str] | None = None
    chunks: dict[str, Chunk] = {}
    chunk_order: list[str] = []
    deleted: list[str] = []
    """The turns and notes that a person took out of section 8."""
    last_seq: dict[str, int] = {}
    """Of each section's last edit."""


class Task(Model):
    name: str
    file: str
    language: Language
    began: int = 0
    updated: int
    auto: bool
    """It only collects one session's turns: no model has written to it yet."""
    named_by: Literal["kbproj", "model", "person"] = "model"
    moved: bool = False
    """A person chose the file's name or folder."""
    continues: str | None = None
    takes_over: bool = False
    named_after: str | None = None
    """The task that it first seemed to continue."""
    followers: list[str] = Field(default_factory=list)
    """The tasks that continue it."""
    continued: int = 0
    """When one of those was last worked on, if that is later than its own last turn."""
    former_names: list[str] = Field(default_factory=list)
    presence: Literal["present", "deleted", "lost", "absorbed"] = "present"
    """`lost` went with its whole folder. `absorbed` was automatic, and its turns have moved to another task."""
    status: str = "active"
    """`active`, `done`, `blocked`, or a word that a person typed. It follows the work until someone sets it."""
    progress: str = "active"
    """What its own turns say of its status."""
    talk: bool = False
    """Its turns have changed nothing, and nobody has written in it."""
    sources: list[str] = Field(default_factory=list)
    sections: dict[str, list[str]] = Field(default_factory=dict)
    notes: list[Note] = Field(default_factory=list)
    changed: dict[str, LastChange] = Field(default_factory=dict)
    """For each section, and for the status."""
    additions: dict[str, dict[str, Addition]] = Field(default_factory=dict)
    """For each section, by item."""
    shown: dict[str, dict[str, int]] = Field(default_factory=dict)
    """For each session and section, the seq at which the session last saw it."""
    edits: Edits | None = None

    @property
    def is_there(self) -> bool:
        """Whether it has not been dismissed or taken into another."""
        return self.presence in ("present", "lost")

    def unseen(self, part: str, session: str, began: int | None) -> list[str]:
        """The items that a session's write must keep: it was never shown them, and they are new or a person's."""
        shown = self.shown.get(session, {}).get(part, -1)
        found = []
        for item, added in self.additions.get(part, {}).items():
            if began is None:  # A write of version 1 keeps only a person's items, and all if any is new.
                keep = added.typed and self.edits is not None and self.edits.last_seq[part] > shown
            else:
                keep = added.seq > shown and added.session != session and (added.typed or added.time > began)
            if keep:
                found.append(item)
        return found

    def replace_items(self, part: str, items: list[str], addition: Addition) -> None:
        """Make a section's list `items`. Those that it did not have came by `addition`."""
        known = {
            one_line(form): added for item, added in self.additions.get(part, {}).items() for form in (item, mask(item))
        }
        self.sections[part] = items
        self.additions[part] = {item: known.get(one_line(item), addition) for item in items}


class Filing(Model):
    """Where a session's turns belong."""

    spans: dict[int, str] = Field(default_factory=dict)
    """From which turn on the session worked on which task."""
    last: int = 0
    time: int = 0
    """When its last turn was filed."""
    shell_changes: dict[int, list[str]] = Field(default_factory=dict)
    """The files that each turn changed through the shell."""

    def task_at(self, turn: int) -> str:
        """The task that a turn belongs to."""
        started = [start for start in self.spans if start <= turn]
        return self.spans[max(started, default=min(self.spans))]


class TasksState(Model):
    tasks: dict[str, Task] = {}
    sessions: dict[str, Filing] = {}
    names: dict[str, str] = {}
    """The task that each present or former name leads to, without regard to case."""
    files: dict[str, str] = {}
    """The same for the files."""
    calls: dict[str, int] = {}
    """The tool calls that have been applied, with their seq."""
    maintained: bool = False
    purged: list[str] = []


tasks = Reducer("tasks", version=2, state=TasksState, streams=("workspace",))


def _task_of(state: TasksState, event: own.TaskEvent) -> Task:
    """If damage has cost the event that named the task, its other events still count."""
    if event.task not in state.tasks:
        file = f"{short_hash(event.task)}.md"
        name_task(state, own.TaskNamed(task=event.task, name=event.task, file=file, by="model", language="en", time=0))
    return state.tasks[event.task]


def _release(index: dict[str, str], name: str, id: str) -> None:
    if index.get(fold_case(name)) == id:
        del index[fold_case(name)]


def _set_file(state: TasksState, id: str, file: str) -> None:
    _release(state.files, state.tasks[id].file, id)
    state.tasks[id].file = file
    state.files[fold_case(file)] = id


def _link(state: TasksState, id: str, continues: str | None) -> None:
    task = state.tasks[id]
    if before := state.tasks.get(task.continues or ""):
        before.followers.remove(id)
        _follow(state, before)
    earlier = state.tasks.get(continues or "")
    task.continues = (earlier.continues or continues) if earlier else None
    if task.continues:
        state.tasks[task.continues].followers.append(id)
        _follow(state, task)


def _follow(state: TasksState, changed: Task) -> None:
    """Unless someone has set it, a task's status follows its own turns, or those that continue it."""
    task = state.tasks.get(changed.continues or "", changed)
    followers = (state.tasks[id] for id in task.followers)
    later = [one for one in followers if one.is_there and not one.talk and one.updated > task.updated]
    later.sort(key=lambda one: one.updated)
    statuses = [task.progress, *(one.status for one in later if one.takes_over)]
    if "status" not in task.changed and (later or task.continued):
        task.status = statuses[-1]
    task.continued = later[-1].updated if later else 0


@tasks.on(own.TaskLinked)
def link(state: TasksState, event: own.TaskLinked) -> None:
    _task_of(state, event).takes_over = event.takes_over
    _link(state, event.task, event.continues)


@tasks.on(own.WorkspaceMaintained)
def maintain(state: TasksState, event: own.WorkspaceMaintained) -> None:
    state.maintained = True


@tasks.on(own.TaskNamed)
def name_task(state: TasksState, event: own.TaskNamed) -> None:
    task = state.tasks.get(event.task)
    if task is None:
        task = Task(name=event.name, file=event.file, language=event.language, updated=event.time, auto=True)
        task.began = event.time
        state.tasks[event.task], task.named_after = task, event.continues
        _link(state, event.task, event.continues)
    elif task.named_by == "kbproj" and event.by != "person":
        _release(state.names, task.name, event.task)
    elif task.named_by == "person" and event.by == "model":  # The person's name stays. The model's leads to it too.
        task.former_names.append(event.name)
        state.names.setdefault(fold_case(event.name), event.task)
        return
    elif task.name != event.name:
        task.former_names.append(task.name)
    task.name, task.named_by, task.presence = event.name, event.by, "present"
    task.auto = task.auto and event.by != "model"
    _set_file(state, event.task, event.file)
    holder = state.tasks.get(state.names.get(fold_case(event.name), ""))
    if holder is None or holder.presence != "present" or fold_case(holder.name) != fold_case(event.name):
        state.names[fold_case(event.name)] = event.task


@tasks.on(own.TaskMoved)
def move(state: TasksState, event: own.TaskMoved) -> None:
    task = _task_of(state, event)
    task.moved, task.presence = True, "present"
    _set_file(state, event.task, event.file)


@tasks.on(own.TaskWritten)
def write(state: TasksState, event: own.TaskWritten) -> None:
    task, origin = _task_of(state, event), event.origin
    if state.calls.setdefault(origin.key, event.seq) != event.seq:
        return
    if origin.imported and task.edits and task.edits.adopted:
        return
    change = change_by(origin, event.time)
    for part, items in event.sections.items():
        if may_overwrite(task.changed.get(part), change):
            task.changed[part] = change
            _write_section(task, part, items, event)
    if event.status and may_overwrite(task.changed.get("status"), change):
        task.status, task.changed["status"] = event.status, change
    if event.note:
        id = short_hash(origin.key)
        task.notes.append(
            Note(
                id=id, seq=event.seq, time=event.time, text=event.note, session=origin.session, imported=origin.imported
            )
        )
    task.auto = task.talk = False
    task.updated = max(task.updated, event.time)
    if not origin.imported:
        task.presence = "present"
    _follow(state, task)


def _write_section(task: Task, part: str, written: list[str], event: own.TaskWritten) -> None:
    session = event.origin.session
    # A model sees credentials masked. Writing such an item back does not replace the original.
    originals = {mask(item): item for item in task.sections.get(part, []) if MASK not in item}
    items = [originals.get(item, item) for item in written]
    kept = [item for item in task.unseen(part, session, event.session_began) if item not in items]
    task.replace_items(part, items + kept, Addition(seq=event.seq, time=event.time, session=session))
    task.shown.setdefault(session, {})[part] = event.seq  # The reply shows what was kept.


@tasks.on(own.TaskShown)
def show(state: TasksState, event: own.TaskShown) -> None:
    task = _task_of(state, event)
    if event.origin:
        state.calls[event.origin.key] = event.seq
    task.shown[event.session] = dict.fromkeys(task.sections, event.seq)


@tasks.on(own.TurnsFiled)
def file_turns(state: TasksState, event: own.TurnsFiled) -> None:
    task = _task_of(state, event)
    filing = state.sessions.setdefault(event.session, Filing())
    if not filing.spans or filing.task_at(event.first) != event.task:
        filing.spans[event.first] = event.task
    filing.last, filing.time = max(filing.last, event.last), max(filing.time, event.time)
    task.updated = max(task.updated, event.time)
    task.talk = event.progress == "talk" and task.auto and task.edits is None
    task.progress = "active" if event.progress == "talk" else event.progress
    if "status" not in task.changed:
        task.status = task.progress
    _follow(state, task)
    _add_sources(task, [event.session])


@tasks.on(own.FilesChanged)
def note_shell_changes(state: TasksState, event: own.FilesChanged) -> None:
    changes = state.sessions.setdefault(event.session, Filing()).shell_changes
    changes[event.turn] = list(dict.fromkeys([*changes.get(event.turn, []), *event.paths]))


@tasks.on(own.TurnsMoved)
def move_turns(state: TasksState, event: own.TurnsMoved) -> None:
    filing = state.sessions.setdefault(event.session, Filing())
    for start, id in filing.spans.items():
        if id == event.source:
            filing.spans[start] = event.task
    _add_sources(_task_of(state, event), [event.session])
    if event.source in state.tasks:
        _leave(state, event.source, event.session)


def _add_sources(task: Task, sessions: list[str]) -> None:
    task.sources += [session for session in dict.fromkeys(sessions) if session not in task.sources]


def _leave(state: TasksState, id: str, session: str) -> None:
    """An automatic task goes with its last session, unless a person has written in it."""
    task = state.tasks[id]
    task.sources = [source for source in task.sources if source != session]
    if not task.sources and task.edits is None and task.named_by != "person":
        task.presence = "absorbed"
        _release(state.names, task.name, id)
        _release(state.files, task.file, id)
        _follow(state, task)


@tasks.on(own.SessionPurged)
def purge(state: TasksState, event: own.SessionPurged) -> None:
    state.purged.append(event.session)
    state.sessions.pop(event.session, None)
    for id, task in state.tasks.items():
        task.notes = [note for note in task.notes if note.session != event.session]
        if task.auto and event.session in task.sources:
            _leave(state, id, event.session)


@tasks.on(own.TaskDeleted)
def delete(state: TasksState, event: own.TaskDeleted) -> None:
    _task_of(state, event).presence = "lost" if event.with_folder else "deleted"
    _follow(state, state.tasks[event.task])


@tasks.on(own.TaskRestored)
def restore(state: TasksState, event: own.TaskRestored) -> None:
    _task_of(state, event).presence = "present"
    _follow(state, state.tasks[event.task])


@tasks.on(own.TaskEdited)
def take_edit(state: TasksState, event: own.TaskEdited) -> None:
    task = _task_of(state, event)
    edits = task.edits = task.edits or Edits()
    task.presence, task.talk = "present", False
    if event.adopted:
        _adopt(task, edits, event)
    # An adopted item is as old as its document says. It counts as a person's only if they typed it in front of us.
    added = (event.updated or 0) if event.adopted else event.time
    for part, items in event.sections.items():
        task.replace_items(part, items, Addition(seq=event.seq, time=added, typed=not event.adopted))
        task.changed[part], edits.last_seq[part] = LastChange(time=added), event.seq
    if event.status:
        task.status = event.status
        if not (event.adopted and event.status == "active"):  # Every document starts out so.
            task.changed["status"] = LastChange(time=event.time)
    if event.updated and (event.adopted or event.updated > task.updated):
        task.updated = event.updated
    _add_sources(task, event.sources)
    for session, starts in event.claims.items():
        _claim(state, session, starts, event.task)
    edits.verbatim.update(event.verbatim)
    if event.order is not None:
        edits.order = event.order
    if event.chunk_order is not None:
        _take_section_8(edits, event, event.chunk_order)
    _follow(state, task)


def _adopt(task: Task, edits: Edits, event: own.TaskEdited) -> None:
    """The file is complete, so it overrides whatever came from old calls."""
    edits.adopted, task.auto = True, False
    task.notes = [note for note in task.notes if not note.imported]
    for part in [part for part in task.sections if task.changed[part].imported]:
        del task.sections[part], task.additions[part]
    task.sources = list(dict.fromkeys([*event.sources, *task.sources]))


def _claim(state: TasksState, session: str, starts: list[int], id: str) -> None:
    """A document that lists a session takes its turns from any automatic task, but from no named one."""
    filing = state.sessions.setdefault(session, Filing())
    for start, other in list(filing.spans.items()):
        if state.tasks[other].auto and other != id:
            del filing.spans[start]
            _leave(state, other, session)
    for start in starts:
        filing.spans.setdefault(start, id)


def _take_section_8(edits: Edits, event: own.TaskEdited, order: list[str]) -> None:
    present = set(order)
    chunks = edits.chunks | {chunk.id: chunk for chunk in event.chunks}
    # A turn that is merely absent may have been trimmed. Only deleting hides one.
    edits.chunks = {id: chunk for id, chunk in chunks.items() if id in present or not is_typed(id)}
    deleted = dict.fromkeys(edits.deleted + event.deleted)
    edits.deleted = [id for id in deleted if id not in present and not is_typed(id)]
    edits.chunk_order = order
