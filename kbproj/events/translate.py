"""Turns the lines of a DSH log into session events. The differences between formats end here."""

import re
from collections.abc import Callable, Collection
from typing import Any

import msgspec

from kbproj.base import paths
from kbproj.events import wire
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine, decode
from kbproj.events.session import (
    VERSION,
    AssistantSaid,
    BlockInjected,
    CommandRun,
    Compacted,
    Forked,
    SessionEvent,
    SessionStarted,
    ToolFinished,
    TurnEnded,
    TurnStarted,
    UserSaid,
    Window,
)

PLUGIN = "dsh-kbproj"
DENIAL = "[kbproj 守卫]"
"""How the guard's denials start, which is how a DSH log alone shows them."""
SHELLS = ("bash", "pwsh")
FILE_TOOLS = ("read", "write", "edit", "str_replace_editor")
_OUR_SOURCES = (PLUGIN, "kbproj")
_OUR_WRITERS = ("knowledge_base", "memory")
_SUBAGENT_GUIDANCE = '\nYour parent agent id is "'  # DSH adds it to what the parent wrote.

# It is matched against the end of a JSON string that has not been decoded.
_BAD_EXIT = re.compile(
    r"\[(?:(?:exit code:|Command finished with exit code|shell exited: code) -?[1-9]\d*"
    r"|(?:shell )?killed by signal: [^\]]*|Command timed out or OOM)\](?:\\[rn]| )*\Z"
)
_READ_FOOTER = re.compile(r"(?:Showing lines \d+-(\d+)(?: of (\d+))?\.[^\n]*|End of file - total (\d+) lines\))\s*</")
_FIRST_LINE = re.compile(r"<content>\n(\d+): ")
_json = msgspec.json.Decoder().decode


class Call(msgspec.Struct, array_like=True, gc=False):
    name: str
    time: int
    path: str = ""
    changes: bool = False
    arguments: dict[str, Any] | None = None


class Translator(msgspec.Struct):
    """Its fields are all that it remembers between lines; a checkpoint stores them beside the state."""

    workspace: str = ""
    cwd: str = ""
    seed_length: int | None = None
    """In formats 0 and 1, where a fork's own events start."""
    calls: dict[str, Call] = {}
    """Calls that still await their result."""
    places: dict[int, int] = {}
    """A replacement sits, in what the model sees, at the place of the first event that it replaced."""

    @staticmethod
    def version() -> int:
        return VERSION

    def handlers(self, wanted: Collection[type]) -> dict[bytes, Callable[[bytes, int, int], object]]:
        """What to call for each type of line. Lines of other types are never decoded."""
        table: dict[bytes, Callable[[bytes, int, int], object]] = {
            b"turn/start": self._turn_start,
            b"turn/end": self._turn_end,
            b"user/message": self._user_message,
            b"steering/message": self._user_message,
            b"system/message": self._system_message,
            b"tool/call": self._call,
            b"tool/result": self._result,
            b"tool/ptc-dispatch-start": self._call,
            b"tool/ptc-dispatch": self._nested,
            b"tool/code-dispatch": self._nested,
            b"session/end-seed": self._end_seed,
            b"working-directory/change": self._change_directory,
            b"command/run": self._command,
        }
        if AssistantSaid in wanted:
            table[b"assistant/message"] = self._assistant_message
        return table

    def start(self, raw: bytes) -> SessionEvent:
        header = read_header(raw)
        self.workspace = self.cwd = header.cwd or ""
        self.seed_length = header.seed_length or None
        return SessionStarted(-1, header.created_at, self.workspace, header.parent_session, header.origin == "subagent")

    def _seed_ends(self, seq: int) -> bool:
        if self.seed_length is None or seq < self.seed_length:
            return False
        self.seed_length = None
        return True

    def _end_seed(self, raw: bytes, seq: int, time: int) -> SessionEvent | None:
        return Forked(seq, time) if self._seed_ends(seq) or decode(wire.small, raw).data.inherited else None

    def _turn_start(self, raw: bytes, seq: int, time: int) -> SessionEvent | list[SessionEvent]:
        turn = decode(wire.small, raw).data.turn
        if turn is None:
            raise BadLine("turn/start has no turn number")
        started = TurnStarted(seq, time, turn)
        return [Forked(seq, time), started] if self._seed_ends(seq) else started

    def _turn_end(self, raw: bytes, seq: int, time: int) -> SessionEvent:
        self.calls.clear()
        reason = decode(wire.small, raw).data.reason
        if reason is None:
            raise BadLine("turn/end has no reason")
        return TurnEnded(seq, time, "aborted" if reason.kind == "disposed" else reason.kind)

    def _change_directory(self, raw: bytes, seq: int, time: int) -> None:
        self.cwd = decode(wire.small, raw).data.cwd or self.workspace

    def _command(self, raw: bytes, seq: int, time: int) -> SessionEvent:
        data = decode(wire.small, raw).data
        return CommandRun(seq, time, data.name, data.args)

    def _replace(self, seq: int, span: wire.Replace) -> tuple[int, int]:
        start = span.start if span.start_seq is None else span.start_seq
        end = span.end if span.end_seq is None else span.end_seq
        first, last = self.places.get(start, start), self.places.get(end, end)
        self.places = {node: place for node, place in self.places.items() if not first <= place <= last}
        self.places[seq] = first
        return first, last

    def _system_message(self, raw: bytes, seq: int, time: int) -> None:
        if isinstance(span := decode(wire.carried, raw).surface_op, wire.Replace):
            self._replace(seq, span)

    def _user_message(self, raw: bytes, seq: int, time: int) -> SessionEvent | None:
        line = decode(wire.carried, raw)
        if isinstance(line.surface_op, wire.Replace):
            return Compacted(seq, time, *self._replace(seq, line.surface_op))
        message = line.data.message or line.data
        source = message.source or wire.Source()
        if source.kind == "user":
            return UserSaid(seq, time, wire.text_of(message.content).partition(_SUBAGENT_GUIDANCE)[0])
        if (source.plugin or source.kind.removeprefix("plugin:")) in _OUR_SOURCES:
            return BlockInjected(seq, time, wire.text_of(message.content))
        return None

    def _assistant_message(self, raw: bytes, seq: int, time: int) -> SessionEvent | None:
        # The token stream is most of the line and comes after the message, so it need not even be stepped over.
        stream = raw.find(b',"stream":[')
        try:
            message = wire.carried(raw[:stream] + b"}}").data.message if stream > 0 else None
        except (ValueError, RecursionError):
            message = None
        if message is None:
            data = decode(wire.carried, raw).data
            message = data.message or data
        text = wire.text_of(message.content)
        return AssistantSaid(seq, time, text) if text and not text.isspace() else None

    def _read_call(self, data: wire.Carrier, time: int) -> Call:
        try:
            if data.name in FILE_TOOLS:
                given = decode(wire.file_arguments, wire.arguments_of(data))
                path = given.file_path or given.path
                changes = data.name != "read" and given.command != "view"
                return Call(data.name, time, path and paths.join(self.cwd, path), changes)
            if data.name in _OUR_WRITERS:
                arguments = decode(_json, wire.arguments_of(data))
                return Call(data.name, time, arguments=arguments if isinstance(arguments, dict) else None)
        except BadLine:
            pass  # The model wrote bad arguments. That is no fault of the log, and the result will be an error.
        return Call(data.name, time)

    def _call(self, raw: bytes, seq: int, time: int) -> None:
        data = decode(wire.carried, raw).data
        self.calls[data.sub_call_id or data.call_id] = self._read_call(data, time)

    def _nested(self, raw: bytes, seq: int, time: int) -> SessionEvent:
        data = decode(wire.carried, raw).data
        self.calls.setdefault(data.sub_call_id, self._read_call(data, time))
        return self._finish(data, seq, time)

    def _result(self, raw: bytes, seq: int, time: int) -> SessionEvent | None:
        line = decode(wire.carried, raw)
        if isinstance(line.surface_op, wire.Replace):  # pruning, not a second call
            self._replace(seq, line.surface_op)
            return None
        return self._finish(line.data, seq, time)

    def _finish(self, data: wire.Carrier, seq: int, time: int) -> SessionEvent:
        call_id, content, failed = wire.result_of(data)
        call = self.calls.pop(call_id, None) or Call("", time)
        if call.name in SHELLS and content and not failed:
            failed = _BAD_EXIT.search(bytes(memoryview(content[-1].text)[-96:-1]).decode(errors="ignore")) is not None
        if failed or not call.path:
            return ToolFinished(seq, time, call.name, call_id, call.time, failed, arguments=call.arguments)
        meta = data.meta if isinstance(data.meta, wire.Meta) else wire.Meta()
        # `meta.path` has its links resolved, so it may lie outside a workspace that is reached through one.
        path = paths.join(self.cwd, meta.path) if isinstance(meta.path, str) else call.path
        shown = paths.below(self.workspace, path) or paths.below(self.workspace, call.path) or path
        window = _window(meta, content) if call.name == "read" else None
        return ToolFinished(seq, time, call.name, call_id, call.time, False, path, shown, call.changes, window)


def _window(meta: wire.Meta, content: list[wire.Block]) -> Window | None:
    if isinstance(meta.lines, list) and isinstance(meta.offset, int) and isinstance(meta.total_lines, int):
        return Window(meta.offset, meta.offset + len(meta.lines) - 1, meta.total_lines)
    text = wire.text_of(content)  # Older logs have no meta, but the text says the same.
    footer, first = _READ_FOOTER.search(text[-160:]), _FIRST_LINE.search(text)
    if footer is None:
        return None
    last = int(footer[1] or footer[3])
    return Window(int(first[1]) if first else 1, last, int(footer[2] or footer[3] or last + 1))
