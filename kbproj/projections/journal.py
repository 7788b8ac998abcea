"""A digest of each turn, which becomes section 8 of a task document."""

from typing import Any

from pydantic import Field

from kbproj.base.masking import cut, mask
from kbproj.base.model import Model
from kbproj.events.session import AssistantSaid, Forked, SessionStarted, ToolFinished, TurnEnded, TurnStarted, UserSaid
from kbproj.fold.reducer import Reducer

QUESTION_LENGTH = 300
ANSWER_LENGTH = 500


class Turn(Model):
    turn: int
    started: int
    ended: int | None = None
    status: str = "running"
    question: str = ""
    answer: str = ""
    changed: list[str] = Field(default_factory=list)
    read: list[str] = Field(default_factory=list)
    tools: dict[str, int] = Field(default_factory=dict)
    failures: int = 0


class Call(Model):
    """A successful `knowledge_base` or `memory` call that wrote something. `import` derives events from these."""

    tool: str
    turn: int
    call: str
    time: int
    arguments: dict[str, Any]


class JournalState(Model):
    workspace: str = ""
    parent: str | None = None
    subagent: bool = False
    created: int = 0
    turns: list[Turn] = []
    calls: list[Call] = []
    draft: str = Field("", exclude=True)
    """The latest answer, whole. Most are superseded within the batch, so masking waits until it ends."""

    def running(self) -> Turn | None:
        return self.turns[-1] if self.turns and self.turns[-1].ended is None else None


def digest_answer(state: JournalState) -> None:
    if state.draft:
        state.turns[-1].answer = cut(mask(state.draft).strip(), ANSWER_LENGTH)
        state.draft = ""


journal = Reducer("journal", version=1, state=JournalState, settle=digest_answer)


@journal.on(SessionStarted)
def note_session(state: JournalState, event: SessionStarted) -> None:
    state.workspace, state.created = event.workspace, event.time
    state.parent, state.subagent = event.parent, event.subagent


@journal.on(Forked)
def drop_inherited(state: JournalState, event: Forked) -> None:
    state.turns, state.calls, state.draft = [], [], ""


@journal.on(TurnStarted)
def open_turn(state: JournalState, event: TurnStarted) -> None:
    close_turn(state, TurnEnded(event.seq, event.time, "interrupted"))
    state.turns.append(Turn(turn=event.turn, started=event.time))


@journal.on(TurnEnded)
def close_turn(state: JournalState, event: TurnEnded) -> None:
    if turn := state.running():
        digest_answer(state)
        turn.status, turn.ended = event.reason, event.time


@journal.on(UserSaid)
def note_question(state: JournalState, event: UserSaid) -> None:
    if (turn := state.running()) and not turn.question:
        turn.question = cut(mask(event.text).strip(), QUESTION_LENGTH)


@journal.on(AssistantSaid)
def note_answer(state: JournalState, event: AssistantSaid) -> None:
    if state.running():
        state.draft = event.text


@journal.on(ToolFinished)
def note_tool(state: JournalState, event: ToolFinished) -> None:
    if not (turn := state.running()):
        return
    if event.name:
        turn.tools[event.name] = turn.tools.get(event.name, 0) + 1
    if event.failed:
        turn.failures += 1
    elif event.shown:
        files = turn.changed if event.changed else turn.read
        if event.shown not in files:
            files.append(event.shown)
    elif (given := event.arguments) and given.get("action") in ("write", "forget"):
        state.calls.append(Call(tool=event.name, turn=turn.turn, call=event.call, time=event.started, arguments=given))
