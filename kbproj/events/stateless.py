"""The lines of a DSH log that become events by themselves, with nothing to remember from earlier lines."""

from collections.abc import Callable, Sequence

from kbproj.events import session as events
from kbproj.events import wire
from kbproj.events.session import SessionEvent

Events = Sequence[SessionEvent]


def _command(raw: bytes, seq: int, time: int) -> Events:
    return [events.CommandRun(seq, time, wire.text_field(raw, "name"), wire.text_field(raw, "args"))]


def _sandbox(raw: bytes, seq: int, time: int) -> Events:
    return [events.SandboxSet(seq, time, wire.text_field(raw, "mode"))]


def _plan_mode(raw: bytes, seq: int, time: int) -> Events:
    return [events.PlanningSet(seq, time, bool(wire.field(raw, "active", bool)))]


def _title(raw: bytes, seq: int, time: int) -> Events:
    source = wire.field(raw, "source", wire.Source)
    if source is None or source.kind == "fallback":  # That title only repeats the start of the question.
        return []
    return [events.Titled(seq, time, wire.text_field(raw, "title"))]


def _goal(raw: bytes, seq: int, time: int) -> Events:
    goal = wire.field(raw, "goal", wire.Goal) or wire.Goal(phase="cleared")
    obstacle = goal.blocked_reason.message if goal.blocked_reason else ""
    return [events.GoalChanged(seq, time, goal.objective, goal.phase, obstacle)]


def _todos(raw: bytes, seq: int, time: int) -> Events:
    todos = tuple(events.Todo(todo.content, todo.status) for todo in wire.field(raw, "todos", list[wire.Todo]) or ())
    return [events.TodosWritten(seq, time, todos)]


def _summary(raw: bytes, seq: int, time: int) -> Events:
    return [events.Summarised(seq, time, wire.text_of(wire.field(raw, "summary", list[wire.Content]) or []))]


def _subagent(raw: bytes, seq: int, time: int) -> Events:
    return [events.SubagentStarted(seq, time, wire.text_field(raw, "childId"))]


def _inbox(raw: bytes, seq: int, time: int) -> Events:
    inserted = wire.field(raw, "inserted", list[wire.Message]) or []
    sent = [message for message in inserted if message.source and message.source.kind == "user"]
    return [events.UserQueued(seq, time, wire.text_of(message.content)) for message in sent]


HANDLERS: dict[bytes, Callable[[bytes, int, int], Events]] = {
    b"command/run": _command,
    b"sandbox/mode": _sandbox,
    b"plan/mode": _plan_mode,
    b"session/title": _title,
    b"goal/change": _goal,
    b"todo/write": _todos,
    b"compaction/summary": _summary,
    b"compact/summary": _summary,  # its name in older logs
    b"subagent/catalog": _subagent,
    b"agent/inbox/spliced": _inbox,
}
