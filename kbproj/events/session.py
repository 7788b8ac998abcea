"""What happens in a DSH session, in words that do not depend on the log format."""

from typing import Any

from msgspec import Struct

VERSION = 2
"""Raise it when these events, or the way that lines become them, change. Every session reducer is then refolded."""


class SessionEvent(Struct, frozen=True, tag=True):
    """Events hold raw text. Whoever shows it or cuts it masks it first."""

    seq: int
    time: int


class SessionStarted(SessionEvent, frozen=True):
    """The header. Its seq is -1."""

    workspace: str
    parent: str | None
    subagent: bool


class Forked(SessionEvent, frozen=True):
    """Everything so far was inherited from the parent."""


class TurnStarted(SessionEvent, frozen=True):
    turn: int


class TurnEnded(SessionEvent, frozen=True):
    reason: str


class UserSaid(SessionEvent, frozen=True):
    """The person's own words, or in a subagent its parent's."""

    text: str
    attachments: tuple[str, ...] = ()


class UserQueued(SessionEvent, frozen=True):
    """The person sent a message. It becomes `UserSaid` once the model is given it, which a crash can prevent."""

    text: str


class SecretsSeen(SessionEvent, frozen=True):
    """The next event shows these credentials in a way that gives them away."""

    values: tuple[str, ...]


class AssistantSaid(SessionEvent, frozen=True):
    text: str


class BlockInjected(SessionEvent, frozen=True):
    """kbproj added a message to the conversation."""

    text: str


class Window(Struct, frozen=True):
    """The lines `first` to `last` of a file that has `total`."""

    first: int
    last: int
    total: int


class CommandStarted(SessionEvent, frozen=True):
    """A shell was given a command."""

    command: str


class ToolCalled(SessionEvent, frozen=True):
    """Decoding every call's arguments and output is costly, so it is done only for a reader of this event."""

    call: str
    arguments: dict[str, Any]


class ToolFinished(SessionEvent, frozen=True):
    """A call and its result, also one nested in `run_code`."""

    name: str
    call: str
    started: int
    failed: bool
    """A tool error, a non-zero shell exit, or a failure that a pipe has hidden."""
    path: str = ""
    """The absolute path that a successful file tool read or changed."""
    shown: str = ""
    """The same, relative to the workspace if it lies inside."""
    changed: bool = False
    window: Window | None = None
    arguments: dict[str, Any] | None = None
    """Only for kbproj's own writing tools."""
    command: str = ""
    """What a shell ran, in which `folder` and with which `exit_code`."""
    folder: str = ""
    exit_code: int | None = None
    error: str = ""
    """The line of a failed command's output that best says why."""
    output: str = ""
    """Only for a reader of `ToolCalled`, and not of a file tool that succeeded."""
    was_denied: bool = False
    """By kbproj's guard. It is known only where the `output` is."""


class Compacted(SessionEvent, frozen=True):
    """A summary replaced what the model saw of the events `first` to `last`."""

    first: int
    last: int


class CommandRun(SessionEvent, frozen=True):
    name: str
    args: str

    @property
    def kb(self) -> str:
        """The subcommand, if this is `/kb`."""
        return self.args.strip().lower() if self.name == "kb" else ""


class SandboxSet(SessionEvent, frozen=True):
    """What DSH lets the session write, such as `read-only`."""

    mode: str


class PlanningSet(SessionEvent, frozen=True):
    """Plan mode, in which nothing is changed until the person approves, began or ended."""

    active: bool


class PlanApproved(SessionEvent, frozen=True):
    text: str


class Titled(SessionEvent, frozen=True):
    """A model or the person gave the session a title."""

    title: str


class GoalChanged(SessionEvent, frozen=True):
    objective: str
    phase: str
    """`active`, `paused`, `blocked`, `complete` or `cleared`."""
    obstacle: str = ""


class GoalRoundStarted(SessionEvent, frozen=True):
    """DSH began this turn by itself, to go on with the goal."""


class Todo(Struct, frozen=True):
    text: str
    status: str
    """`pending`, `in_progress` or `completed`."""


class TodosWritten(SessionEvent, frozen=True):
    """The model's whole to-do list."""

    todos: tuple[Todo, ...]


class Delivered(SessionEvent, frozen=True):
    """The model presented files as its result."""

    paths: tuple[str, ...]


class Summarised(SessionEvent, frozen=True):
    """What compaction made of the conversation so far."""

    text: str


class SubagentStarted(SessionEvent, frozen=True):
    session: str
