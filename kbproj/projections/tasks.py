"""Each task's sections 1-7, status and source sessions, and which turns belong to it."""

from typing import Literal

from pydantic import Field

from kbproj.base.masking import MASK, mask, one_line
from kbproj.base.model import Model
from kbproj.base.paths import short_hash
from kbproj.events.own import (
    Chunk,
    SessionPurged,
    TaskDeleted,
    TaskEdited,
    TaskNamed,
    TaskShown,
    TaskWritten,
    TurnsFiled,
    TurnsMoved,
    WorkspaceMaintained,
    is_typed,
)
from kbproj.fold.reducer import Reducer

_LIVE = -1


class Note(Model):
    id: str
    time: int
    text: str
    session: str
    imported: bool


class Handiwork(Model):
    """What a file has contributed: adopted text and hand edits."""

    adopted: bool = False
    verbatim: dict[str, str] = {}
    order: list[str] | None = None
    chunks: dict[str, Chunk] = {}
    chunk_order: list[str] = []
    struck: list[str] = []
    typed: dict[str, list[str]] = {}
    """Items that a person added. A session must have seen them before its write can replace them."""
    shown: dict[str, list[str]] = {}
    """For each section, the sessions that have."""


class Task(Model):
    name: str
    file: str
    auto: bool
    updated: int
    former_names: list[str] = Field(default_factory=list)
    presence: Literal["present", "deleted", "absorbed"] = "present"
    """`absorbed`: it was named automatically, and all its turns have moved to other tasks."""
    status: str = "进行中"
    sources: list[str] = Field(default_factory=list)
    sections: dict[str, list[str]] = Field(default_factory=dict)
    notes: list[Note] = Field(default_factory=list)
    changed: dict[str, int] = Field(default_factory=dict)
    """For each part: the time of the imported call that last changed it, or -1 if it was changed live."""
    hand: Handiwork | None = None


class Filing(Model):
    spans: dict[int, str] = Field(default_factory=dict)
    """From which turn on a session worked on which task."""
    last: int = 0

    def task_at(self, turn: int) -> str:
        return self.spans[max((start for start in self.spans if start <= turn), default=min(self.spans))]


class TasksState(Model):
    tasks: dict[str, Task] = {}
    sessions: dict[str, Filing] = {}
    calls: dict[str, int] = {}
    """The tool calls that have been applied, with their seq."""
    maintained: bool = False
    purged: list[str] = []


tasks = Reducer("tasks", version=1, state=TasksState, streams=("workspace",))


@tasks.on(WorkspaceMaintained)
def maintain(state: TasksState, event: WorkspaceMaintained) -> None:
    state.maintained = True


@tasks.on(TaskNamed)
def name_task(state: TasksState, event: TaskNamed) -> None:
    if (task := state.tasks.get(event.task)) is None:
        state.tasks[event.task] = Task(name=event.name, file=event.file, auto=event.auto, updated=event.time)
        return
    if task.name != event.name and not task.auto:
        task.former_names.append(task.name)
    task.name, task.file, task.auto, task.presence = event.name, event.file, event.auto, "present"


@tasks.on(TaskWritten)
def write(state: TasksState, event: TaskWritten) -> None:
    task, origin = state.tasks[event.task], event.origin
    if state.calls.setdefault(origin.key, event.seq) != event.seq:
        return
    if origin.imported and task.hand and task.hand.adopted:
        return

    def claim(part: str) -> bool:
        if origin.imported and not _LIVE != task.changed.get(part, 0) <= event.time:
            return False
        task.changed[part] = event.time if origin.imported else _LIVE
        return True

    for part, items in event.sections.items():
        if claim(part):
            # A model sees credentials masked. Writing such an item back does not replace the original.
            originals = {mask(item): item for item in task.sections.get(part, []) if MASK not in item}
            items = [originals.get(item, item) if MASK in item else item for item in items]
            task.sections[part] = items + _unseen(task.hand, part, items, origin.session) if task.hand else items
    if event.status and claim("status"):
        task.status = event.status
    if event.note:
        id = short_hash(origin.key)
        task.notes.append(
            Note(id=id, time=event.time, text=event.note, session=origin.session, imported=origin.imported)
        )
    task.auto, task.updated = False, max(task.updated, event.time)
    if not origin.imported:
        task.presence = "present"


def _unseen(hand: Handiwork, part: str, items: list[str], session: str) -> list[str]:
    """A person's items that a write must keep. The tool's answer shows them, so the next write may drop them."""
    typed = hand.typed.get(part, [])
    if not typed:
        return []
    if session not in hand.shown.get(part, []):
        hand.shown.setdefault(part, []).append(session)
        return [item for item in typed if item not in items]
    hand.typed[part] = [item for item in typed if item in items]
    return []


@tasks.on(TaskShown)
def show(state: TasksState, event: TaskShown) -> None:
    if hand := state.tasks[event.task].hand:
        hand.shown = {part: [*hand.shown.get(part, []), event.session] for part in hand.typed}


@tasks.on(TurnsFiled)
def file_turns(state: TasksState, event: TurnsFiled) -> None:
    task = state.tasks[event.task]
    filing = state.sessions.setdefault(event.session, Filing())
    if not filing.spans or filing.task_at(event.first) != event.task:
        filing.spans[event.first] = event.task
    filing.last = max(filing.last, event.last)
    task.updated = max(task.updated, event.time)
    _add_sources(task, [event.session])


@tasks.on(TurnsMoved)
def move_turns(state: TasksState, event: TurnsMoved) -> None:
    filing = state.sessions[event.session]
    filing.spans = {start: event.task if task == event.source else task for start, task in filing.spans.items()}
    _add_sources(state.tasks[event.task], [event.session])
    _leave(state.tasks[event.source], event.session)


def _add_sources(task: Task, sessions: list[str]) -> None:
    task.sources += [session for session in dict.fromkeys(sessions) if session not in task.sources]


def _leave(task: Task, session: str) -> None:
    task.sources = [source for source in task.sources if source != session]
    if not task.sources and task.hand is None and task.presence == "present":
        task.presence = "absorbed"


@tasks.on(SessionPurged)
def purge(state: TasksState, event: SessionPurged) -> None:
    state.purged.append(event.session)
    state.sessions.pop(event.session, None)
    for task in state.tasks.values():
        task.notes = [note for note in task.notes if note.session != event.session]
        if task.auto and event.session in task.sources:
            _leave(task, event.session)


@tasks.on(TaskDeleted)
def delete(state: TasksState, event: TaskDeleted) -> None:
    state.tasks[event.task].presence = "deleted"


@tasks.on(TaskEdited)
def take_edit(state: TasksState, event: TaskEdited) -> None:
    task = state.tasks[event.task]
    hand = task.hand = task.hand or Handiwork()
    task.presence = "present"
    if event.adopted:  # The file is complete, so it overrides whatever came from old calls.
        hand.adopted, task.auto = True, False
        task.notes = [note for note in task.notes if not note.imported]
        task.sections = {part: items for part, items in task.sections.items() if task.changed.get(part) == _LIVE}
        task.sources = [*event.sources, *(source for source in task.sources if source not in event.sources)]
    for part, items in event.sections.items():
        if not event.adopted:
            typed = hand.typed.get(part, [])
            old = {one_line(form) for item in task.sections.get(part, []) for form in (item, mask(item))}
            hand.typed[part], hand.shown[part] = (
                [item for item in items if item in typed or one_line(item) not in old],
                [],
            )
        task.sections[part], task.changed[part] = items, _LIVE
    if event.status:
        task.status, task.changed["status"] = event.status, _LIVE
    if event.updated and (event.adopted or event.updated > task.updated):
        task.updated = event.updated
    _add_sources(task, event.sources)
    for session, starts in event.claims.items():
        _bind(state, session, starts, event.task)
    hand.verbatim |= event.verbatim
    hand.order = hand.order if event.order is None else event.order
    if event.chunk_order is not None:
        _take_section_8(hand, event, event.chunk_order)


def _bind(state: TasksState, session: str, starts: list[int], task: str) -> None:
    """A document that lists a session takes its turns from any automatic task, but from no named one."""
    filing = state.sessions.setdefault(session, Filing())
    for start, other in list(filing.spans.items()):
        if state.tasks[other].auto and other != task:
            del filing.spans[start]
            _leave(state.tasks[other], session)
    for start in starts:
        filing.spans.setdefault(start, task)


def _take_section_8(hand: Handiwork, event: TaskEdited, order: list[str]) -> None:
    present = set(order)
    chunks = hand.chunks | {chunk.id: chunk for chunk in event.chunks}
    # A turn that is merely absent may be so because the file is an older version. Only striking hides one.
    hand.chunks = {id: chunk for id, chunk in chunks.items() if id in present or not is_typed(id)}
    hand.struck = [id for id in dict.fromkeys(hand.struck + event.struck) if id not in present and not is_typed(id)]
    hand.chunk_order = order
