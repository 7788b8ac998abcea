"""A digest of each turn of a session: what was asked, said, run and changed. Task documents and briefings draw on it.

Text is masked here, before it is cut, because half a credential is no longer recognised.
"""

import re

from pydantic import Field

from kbproj.base import sentences
from kbproj.base.languages import Language, language_of
from kbproj.base.masking import hide_all, mask
from kbproj.base.model import Model
from kbproj.base.text import cut, cut_middle
from kbproj.events import session as events
from kbproj.fold.reducer import Reducer

QUESTION_LENGTH = 300
ANSWER_LENGTH = 500
LOGGED_CALLS = (
    *(("knowledge_base", action) for action in ("write", "read", "resume")),
    *(("memory", action) for action in ("write", "forget")),
)
"""The tools and actions that leave an event of kbproj's own."""

_READ_LENGTH = 50_000
_MESSAGE_LENGTH = 2000
_CLOSING_LENGTH = 300
_COMMAND_LENGTH = 600
_LINE_LENGTH = 240
_PLAN_LENGTH = 2000
_MOST_RULES = 12
_MOST_SECRETS = 1000
_TURNS_LOOKED_BACK = 20
_BRIEFED = re.compile(r'<kb-briefing task="(\w+)"')


class Quote(Model):
    """Some text, and the event that it comes from."""

    text: str
    seq: int


class Command(Model):
    """A shell command that ran."""

    text: str
    folder: str
    exit_code: int
    error: str = ""
    after_changing: tuple[str, ...] = ()
    """The files that were changed between the command before it and this one."""
    seq: int

    @property
    def failed(self) -> bool:
        """A pipe may have hidden the exit code."""
        return bool(self.exit_code or self.error)


class Goal(Model):
    objective: str
    phase: str
    obstacle: str = ""
    seq: int


class Todo(Model):
    text: str
    status: str


class Todos(Model):
    items: list[Todo]
    seq: int


class Turn(Model):
    """One turn. Its goal, to-dos, plan and summary are there only if it changed them."""

    turn: int
    seq: int = 0
    started: int
    ended: int | None = None
    status: str = "running"
    question: str = ""
    long_question: str = ""
    """More of a question that was too long for that field."""
    remarks: tuple[Quote, ...] = ()
    """What the person said after the question, while the turn ran."""
    rules: tuple[Quote, ...] = ()
    """The person's sentences that say what to do or to leave, wherever in a message they stood."""
    attachments: tuple[str, ...] = ()
    answer: str = ""
    closing: str = ""
    """How an answer ends that was too long to keep. That is where a model says what is left."""
    changed: list[str] = Field(default_factory=list)
    read: list[str] = Field(default_factory=list)
    tools: dict[str, int] = Field(default_factory=dict)
    failures: int = 0
    commands: list[Command] = Field(default_factory=list)
    unfinished: str = ""
    """The last command, if it has not been seen to end."""
    delivered: tuple[str, ...] = ()
    subagents: tuple[str, ...] = ()
    is_goal_round: bool = False
    goal: Goal | None = None
    todos: Todos | None = None
    plan: Quote | None = None
    summary: Quote | None = None

    @property
    def asked(self) -> str:
        """As much of the question as is kept."""
        return self.long_question or self.question

    @property
    def answer_end(self) -> str:
        """How the answer ends. Of a short one, that is all of it."""
        return self.closing or self.answer


class JournalState(Model):
    workspace: str = ""
    parent: str | None = None
    subagent: bool = False
    created: int = 0
    title: str = ""
    language: Language | None = None
    """Of the person's first message."""
    turns: list[Turn] = []
    calls: list[str] = []
    """The `turn/id` of each successful `knowledge_base` or `memory` call that `import` derives events from."""
    queued: list[Quote] = []
    """Messages that the person sent, and that the model has not been given."""
    just_changed: list[str] = []
    """The files that were changed since the last command."""
    early_goal: Goal | None = None
    """One that was set before the first turn."""
    briefed: str = ""
    """The task that the session's first briefing gave in detail."""
    compacted: bool = False
    sandbox: str = ""
    planning: bool = False
    secrets: dict[str, int] = Field({}, repr=False)
    """Credentials that the session has shown, with the seq at which it first did. They are masked where they recur."""
    draft: str = Field("", exclude=True)
    """The latest answer, whole. Most are superseded within the batch, so masking waits until it ends."""

    @property
    def first_question(self) -> str:
        """What the person opened with, or "" if they have said nothing."""
        return next((turn.question for turn in self.turns if turn.question), "")

    def running(self) -> Turn | None:
        """The turn that has not ended, if there is one."""
        if self.turns and self.turns[-1].ended is None:
            return self.turns[-1]
        return None

    def digest(self, text: str, limit: int) -> str:
        """A text of this session as it may be kept."""
        return cut(mask(text[: limit + 20_000], known=self.secrets).strip(), limit)

    def both_ends(self, text: str, limit: int) -> str:
        """The same, for a text that may come to its point after a long paste."""
        return cut_middle(self.digest(text, _READ_LENGTH), limit)

    @property
    def may_write(self) -> bool:
        """Whether DSH's mode lets anything be written in the workspace."""
        return self.sandbox != "read-only" and not self.planning


def keep_answer(state: JournalState) -> None:
    """Give the running turn the latest answer."""
    if not state.draft:
        return
    answer, turn = mask(state.draft, known=state.secrets).strip(), state.turns[-1]
    turn.answer = cut(answer, ANSWER_LENGTH)
    turn.closing = answer[-_CLOSING_LENGTH:] if len(answer) > ANSWER_LENGTH else ""
    state.draft = ""


journal = Reducer("journal", version=2, state=JournalState, settle=keep_answer)


@journal.on(events.SessionStarted)
def note_session(state: JournalState, event: events.SessionStarted) -> None:
    state.workspace, state.created = event.workspace, event.time
    state.parent, state.subagent = event.parent, event.subagent


@journal.on(events.Forked)
def drop_inherited(state: JournalState, event: events.Forked) -> None:
    state.turns, state.calls, state.queued = [], [], []
    state.draft = state.title = state.briefed = ""
    state.compacted = False


@journal.on(events.SecretsSeen)
def note_secrets(state: JournalState, event: events.SecretsSeen) -> None:
    keep_answer(state)  # So that it makes no difference where a batch ends.
    new = [secret for secret in event.values if secret not in state.secrets][: _MOST_SECRETS - len(state.secrets)]
    state.secrets.update(dict.fromkeys(new, event.seq))
    for at in range(len(state.turns))[-_TURNS_LOOKED_BACK:] if new else ():  # It may have come before its label.
        fields = state.turns[at].model_dump()
        if (hidden := hide_all(fields, new)) != fields:
            state.turns[at] = Turn.model_validate(hidden)


@journal.on(events.TurnStarted)
def open_turn(state: JournalState, event: events.TurnStarted) -> None:
    close_turn(state, events.TurnEnded(event.seq, event.time, "interrupted"))
    state.turns.append(Turn(turn=event.turn, seq=event.seq, started=event.time, goal=state.early_goal))
    state.early_goal = None


@journal.on(events.TurnEnded)
def close_turn(state: JournalState, event: events.TurnEnded) -> None:
    if turn := state.running():
        keep_answer(state)
        turn.status, turn.ended = event.reason, event.time


@journal.on(events.UserQueued)
def note_queued(state: JournalState, event: events.UserQueued) -> None:
    state.language = state.language or language_of(event.text)
    state.queued = [*state.queued[-9:], Quote(text=state.both_ends(event.text, _MESSAGE_LENGTH), seq=event.seq)]


@journal.on(events.UserSaid)
def note_message(state: JournalState, event: events.UserSaid) -> None:
    state.language = state.language or language_of(event.text)
    whole = state.digest(event.text, _READ_LENGTH)
    text = cut_middle(whole, _MESSAGE_LENGTH)
    state.queued = [message for message in state.queued if message.text != text][: max(len(state.queued) - 1, 0)]
    turn = state.running()
    if turn is None:
        return
    turn.attachments += tuple(state.digest(name, _LINE_LENGTH) for name in event.attachments)
    if (turn.question or turn.is_goal_round) and text:
        turn.remarks += (Quote(text=text, seq=event.seq),)
    elif text:
        turn.question = cut(text, QUESTION_LENGTH)
        turn.long_question = text if len(text) > QUESTION_LENGTH else ""
    rules = sentences.rules_in(whole)[:_MOST_RULES]
    turn.rules += tuple(Quote(text=cut(rule, _LINE_LENGTH), seq=event.seq) for rule in rules)


@journal.on(events.AssistantSaid)
def note_answer(state: JournalState, event: events.AssistantSaid) -> None:
    if state.running():
        state.draft = event.text


@journal.on(events.CommandStarted)
def note_command(state: JournalState, event: events.CommandStarted) -> None:
    if turn := state.running():
        turn.unfinished = state.digest(event.command, _COMMAND_LENGTH)


@journal.on(events.ToolFinished)
def note_tool(state: JournalState, event: events.ToolFinished) -> None:
    turn = state.running()
    if turn is None:
        return
    if event.name:
        turn.tools[event.name] = turn.tools.get(event.name, 0) + 1
    if event.command:
        command = Command(
            text=state.both_ends(event.command, _COMMAND_LENGTH),
            folder=event.folder,
            exit_code=event.exit_code or 0,
            error=state.digest(event.error, _LINE_LENGTH),
            after_changing=tuple(state.just_changed),
            seq=event.seq,
        )
        turn.commands.append(command)
        turn.unfinished, state.just_changed = "", []
    if event.failed:
        turn.failures += 1
    elif event.shown:
        files = turn.changed if event.changed else turn.read
        if event.shown not in files:
            files.append(event.shown)
        if event.changed and event.shown not in state.just_changed:
            state.just_changed = [*state.just_changed[-9:], event.shown]
    elif event.arguments and (event.name, event.arguments.get("action")) in LOGGED_CALLS:
        state.calls.append(f"{turn.turn}/{event.call}")


@journal.on(events.GoalChanged)
def note_goal(state: JournalState, event: events.GoalChanged) -> None:
    objective, obstacle = state.digest(event.objective, ANSWER_LENGTH), state.digest(event.obstacle, _LINE_LENGTH)
    goal = Goal(objective=objective, phase=event.phase, obstacle=obstacle, seq=event.seq)
    state.language = state.language or language_of(event.objective)
    if state.turns:
        state.turns[-1].goal = goal
    else:
        state.early_goal = goal


@journal.on(events.GoalRoundStarted)
def note_round(state: JournalState, event: events.GoalRoundStarted) -> None:
    if turn := state.running():
        turn.is_goal_round = True


@journal.on(events.TodosWritten)
def note_todos(state: JournalState, event: events.TodosWritten) -> None:
    if state.turns:
        items = [Todo(text=state.digest(todo.text, _LINE_LENGTH), status=todo.status) for todo in event.todos]
        state.turns[-1].todos = Todos(items=items, seq=event.seq)


@journal.on(events.PlanApproved)
def note_plan(state: JournalState, event: events.PlanApproved) -> None:
    if state.turns:
        state.turns[-1].plan = Quote(text=state.digest(event.text, _PLAN_LENGTH), seq=event.seq)


@journal.on(events.Summarised)
def note_summary(state: JournalState, event: events.Summarised) -> None:
    if state.turns:
        state.turns[-1].summary = Quote(text=state.digest(event.text, _PLAN_LENGTH), seq=event.seq)


@journal.on(events.Compacted)
def note_compaction(state: JournalState, event: events.Compacted) -> None:
    state.compacted = True


@journal.on(events.Delivered)
def note_deliverables(state: JournalState, event: events.Delivered) -> None:
    if state.turns:
        state.turns[-1].delivered += event.paths


@journal.on(events.SubagentStarted)
def note_subagent(state: JournalState, event: events.SubagentStarted) -> None:
    if state.turns and event.session not in state.turns[-1].subagents:
        state.turns[-1].subagents += (event.session,)


@journal.on(events.Titled)
def note_title(state: JournalState, event: events.Titled) -> None:
    state.title = state.digest(event.title, _LINE_LENGTH)


@journal.on(events.BlockInjected)
def note_briefing(state: JournalState, event: events.BlockInjected) -> None:
    if not state.briefed and (briefed := _BRIEFED.match(event.text)):
        state.briefed = briefed[1]


@journal.on(events.SandboxSet)
def note_sandbox(state: JournalState, event: events.SandboxSet) -> None:
    state.sandbox = event.mode


@journal.on(events.PlanningSet)
def note_planning(state: JournalState, event: events.PlanningSet) -> None:
    state.planning = event.active
