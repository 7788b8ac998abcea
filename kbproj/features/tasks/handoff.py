"""Where a task stands, by its turns alone: what it is for, what is left, what fails, and how the work stopped."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Generic, Literal, NamedTuple, TypeVar

from kbproj.base import commands, sentences
from kbproj.base.paths import fold_case
from kbproj.features.tasks.document.format import TurnId
from kbproj.features.tasks.names import request_among
from kbproj.projections.journal import Command, Goal, Quote, Todo, Todos, Turn

T = TypeVar("T")

Standing = Literal["talk", "active", "done", "blocked"]

_ALIKE = 0.7
_MOST_COMPARED = 30
_MOST_FAILING = 3
_RECENT_TURNS = 15
"""A failure that nobody has come back to in this many turns is no longer offered as open."""
_CALLS_OF_AN_INQUIRY = 2
_REMEMBERING = ("kb_recall", "memory_search", "memory")
"""A question about the past that these answer is no work of its own."""


class FiledTurn(NamedTuple):
    """A turn of one of a task's sessions."""

    session: str
    turn: Turn
    changed: list[str]
    """The files that it changed: by tool, through the shell, or through a subagent."""
    workspace: str

    @property
    def id(self) -> TurnId:
        """What a document knows it by."""
        return TurnId(self.session, self.turn.turn)

    @property
    def did_work(self) -> bool:
        """Whether it did more than talk and look something up, or was cut short on its way to that."""
        turn = self.turn
        was_cut_short = turn.status not in ("completed", "forked") and bool(
            turn.tools or sentences.has_topic(turn.question)
        )
        acted = self.changed or turn.commands or turn.delivered or turn.subagents
        lookups = sum(count for name, count in turn.tools.items() if name not in _REMEMBERING)
        looked_into_it = lookups >= _CALLS_OF_AN_INQUIRY
        return bool(acted or looked_into_it or turn.goal or turn.todos or turn.plan or was_cut_short)

    @property
    def is_chore(self) -> bool:
        """Whether it left nothing to go on with, as a commit or a look-up does."""
        turn = self.turn
        planned = turn.goal or turn.todos or turn.plan or turn.remarks
        went_well = turn.status == "completed" and not any(command.failed for command in turn.commands)
        return went_well and not (self.changed or planned or sentences.leaves_open(turn.answer_end))


@dataclass(frozen=True)
class Cited(Generic[T]):
    """Something from a turn, with the session and the time that it comes from."""

    value: T
    session: str
    time: int
    seq: int


class Words(NamedTuple):
    """Some of the person's words, or a goal's."""

    text: str
    session: str
    time: int
    seq: int


@dataclass
class Handoff:
    """`turns` are the latest, and any earlier ones that still matter, oldest first."""

    turns: list[FiledTurn] = field(default_factory=list)
    unheard: list[Words] = field(default_factory=list)
    """Messages that the last session was sent, but ended before it read."""
    has_start: bool = True
    """The task began in a session that this store has."""
    has_end: bool = True
    """So did its latest turn."""
    goal: Cited[Goal] | None = field(init=False, default=None)
    todos: Cited[Todos] | None = field(init=False, default=None)
    plan: Cited[Quote] | None = field(init=False, default=None)
    summary: Cited[Quote] | None = field(init=False, default=None)
    put_off: list[Todo] = field(init=False, default_factory=list)
    """The open to-dos of a list that was replaced: the person put them off, or a later session took only some."""

    def __post_init__(self) -> None:
        for session, turn, *_ in self.turns:
            if turn.todos:
                self._keep_put_off(session, turn, turn.todos)
            for name in ("goal", "todos", "plan", "summary"):
                if latest := getattr(turn, name):
                    setattr(self, name, Cited(latest, session, turn.started, latest.seq))
        if self.goal and self.goal.value.phase == "cleared":
            self.goal = None

    def _keep_put_off(self, session: str, turn: Turn, new: Todos) -> None:
        if self.todos is None:
            return
        is_other_session = self.todos.session != session
        takes_a_part = is_other_session and len(not_in(new, self.open_todos)) < len(self.open_todos)
        left = self.open_todos if takes_a_part or sentences.puts_off(turn.question) else self.put_off
        self.put_off = [Todo(text=todo.text, status="pending") for todo in not_in(new, left)]

    @property
    def request(self) -> Words | None:
        """The question that started the work."""
        at = request_among([filed.turn for filed in self.turns])
        if at is None:
            return None
        session, turn, *_ = self.turns[at]
        return Words(turn.asked, session, turn.started, turn.seq)

    @property
    def objective(self) -> Words | None:
        """The goal, or else the request."""
        if self.goal:
            return Words(self.goal.value.objective, self.goal.session, self.goal.time, self.goal.seq)
        return self.request

    @property
    def open_todos(self) -> list[Todo]:
        """What the model's last list had not ticked off, and what the person has put off."""
        latest = [todo for todo in self.todos.value.items if todo.status != "completed"] if self.todos else []
        return [*latest, *self.put_off]

    @property
    def failing(self) -> list[Cited[Command]]:
        """The latest commands that failed, and that have not been seen to pass since."""
        failed: dict[tuple[commands.Step, ...], Cited[Command]] = {}
        for filed in self.turns[-_RECENT_TURNS:]:
            for command in filed.turn.commands:
                steps = commands.steps(command.text, command.folder, filed.workspace)
                # Whether it passed or failed anew, it is the latest word on what it ran.
                failed = {commands.left_after(steps, aims): cited for aims, cited in failed.items()}
                if command.failed:
                    failed[commands.aims(steps)] = Cited(command, filed.session, filed.turn.started, command.seq)
                failed.pop((), None)
        return list(failed.values())[-_MOST_FAILING:]

    def work_since(self, time: int) -> int:
        """How many turns have done work that began, or that a crash ended, after a time."""
        count = 0
        for filed in self.turns:
            was_cut_short = filed.turn.status != "completed" and filed is self.turns[-1] and bool(filed.turn.commands)
            count += filed.did_work and (filed.turn.started > time or was_cut_short)
        return count

    @property
    def standing(self) -> Standing:
        """What the goal and the to-dos say. Work that follows, or a turn that was cut short, keeps a task active."""
        worked = [filed.turn for filed in self.turns if filed.did_work]
        if not worked:
            return "talk"
        last = next((filed.turn for filed in reversed(self.turns) if filed.did_work and not filed.is_chore), worked[-1])
        is_settled = last.status in ("completed", "forked") and not any(
            cited.time >= last.started and commands.runs_check(cited.value.text) for cited in self.failing
        )
        if self.goal and self.goal.value.phase != "complete":
            return "blocked" if self.goal.value.phase == "blocked" else "active"
        ticked_off = last.todos is not None and bool(last.todos.items) and not self.open_todos
        reached = last.goal is not None and last.goal.phase == "complete"
        return "done" if is_settled and (reached or ticked_off) else "active"


def not_in(listed: Todos, todos: list[Todo]) -> list[Todo]:
    """The to-dos that a list does not have, in these words or nearly."""
    texts = [fold_case(todo.text) for todo in listed.items[:_MOST_COMPARED]]
    return [todo for todo in todos[:_MOST_COMPARED] if not get_close_matches(fold_case(todo.text), texts, 1, _ALIKE)]
