"""Turns the lines of a DSH log into session events. The differences between formats end here."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any

from kbproj.base import masking, paths
from kbproj.events import results, stateless, wire
from kbproj.events import session as events
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine, loads
from kbproj.events.session import SessionEvent

PLUGIN = "dsh-kbproj"
DENIAL = "[kbproj guard]"
"""How the guard's denials start."""

SHELLS = ("bash", "pwsh")
FILE_TOOLS = ("read", "write", "edit", "str_replace_editor")

Events = Sequence[SessionEvent]
Handler = Callable[[bytes, int, int], Sequence[object]]
"""Gives the events in a line, which comes with its seq and time."""

_OUR_SOURCES = (PLUGIN, "kbproj")
_OUR_WRITERS = ("knowledge_base", "memory")
_LOGGED_DENIALS = (DENIAL.encode(), "[kbproj 守卫]".encode())
_SUBAGENT_GUIDANCE = '\nYour parent agent id is "'  # DSH adds it to what the parent wrote.


def is_denial(raw: bytes) -> bool:
    """Whether a failed call's line holds the guard's denial, as this version or an earlier one worded it."""
    return any(denial in raw for denial in _LOGGED_DENIALS)


class Call(wire.Fields, array_like=True):
    """A tool call that awaits its result."""

    id: str
    """A model may repeat an id. kbproj's own calls then gain a number, so that each stays one of a kind."""
    name: str
    time: int
    path: str = ""
    changes: bool = False
    command: str = ""
    folder: str = ""
    in_background: bool = False
    plan: str = ""
    arguments: dict[str, Any] | None = None


class Translator(wire.Fields, gc=True):
    """Its fields are all that it remembers between lines. A checkpoint stores them beside the state."""

    workspace: str = ""
    cwd: str = ""
    seed_length: int | None = None
    """In formats 0 and 1, where a fork's own events start."""
    calls: dict[str, list[Call]] = {}
    """The calls that await their result, by the id that the model gave them."""
    jobs: dict[str, Call] = {}
    """The commands that run in the background, by the id of the call that started them."""
    uses: dict[str, int] = {}
    """How often this turn has used each id for one of kbproj's own tools."""
    places: dict[int, int] = {}
    """A replacement sits, in what the model sees, at the place of the first event that it replaced."""
    in_detail: bool = False
    """Its reader wants each call's arguments and output."""

    @staticmethod
    def fingerprint() -> str:
        """All that decides which events a line becomes, and what reducers make of their text."""
        return f"session {events.VERSION}, masking {masking.VERSION}"

    def handlers(self, wanted: Collection[type]) -> dict[bytes, Handler]:
        """What to call for each type of line. Lines of other types are never decoded."""
        self.in_detail = events.ToolCalled in wanted
        table: dict[bytes, Handler] = {
            **stateless.HANDLERS,
            b"turn/start": self._turn_start,
            b"turn/end": self._turn_end,
            b"user/message": self._user_message,
            b"steering/message": self._user_message,
            b"system/message": self._system_message,
            b"tool/call": self._call,
            b"tool/result": self._result,
            b"tool/ptc-dispatch-start": self._call,
            b"tool/ptc-dispatch": self.nested_call,
            b"tool/code-dispatch": self.nested_call,
            b"job/settled": self._job_settled,
            b"session/end-seed": self._end_seed,
            b"working-directory/change": self._change_directory,
            b"deliverables/presented": self._deliverables,
        }
        if events.AssistantSaid in wanted:
            table[b"assistant/message"] = self._assistant_message
        return table

    def start(self, raw: bytes) -> Events:
        """The event in a stream's header."""
        header = read_header(raw)
        self.workspace = self.cwd = header.cwd or ""
        self.seed_length = header.seed_length or None
        is_subagent = header.origin == "subagent"
        return [events.SessionStarted(-1, header.created_at, self.workspace, header.parent_session, is_subagent)]

    def _seed_ends(self, seq: int) -> bool:
        if self.seed_length is None or seq < self.seed_length:
            return False
        self.seed_length = None
        return True

    def _end_seed(self, raw: bytes, seq: int, time: int) -> Events:
        if self._seed_ends(seq) or wire.field(raw, "inherited", bool):
            return [events.Forked(seq, time)]
        return []

    def _turn_start(self, raw: bytes, seq: int, time: int) -> Events:
        turn = wire.field(raw, "turn", int)
        if turn is None:
            raise BadLine("turn/start has no turn number")
        started = events.TurnStarted(seq, time, turn)
        return [events.Forked(seq, time), started] if self._seed_ends(seq) else [started]

    def _turn_end(self, raw: bytes, seq: int, time: int) -> Events:
        self.calls.clear()
        self.uses.clear()
        reason = wire.field(raw, "reason", wire.Reason)
        if reason is None or not reason.kind:
            raise BadLine("turn/end has no reason")
        return [events.TurnEnded(seq, time, "aborted" if reason.kind == "disposed" else reason.kind)]

    def _change_directory(self, raw: bytes, seq: int, time: int) -> Events:
        self.cwd = wire.text_field(raw, "cwd") or self.workspace
        return []

    def _deliverables(self, raw: bytes, seq: int, time: int) -> Events:
        files = (paths.join(self.cwd, file.path) for file in wire.field(raw, "files", list[wire.File]) or ())
        return [events.Delivered(seq, time, tuple(paths.below(self.workspace, file) or file for file in files))]

    def _replace(self, seq: int, span: wire.Replacement) -> tuple[int, int]:
        start = span.start if span.start_seq is None else span.start_seq
        end = span.end if span.end_seq is None else span.end_seq
        first, last = self.places.get(start, start), self.places.get(end, end)
        self.places = {node: place for node, place in self.places.items() if not first <= place <= last}
        self.places[seq] = first
        return first, last

    def _system_message(self, raw: bytes, seq: int, time: int) -> Events:
        span = wire.message_line(raw).surface_op
        if isinstance(span, wire.Replacement):
            self._replace(seq, span)
        return []

    def _user_message(self, raw: bytes, seq: int, time: int) -> Events:
        line = wire.message_line(raw)
        if isinstance(line.surface_op, wire.Replacement):
            return [events.Compacted(seq, time, *self._replace(seq, line.surface_op))]
        message = line.data.message or line.data
        source = message.source or wire.Source()
        if source.kind == "user":
            text = wire.text_of(message.content).partition(_SUBAGENT_GUIDANCE)[0]
            attachments = tuple(part.attachment.name for part in message.content if part.attachment)
            return [*self._secrets(text, seq, time), events.UserSaid(seq, time, text, tuple(filter(None, attachments)))]
        if source.kind == "goal":
            return [events.GoalRoundStarted(seq, time)]
        if (source.plugin or source.kind.removeprefix("plugin:")) in _OUR_SOURCES:
            return [events.BlockInjected(seq, time, wire.text_of(message.content))]
        return []

    def _assistant_message(self, raw: bytes, seq: int, time: int) -> Events:
        content = wire.assistant_message(raw).content
        text = wire.text_of(content)
        if not text or text.isspace():
            return []
        return [*self._secrets_in_parts(content, seq, time), events.AssistantSaid(seq, time, text)]

    def _call(self, raw: bytes, seq: int, time: int) -> Events:
        return self._await(wire.message_line(raw).data, seq, time)

    def _await(self, data: wire.MessageData, seq: int, time: int) -> Events:
        given_id = data.sub_call_id or data.call_id
        call = Call(given_id, data.name, time)
        self.calls.setdefault(given_id, []).append(call)
        raw = wire.arguments_json(data)
        if data.name in FILE_TOOLS:
            given = wire.arguments(raw)
            path = given.file_path or given.path
            call.path = path and paths.join(self.cwd, path)
            call.changes = data.name != "read" and given.command != "view"
        elif data.name in SHELLS:
            given = wire.arguments(raw)
            call.command = given.command
            call.folder = paths.join(self.cwd, given.workdir or ".")
            if given.run_in_background:
                call.in_background, self.jobs[given_id] = True, call
        elif data.name == "exit_plan_mode":
            call.plan = wire.arguments(raw).plan
        elif data.name in _OUR_WRITERS:
            call.arguments = _object(raw)
            uses = self.uses[given_id] = self.uses.get(given_id, 0) + 1
            if uses > 1:
                call.id = f"{given_id}#{uses}"
        if self.in_detail:
            return [events.ToolCalled(seq, time, call.id, _object(raw) or {})]
        started = [events.CommandStarted(seq, time, call.command)] if call.command else []
        if call.arguments or masking.may_hold_secret(raw):
            return [*self._secrets(call.arguments or _object(raw), seq, time), *started]
        return started

    def nested_call(self, raw: bytes, seq: int, time: int) -> Events:
        """A call inside `run_code`, whose one line may be both its start and its result."""
        data = wire.message_line(raw).data
        started = [] if data.sub_call_id in self.calls else self._await(data, seq, time)
        return [*started, *self._finish(data, seq, time)]

    def _result(self, raw: bytes, seq: int, time: int) -> Events:
        line = wire.result_line(raw)
        if isinstance(line.surface_op, wire.Replacement):  # pruning, not a second call
            self._replace(seq, line.surface_op)
            return []
        return self._finish(line.data, seq, time)

    def _job_settled(self, raw: bytes, seq: int, time: int) -> Events:
        """Only now is it known whether a command in the background has passed."""
        started_by = wire.field(raw, "toolCall", wire.Source) if self.jobs else None
        if started_by is None or started_by.call_id not in self.jobs:
            return []
        call = self.jobs.pop(started_by.call_id)
        code = wire.text_field(raw, "detail").removeprefix("exit code: ")
        if not code.isdecimal():
            return []
        facts: dict[str, Any] = {"command": call.command, "folder": call.folder, "exit_code": int(code)}
        return [events.ToolFinished(seq, time, "", "", call.time, failed=int(code) != 0, **facts)]

    def _take_call(self, given_id: str, time: int) -> Call:
        waiting = self.calls.pop(given_id, None) or [Call(given_id, "", time)]
        if len(waiting) > 1:
            self.calls[given_id] = waiting[1:]
        return waiting[0]

    def _finish(self, data: wire.MessageData, seq: int, time: int) -> Events:
        result = wire.result_of(data)
        call = self._take_call(result.call, time)
        facts: dict[str, Any] = {"failed": result.is_error, "arguments": call.arguments}
        if call.name in SHELLS and not result.is_error and not call.in_background:
            code = results.exit_code(result.content)
            failed = code != 0 or results.hides_failure(call.command, result.content)
            facts |= {"command": call.command, "folder": call.folder, "exit_code": code, "failed": failed}
            if failed:
                facts["error"] = results.telling_line(wire.text_of(result.content))
        elif call.path and not result.is_error:
            facts |= self._file_facts(call, data, result)
        if self.in_detail and "path" not in facts:
            output = wire.text_of(result.content)
            facts |= {
                "output": output,
                "was_denied": result.is_error and is_denial(output[:100].encode(errors="replace")),
            }
        found = [
            *self._secrets_in_parts(result.content, seq, time),
            events.ToolFinished(seq, time, call.name, call.id, call.time, **facts),
        ]
        if call.plan and not result.is_error:
            found.append(events.PlanApproved(seq, time, call.plan))
        return found

    def _secrets(self, value: object, seq: int, time: int) -> Events:
        """A reader of the details has no use for them: it asks the journal."""
        secrets = () if self.in_detail else tuple(masking.secrets_in(value))
        return [events.SecretsSeen(seq, time, secrets)] if secrets else []

    def _secrets_in_parts(self, content: list[wire.Content], seq: int, time: int) -> Events:
        if self.in_detail:
            return []
        found = [masking.worth_reading(bytes(part.text)) for part in content if part.type == "text"]
        return self._secrets("\n".join(map(loads, filter(None, found))), seq, time) if any(found) else []

    def _file_facts(self, call: Call, data: wire.MessageData, result: wire.Result) -> dict[str, Any]:
        details = data.meta if isinstance(data.meta, wire.FileDetails) else wire.FileDetails()
        # The path in the details has its links resolved, so it may lie outside a workspace that is reached through one.
        path = paths.join(self.cwd, details.path) if isinstance(details.path, str) else call.path
        return {
            "path": path,
            "shown": paths.below(self.workspace, path) or paths.below(self.workspace, call.path) or path,
            "changed": call.changes,
            "window": results.window(details, result.content) if call.name == "read" else None,
        }


def _object(raw: bytes) -> dict[str, Any] | None:
    """A call's arguments, unless the model wrote bad ones."""
    with suppress(BadLine):
        if isinstance(arguments := loads(raw), dict):
            return arguments
    return None
