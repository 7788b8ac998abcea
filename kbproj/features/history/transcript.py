"""A session's turns in full, as far as they are worth finding again."""

import string
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from kbproj.base.model import Model
from kbproj.events import session as events
from kbproj.events.translate import FILE_TOOLS, SHELLS
from kbproj.fold.follower import Follower
from kbproj.fold.reducer import Reducer

Kind = Literal["question", "answer", "command", "error", "output", "changed", "read", "call"]

_OURS = ("knowledge_base", "memory", "kb_")
_IN_A_WORD = string.ascii_letters + string.digits + "!#$%&*+-./=?@^_~"
_LONGEST_SAID = 200_000
_COMMAND_END = 4000
_CALL_END = 1000
_FAILURE_END = 3000
_OUTPUT_END = 300
"""Characters from each end of a command, another call, a failure's output, and any other output."""


class Piece(NamedTuple):
    kind: Kind
    text: str


class FileChange(NamedTuple):
    """`reason` is what the model had last said. `removed` is None if the whole file was written."""

    path: str
    written: str
    removed: str | None
    reason: str


@dataclass
class FullTurn:
    """Its text is raw."""

    turn: int
    time: int
    pieces: list[Piece] = field(default_factory=list)
    changes: list[FileChange] = field(default_factory=list)
    failed: bool = False

    def last(self, kind: Kind) -> str:
        """The latest text of a kind."""
        return next((piece.text for piece in reversed(self.pieces) if piece.kind == kind), "")


class Transcript(Model):
    turns: list[Any] = []
    """`FullTurn`s. This state is never saved, so it needs no schema."""
    arguments: dict[str, dict[str, Any]] = {}
    """Of the calls that await their result."""


_reducer = Reducer("transcript", version=1, state=Transcript)
transcript = Follower(_reducer)


def _add(state: Transcript, kind: Kind, text: str) -> None:
    if state.turns and text.strip():
        state.turns[-1].pieces.append(Piece(kind, text))


def ends_of(text: str, length: int) -> str:
    """The start and the end of a long text, in whole lines or words, since half a credential is not recognised."""
    if len(text) <= 2 * length:
        return text
    start, end = text[:length], text[-length:]
    if "\n" in start and "\n" in end:
        return "\n…\n".join([start.rpartition("\n")[0], end.partition("\n")[2]])
    return "\n…\n".join([start.rstrip(_IN_A_WORD), end.lstrip(_IN_A_WORD)])


@_reducer.on(events.Forked)
def drop_inherited(state: Transcript, event: events.Forked) -> None:
    state.turns = []


@_reducer.on(events.TurnStarted)
def open_turn(state: Transcript, event: events.TurnStarted) -> None:
    state.turns.append(FullTurn(event.turn, event.time))


@_reducer.on(events.UserSaid)
def note_question(state: Transcript, event: events.UserSaid) -> None:
    _add(state, "question", "\n".join([event.text[:_LONGEST_SAID], *event.attachments]))


@_reducer.on(events.AssistantSaid)
def note_answer(state: Transcript, event: events.AssistantSaid) -> None:
    _add(state, "answer", event.text[:_LONGEST_SAID])


@_reducer.on(events.PlanApproved)
def note_plan(state: Transcript, event: events.PlanApproved) -> None:
    _add(state, "answer", event.text[:_LONGEST_SAID])


@_reducer.on(events.Delivered)
def note_deliverables(state: Transcript, event: events.Delivered) -> None:
    _add(state, "call", f"delivered: {', '.join(event.paths)}")


@_reducer.on(events.ToolCalled)
def note_call(state: Transcript, event: events.ToolCalled) -> None:
    state.arguments[event.call] = event.arguments


@_reducer.on(events.ToolFinished)
def note_result(state: Transcript, event: events.ToolFinished) -> None:
    arguments = state.arguments.pop(event.call, {})
    if not state.turns or event.name.startswith(_OURS) or event.was_denied:
        return
    turn: FullTurn = state.turns[-1]
    if event.name in SHELLS:
        _add(state, "command", ends_of(str(arguments.get("command", "")), _COMMAND_END))
    elif event.path:
        _add(state, "changed" if event.changed else "read", event.shown)
    elif event.name not in FILE_TOOLS:
        _add(state, "call", ends_of(f"{event.name} {_in_words(arguments)}", _CALL_END))
    if event.changed:
        turn.changes.append(_change(event, arguments, turn.last("answer")))
    if event.failed:
        turn.failed = True
        _add(state, "error", ends_of(event.output, _FAILURE_END))
    elif not event.path:
        _add(state, "output", ends_of(event.output, _OUTPUT_END))


def _in_words(value: Any) -> str:
    """A call's arguments with each object of a list on a line. Quotes stay, since masking goes by them."""
    if isinstance(value, dict):
        return " ".join(f"{name}: {_in_words(member)}" for name, member in value.items())
    if isinstance(value, list) and all(isinstance(member, dict) for member in value):
        return "".join(f"\n- {_in_words(member)}" for member in value)
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    return f'"{value}"' if isinstance(value, str) else str(value)


def _change(event: events.ToolFinished, arguments: dict[str, Any], reason: str) -> FileChange:
    def first_of(*names: str) -> str | None:
        return next((arguments[name] for name in names if isinstance(arguments.get(name), str)), None)

    whole = first_of("content", "file_text")
    if whole is not None:
        return FileChange(event.path, whole, None, reason)
    return FileChange(
        event.path, first_of("new_string", "new_str") or "", first_of("old_string", "old_str") or "", reason
    )
