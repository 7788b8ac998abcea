"""Which task a session's turns belong to, and what the model's writes do to that."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from kbproj.base import paths, sentences
from kbproj.base.errors import KbError
from kbproj.base.languages import Language
from kbproj.base.masking import MASK, mask
from kbproj.base.text import one_line
from kbproj.events.own import FilesChanged, Origin, TaskShown, TaskWritten, TurnsFiled, TurnsMoved
from kbproj.features.tasks.book import TaskBook
from kbproj.features.tasks.handoff import Handoff
from kbproj.features.tasks.linking import Link, Linker, first_plan, relink_later, set_link
from kbproj.features.tasks.names import name_from, subject_of
from kbproj.features.tasks.turns import TurnReader
from kbproj.projections.journal import JournalState, Turn, journal

_MOST_SHELL_CHANGES = 200


@dataclass
class Write:
    """What a model writes to a task. With no name, it means its session's own."""

    name: str | None = None
    sections: dict[str, list[str]] = field(default_factory=dict)
    status: str | None = None
    note: str | None = None


def _end(turn: Turn) -> int:
    return turn.ended or turn.started


class Filer:
    """Files the turns of one session. Its user holds the book's lock."""

    def __init__(self, book: TaskBook, session: str, live: JournalState | None = None) -> None:
        """`live` stands in for the journal of a session that is not logged."""
        self.book = book
        self.session = session
        self._stream = book.app.store.session(session)
        self._live = live

    @cached_property
    def journal(self) -> JournalState:
        """The session as the log has it."""
        return self.book.app.projector.state(self._stream, journal)

    def _language(self, first_text: str) -> Language:
        return self.book.app.language_for((self._live or self.journal).language, first_text)

    def _automatic_name(self, id: str, continued: str | None) -> str:
        subject = subject_of(self.journal)
        if continued and not sentences.has_topic(subject):
            return self.book.free_name(self.book.state.tasks[continued].name, id)
        return self.book.free_name(name_from(subject, self._language(subject)), id)

    def _open_automatic(self, time: int, first_text: str = "") -> str:
        """A task of the session's own. Only a name that someone chose joins sessions."""
        id = self.book.new_id(f"auto-{paths.short_hash(self.session, 12)}")
        link = Linker(self.book, self.session, self.journal, id).by_opening()
        briefed = link.continues if self.journal.briefed else None
        self.book.name(id, self._automatic_name(id, briefed), "kbproj", self._language(first_text), time, briefed)
        set_link(self.book, id, link, time)
        return id

    def _check_link(self, id: str) -> None:
        """An automatic task's first to-dos show which task it continues. They are judged when their turn is filed."""
        task, planned = self.book.state.tasks[id], first_plan(self.journal)
        filing = self.book.state.sessions.get(self.session)
        if task.named_by == "kbproj" and planned and (filing is None or filing.time < _end(planned)):
            linker = Linker(self.book, self.session, self.journal, id)
            set_link(self.book, id, linker.by_plan(planned, Link(task.continues, task.takes_over)), _end(planned))

    def _improve_name(self, id: str, time: int) -> None:
        """An automatic name gives way to a title, a goal or a real question, and never keeps a credential."""
        task, state = self.book.state.tasks[id], self.journal
        if task.named_by != "kbproj" or task.presence != "present" or task.sources[:1] != [self.session]:
            return
        first = state.first_question
        name = self._automatic_name(id, task.named_after)
        is_renumbered = task.name.startswith(f"{name} (")
        if name != task.name and not is_renumbered and (subject_of(state) != first or MASK in first):
            self.book.name(id, name, "kbproj", task.language, time)

    def _unfiled(self, *, before: int | None, running: bool) -> list[Turn]:
        """The last turn that was filed comes again, because a tool may have filed it while it was running."""
        filing = self.book.state.sessions.get(self.session)
        with self.book.app.projector.holding(self._stream, journal) as state:
            turns = state.turns[bisect_left(state.turns, filing.last if filing else 0, key=attrgetter("turn")) :]
        return [
            turn for turn in turns if (running or turn.ended is not None) and (before is None or turn.turn < before)
        ]

    def file_turns(self, *, before: int | None = None, running: bool = False) -> set[str]:
        """File the turns that are not filed yet, opening a task if need be. Gives the tasks concerned."""
        turns = self._unfiled(before=before, running=running)
        self._note_shell_changes(turns)
        if self.journal.subagent:
            return set(filter(None, [self.own_task()]))
        if self.book.current(self.session) is None:
            opening = next((turn for turn in turns if turn.question or turn.goal), None)
            if opening is None:
                return set()
            id = self._open_automatic(_end(opening))
            self._file(id, turns, first=0)
            relink_later(self.book, id)
            return {id}
        filing, concerned = self.book.state.sessions[self.session], set()
        for id, run in groupby(turns, key=lambda turn: filing.task_at(turn.turn)):
            self._file(id, list(run))
            self._improve_name(id, self.book.state.tasks[id].updated)
            concerned.add(id)
        return concerned

    def _file(self, id: str, run: list[Turn], first: int | None = None) -> None:
        self._check_link(id)
        state = self.book.state
        task, filing, reader = state.tasks[id], state.sessions.get(self.session), TurnReader(self.book.app, state)
        turns = {filed.id: filed for filed in reader.turns(id, task)}
        workspace = self.journal.workspace
        turns |= {filed.id: filed for filed in (reader.filed(self.session, turn, workspace) for turn in run)}
        progress = Handoff(sorted(turns.values(), key=lambda filed: filed.turn.started)).standing
        time = max(map(_end, run))
        is_news = (
            filing is None or not filing.spans or run[-1].turn > filing.last or time > max(filing.time, task.updated)
        )
        if is_news or (task.talk and progress != "talk"):
            first = run[0].turn if first is None else first
            event = TurnsFiled(
                task=id, session=self.session, first=first, last=run[-1].turn, progress=progress, time=time
            )
            self.book.log(event)

    def _note_shell_changes(self, turns: list[Turn]) -> None:
        filing = self.book.state.sessions.get(self.session)
        for turn in turns:
            if filing and turn.turn in filing.shell_changes and turn.ended is not None and turn.turn <= filing.last:
                continue
            found = list(dict.fromkeys(_shell_targets(turn, self.journal.workspace)))[:_MOST_SHELL_CHANGES]
            self.note_changes(turn.turn, found, _end(turn))

    def note_changes(self, turn: int, files: list[str], time: int) -> None:
        """Log files that a turn changed through the shell, unless that is known."""
        filing = self.book.state.sessions.get(self.session)
        known = filing.shell_changes.get(turn, []) if filing else []
        if new := [file for file in files if file not in known]:
            self.book.log(FilesChanged(session=self.session, turn=turn, paths=new, time=time))

    def own_task(self) -> str | None:
        """The task that the session works on. A subagent works on its parent's."""
        state = self._live or self.journal
        return self.book.current(state.parent or self.session if state.subagent else self.session)

    def join(self, id: str, origin: Origin, time: int) -> set[str]:
        """From this turn on the session works on a task, to which its automatic one's turns move too."""
        current = self.own_task()
        if (self._live or self.journal).subagent:
            return {id}
        if current and current != id and self.book.state.tasks[current].auto:
            self.book.log(TurnsMoved(task=id, session=self.session, source=current, time=time))
        first = origin.turn if current else 0
        task = self.book.state.tasks[id]
        progress = task.status if task.status in ("done", "blocked") else "active"
        event = {"task": id, "session": self.session, "first": first, "last": origin.turn, "progress": progress}
        self.book.log(TurnsFiled.model_validate(event | {"time": time}))
        return {id, current or id}

    def _task_for(self, write: Write, origin: Origin, time: int) -> str:
        current, texts = (
            self.own_task(),
            [write.name or "", *(item for items in write.sections.values() for item in items)],
        )
        if not write.name:
            return current or self._open_automatic(time, " ".join(texts))
        if id := self.book.find(write.name):
            return id
        before = self.book.state.tasks[current] if current else None
        if current and before and origin.imported and before.edits and before.edits.adopted:
            return current  # The document lists this session under another name: someone has renamed the task.
        is_alone = (
            before is not None and before.auto and before.sources == [self.session] and before.presence == "present"
        )
        id = current if current and is_alone else self.book.new_id(one_line(mask(write.name)))
        self.book.name(id, write.name, "model", self._language(" ".join(texts)), time)
        set_link(self.book, id, Link(), time)
        return id

    def prepare(self, write: Write, origin: Origin, time: int) -> tuple[str, set[str]]:
        """The task that a write is for, created if need be; and every task that this concerns."""
        concerned = self.file_turns(before=origin.turn)
        id = self._task_for(write, origin, time)
        return id, concerned | self.join(id, origin, time)

    def write(self, id: str, write: Write, origin: Origin, time: int) -> None:
        """Log a prepared write."""
        began = (self._live or self.journal).created
        self.book.log(
            TaskWritten(
                task=id,
                origin=origin,
                session_began=began,
                time=time,
                sections=write.sections,
                status=write.status,
                note=write.note,
            )
        )

    def resume(self, id: str, origin: Origin, time: int) -> set[str]:
        """Go on with a task and change nothing in it. Gives every task that this concerns."""
        concerned = self.file_turns(before=origin.turn) | self.join(id, origin, time)
        self.write(id, Write(), origin, time)
        return concerned

    def show(self, id: str, origin: Origin, time: int) -> None:
        """Log that the session has read a task, so that its writes may replace what it saw."""
        if origin.key not in self.book.state.calls:
            self.book.log(TaskShown(task=id, session=self.session, origin=origin, time=time))


def _shell_targets(turn: Turn, workspace: str) -> Iterator[str]:
    """The files in the workspace that a turn's commands are written to change."""
    commands = [command for command in turn.commands if command.exit_code == 0]
    if not commands or not workspace:
        return
    from kbproj.shell import named_targets

    for command in commands:
        with suppress(KbError):
            targets = named_targets("pwsh" if "pwsh" in turn.tools else "bash", command.text, command.folder)
            yield from filter(None, (paths.below(workspace, target) for target in targets))
