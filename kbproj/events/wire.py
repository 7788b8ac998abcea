"""The few fields that kbproj reads of DSH's events, across formats 0 to 4.

They are decoded with msgspec, which steps over every other field without building it. That is why a fold beats parsing
the log.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from msgspec import Raw, Struct, json

from kbproj.events.lines import BadLine, decode

T = TypeVar("T")

_NO_TEXT = Raw(b'""')
_string = json.Decoder(str).decode


class Fields(Struct, rename="camel", gc=False):
    """Some of the fields of a JSON object."""


class Attachment(Fields):
    name: str = ""


class Content(Fields):
    """One part of a message."""

    type: str = ""
    text: Raw = _NO_TEXT
    attachment: Attachment | None = None
    # Before format 4, a tool's result is wrapped in one more part.
    content: "list[Content]" = []
    tool_call_id: str = ""
    is_error: bool = False


class Source(Fields):
    kind: str = ""
    plugin: str = ""
    call_id: str = ""


class Message(Fields):
    content: list[Content] = []
    source: Source | None = None
    is_error: bool = False


class FileDetails(Fields):
    """What a file tool adds to its result. Other tools use the same names for other things."""

    path: Any = None
    offset: Any = None
    lines: list[Any] | int | str | None = None
    total_lines: Any = None


class MessageData(Message):
    """`data` that is a message (user messages, nested calls and the earliest logs) or that holds one."""

    message: Message | None = None
    meta: FileDetails | list[Raw] | str | float | bool | None = None
    call_id: str = ""
    sub_call_id: str = ""
    name: str = ""
    arguments: Raw = _NO_TEXT


class Replacement(Fields):
    """The events that a message stands in for. Formats up to 2 use the shorter names."""

    start_seq: int | None = None
    end_seq: int | None = None
    start: int = 0
    end: int = 0


class MessageLine(Fields):
    data: MessageData
    surface_op: Replacement | str = "append"


class Reason(Fields):
    kind: str = ""
    message: str = ""


class Goal(Fields):
    objective: str = ""
    phase: str = ""
    blocked_reason: Reason | None = None


class Todo(Fields):
    content: str = ""
    status: str = ""


class File(Fields):
    path: str = ""


class NoticeLine(Fields):
    """A line that carries no message. One name in `data` has different types in different events."""

    data: dict[str, Raw]


class Arguments(Struct, gc=False):
    """Of the file tools, the shells and `exit_plan_mode`."""

    file_path: str = ""
    path: str = ""
    command: str = ""
    workdir: str | None = None
    run_in_background: bool | None = None
    plan: str = ""


class Result(Struct, gc=False):
    """A tool's result, in any format."""

    call: str
    content: list[Content]
    is_error: bool


_message_line = json.Decoder(MessageLine).decode
_notice_line = json.Decoder(NoticeLine).decode
_arguments = json.Decoder(Arguments).decode


def message_line(raw: bytes) -> MessageLine:
    """A line that carries a message, a call or a result."""
    return decode(_message_line, raw)


def result_line(raw: bytes) -> MessageLine:
    """A tool's result. That of a read repeats each line in its details; of those only the last is kept."""
    end = raw.rfind(b'],"totalLines":', -400)
    last = raw.rfind(b',{"number":', 0, end) if end > 0 else -1
    start = raw.find(b',"lines":[{"number":', 0, last) if last > 0 else -1
    if start > 0:
        raw = raw[:start] + b',"lines":[' + raw[last + 1 :]
    return message_line(raw)


@cache
def _decoder(kind: Any) -> Callable[[Any], Any]:
    return json.Decoder(kind).decode


def field(raw: bytes, name: str, kind: type[T]) -> T | None:
    """One field of the `data` of any other line."""
    value = decode(_notice_line, raw).data.get(name)
    optional: Any = kind | None
    found: T | None = None if value is None else decode(_decoder(optional), bytes(value))
    return found


def text_field(raw: bytes, name: str) -> str:
    """A field that is text, or "" if the line lacks it."""
    return field(raw, name, str) or ""


def assistant_message(raw: bytes) -> Message:
    """The model's message. The token stream, which follows it and is most of the line, is not even stepped over."""
    stream = raw.find(b',"stream":[')
    if stream > 0:
        try:
            if message := _message_line(raw[:stream] + b"}}").data.message:
                return message
        except (ValueError, RecursionError):
            pass  # The fields come in another order, so the whole line must be read.
    data = message_line(raw).data
    return data.message or data


def text_of(parts: list[Content]) -> str:
    """The text of a message's parts."""
    return "\n".join([decode(_string, part.text) for part in parts if part.type == "text"])


def arguments_json(data: MessageData) -> bytes:
    """A call's arguments as JSON. The model's calls hold them in a string, nested calls as an object."""
    raw = bytes(data.arguments)
    if raw.startswith(b'"'):
        return decode(_string, raw).encode()
    return raw


def arguments(raw: bytes) -> Arguments:
    """A model may write bad arguments. That is no fault of the log, and the call's result will be an error."""
    try:
        return decode(_arguments, raw)
    except BadLine:
        return Arguments()


def result_of(data: MessageData) -> Result:
    """The result in a `tool/result` or a nested call."""
    message = data.message or data
    if message.content and message.content[0].type == "tool-result":
        wrapper = message.content[0]
        return Result(wrapper.tool_call_id, wrapper.content, wrapper.is_error)
    call = message.source.call_id if message.source else data.sub_call_id or data.call_id
    return Result(call, message.content, message.is_error)


def restore(memo: bytes, kind: type[T]) -> T:
    """A translator, from what `remember` gave."""
    return json.decode(memo, type=kind)


def remember(translator: object) -> bytes:
    """What a translator remembers between lines, for a checkpoint."""
    return json.encode(translator)


def schema(kind: Any) -> dict[str, Any]:
    """The JSON Schema of some events."""
    return json.schema(kind)
