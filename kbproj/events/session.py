"""What happens in a DSH session, in words that do not depend on the log format."""

from typing import Any

from msgspec import Struct

VERSION = 1
"""Raise it when these events, or the way that lines become them, change. Every session reducer is then refolded."""


class SessionEvent(Struct, frozen=True, tag=True):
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


class ToolFinished(SessionEvent, frozen=True):
    """A call and its result, also one nested in `run_code`."""

    name: str
    call: str
    started: int
    failed: bool
    """A tool error or a non-zero shell exit."""
    path: str = ""
    """The absolute path that a successful file tool read or changed."""
    shown: str = ""
    """The same, relative to the workspace if it lies inside."""
    changed: bool = False
    window: Window | None = None
    arguments: dict[str, Any] | None = None
    """Only for kbproj's own writing tools."""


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
