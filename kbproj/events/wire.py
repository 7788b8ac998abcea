"""The few fields that kbproj reads of DSH's events, across formats 0 to 4.

msgspec steps over every other field without building it, which is why a fold beats parsing the log.
"""

from typing import Any

from msgspec import Raw, Struct, json

from kbproj.events.lines import decode

_NO_TEXT = Raw(b'""')
_string = json.Decoder(str).decode


class Slim(Struct, rename="camel", gc=False):
    pass


class Block(Slim):
    type: str = ""
    text: Raw = _NO_TEXT
    # Before format 4, a tool's result is wrapped in one more block.
    content: "list[Block]" = []
    tool_call_id: str = ""
    is_error: bool = False


class Source(Slim):
    kind: str = ""
    plugin: str = ""
    call_id: str = ""


class Message(Slim):
    content: list[Block] = []
    source: Source | None = None
    is_error: bool = False


class Meta(Slim):
    path: Any = None
    offset: Any = None
    lines: list[Raw] | int | str | None = None
    total_lines: Any = None


class Carrier(Message):
    """`data` that is a message (user messages, nested calls and the earliest logs) or that holds one."""

    message: Message | None = None
    meta: Meta | list[Raw] | str | float | bool | None = None
    call_id: str = ""
    sub_call_id: str = ""
    name: str = ""
    arguments: Raw = _NO_TEXT


class Replace(Slim):
    start_seq: int | None = None
    end_seq: int | None = None
    start: int = 0
    end: int = 0


class Carried(Slim):
    data: Carrier
    surface_op: Replace | str = "append"


class Reason(Slim):
    kind: str


class Facts(Slim):
    """`data` of the small events."""

    turn: int | None = None
    reason: Reason | None = None
    inherited: bool = False
    cwd: str = ""
    name: str = ""
    args: str = ""


class Small(Slim):
    data: Facts


class FileArguments(Struct, gc=False):
    file_path: str = ""
    path: str = ""
    command: str = ""


carried = json.Decoder(Carried).decode
small = json.Decoder(Small).decode
file_arguments = json.Decoder(FileArguments).decode


def text_of(blocks: list[Block]) -> str:
    return "\n".join([decode(_string, block.text) for block in blocks if block.type == "text"])


def arguments_of(data: Carrier) -> bytes | Raw:
    """A call's arguments as JSON. The model's calls hold them in a string, nested calls as an object."""
    return decode(_string, data.arguments).encode() if memoryview(data.arguments)[0] == ord('"') else data.arguments


def result_of(data: Carrier) -> tuple[str, list[Block], bool]:
    """The call id, content and error flag of a tool result."""
    message = data.message or data
    if message.content and message.content[0].type == "tool-result":
        wrapper = message.content[0]
        return wrapper.tool_call_id, wrapper.content, wrapper.is_error
    call = message.source.call_id if message.source else data.sub_call_id or data.call_id
    return call, message.content, message.is_error
