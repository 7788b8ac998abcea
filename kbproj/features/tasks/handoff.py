"""Where a task stands, by its turns alone: what it is for, what is left, what fails, and how the work stopped."""

import re
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, TypeVar

from kbproj.base import sentences
from kbproj.features.tasks.document.format import TurnId
from kbproj.projections.journal import Command, Goal, Quote, Todo, Todos, Turn

T = TypeVar("T")

Standing = Literal["talk", "active", "done", "blocked"]

_MOST_FAILING = 3
_RECENT_TURNS = 15
"""A failure that nobody has come back to in this many turns is no longer offered as open."""
# These fail to give an answer, not because something is wrong.
_PROBES = frozenset(
    "ls dir cat type head tail grep rg egrep find which where command test [ diff cmp stat pgrep select-string".split()  # noqa: SIM905
)
_CALLS_OF_AN_INQUIRY = 2
_REMEMBERING = ("kb_recall", "memory_search", "memory")
"""A question about the past that these answer is no work of its own."""
_PREAMBLE = re.compile(r"^(?:\s*(?:cd|pushd|set-location|source|export|\.) [^;&\n]*(?:&&|;|\n))*", re.IGNORECASE)
_LAUNCHERS = re.compile(r"^(?:\w+=\S* |sudo |time |timeout \d+ |npx |uv run |poetry run |\S*python[\d.]* -m )+")


class FiledTurn(NamedTuple):
    """A turn of one of a task's sessions."""

    session: str
    turn: Turn
    changed: list[str]
    """The files that it changed: by tool, through the shell, or through a subagent."""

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

    def __post_init__(self) -> None:
        for session, turn, _ in self.turns:
            for name in ("goal", "todos", "plan", "summary"):
                if latest := getattr(turn, name):
                    setattr(self, name, Cited(latest, session, turn.started, latest.seq))
        if self.goal and self.goal.value.phase == "cleared":
            self.goal = None

    @property
    def request(self) -> Words | None:
        """The question that started the work. Small talk before it, and a bare "continue", do not count."""
        asked = [at for at, filed in enumerate(self.turns) if sentences.has_topic(filed.turn.question)]
        first_work = next((at for at, filed in enumerate(self.turns) if filed.did_work), 0)
        leading_up = [at for at in asked if at <= first_work]
        if not asked:
            return None
        # Of the questions up to the first work, a throwaway is short and a "yes, do that" is shorter.
        session, turn, _ = self.turns[max(leading_up or asked[:1], key=lambda at: len(self.turns[at].turn.question))]
        return Words(turn.question, session, turn.started, turn.seq)

    @property
    def objective(self) -> Words | None:
        """The goal, or else the request."""
        if self.goal:
            return Words(self.goal.value.objective, self.goal.session, self.goal.time, self.goal.seq)
        return self.request

    @property
    def open_todos(self) -> list[Todo]:
        """What the model's last list had not ticked off."""
        return [todo for todo in self.todos.value.items if todo.status != "completed"] if self.todos else []

    @property
    def failing(self) -> list[Cited[Command]]:
        """The latest commands that failed, and that have not been seen to pass since."""
        failed: dict[tuple[str, ...], Cited[Command]] = {}
        for session, turn, _ in self.turns[-_RECENT_TURNS:]:
            for command in turn.commands:
                words = _essential_words(command.text)
                failed.pop(words, None)
                if command.exit_code == 0:  # Running all the tests also runs the one that failed.
                    failed = {other: cited for other, cited in failed.items() if not _covers(words, other)}
                elif words and words[0].lower() not in _PROBES:
                    failed[words] = Cited(command, session, turn.started, command.seq)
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
        """What the goal and the to-dos say. A task that was done is active again once more work follows."""
        worked = [filed.turn for filed in self.turns if filed.did_work]
        if not worked:
            return "talk"
        last = worked[-1]
        if self.goal and self.goal.value.phase != "complete":
            return "blocked" if self.goal.value.phase == "blocked" else "active"
        ticked_off = last.todos is not None and bool(last.todos.items) and not self.open_todos
        reached = last.goal is not None and last.goal.phase == "complete"
        return "done" if reached or ticked_off else "active"


def _essential_words(command: str) -> tuple[str, ...]:
    """The program and its operands, without how it is launched, its options, and where its output goes."""
    bare = _LAUNCHERS.sub("", _PREAMBLE.sub("", command).strip())
    words = re.split(r"\|(?!\|)|\d?>", bare, maxsplit=1)[0].split()
    return tuple(word for at, word in enumerate(words) if at == 0 or not word.startswith("-"))


def _covers(passed: tuple[str, ...], failed: tuple[str, ...]) -> bool:
    """Whether a command that passed did all that one which failed had tried."""
    if not passed or passed[0] != failed[0] or len(passed) > len(failed):
        return False
    return all(theirs.startswith(ours) for ours, theirs in zip(passed, failed, strict=False))
