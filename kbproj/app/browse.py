"""Looking into the store: projection states, the sessions, and a session's events."""

from collections.abc import Iterator
from typing import Any

from kbproj.app.core import App
from kbproj.base import clock
from kbproj.base.errors import UsageError
from kbproj.base.masking import excerpt, mask_all
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine, loads, peek
from kbproj.log.stream import Stream
from kbproj.projections import reducers_of
from kbproj.projections.journal import journal


def dump(
    app: App, name: str | None, session: str | None, workspace: str | None, at: int | None, scope: str | None = None
) -> list[dict[str, Any]]:
    """The state of one projection or of all, in each stream that the arguments point to.

    `at` counts in the session's stream if a session is given, and otherwise in the stream of the projection.
    """
    names = [name] if name else None
    streams = []
    if session is not None:
        streams.append(app.session(session))
    if scope != "user" and reducers_of("workspace", names):
        own = workspace is None and session is not None and app.projector.state(streams[0], journal).workspace
        streams.append(app.store.workspace(own or app.workspace_at(workspace)))
    if scope == "user" or not name or not reducers_of("workspace", names):
        streams.append(app.store.user)
    moment = _time_of(app, session, at) if session is not None and at is not None else None
    found = []
    for stream in streams:
        if reducers := reducers_of(stream.kind, names):
            seq = at if moment is None or stream.kind == "session" else _seq_at(stream, moment)
            found += [
                {
                    "projection": view.reducer.name,
                    "version": view.reducer.version,
                    "stream": stream.name,
                    "seq": view.position.seq,
                    "state": mask_all(view.state.model_dump(mode="json")),
                }
                for view in app.projector.at(stream, reducers, seq)
            ]
    if not found:
        raise UsageError(f"{name} is a projection of one session; add --session ID (see `kbproj sessions`)")
    return found


def _stamps(stream: Stream) -> Iterator[tuple[int, int]]:
    for raw in stream.lines(segment) if (segment := stream.current()) else ():
        if start := peek(raw):
            yield int(start[2]), int(start[3])


def _time_of(app: App, session: str, at: int) -> int:
    return max((time for seq, time in _stamps(app.session(session)) if seq <= at), default=0)


def _seq_at(stream: Stream, moment: int) -> int:
    return max((seq for seq, time in _stamps(stream) if time <= moment), default=-1)


def summary(app: App, session: str) -> dict[str, Any]:
    stream = app.store.session(session)
    view = app.projector.view(stream, journal)
    state = view.state
    last = state.turns[-1].ended or state.turns[-1].started if state.turns else state.created
    return {
        "id": session,
        "format": read_header(stream.header()).version,
        "workspace": state.workspace,
        "parent": state.parent,
        "subagent": state.subagent,
        "events": view.position.seq + 1,
        "turns": len(state.turns),
        "failures": sum(turn.failures for turn in state.turns),
        "time": last,
        "updated": clock.minute(last, app.zone),
        "question": excerpt(next((turn.question for turn in state.turns if turn.question), ""), 60),
    }


def sessions(app: App) -> list[dict[str, Any]]:
    """Newest first."""
    return sorted((summary(app, session) for session in app.store.sessions()), key=lambda row: -row["time"])


def stored_lines(app: App, session: str) -> Iterator[bytes]:
    """A session's events as they are stored, without the header."""
    stream = app.session(session)
    lines = stream.lines(stream.existing())
    next(lines, None)
    return (raw for raw in lines if raw.endswith(b"\n"))


def gist(raw: bytes, limit: int) -> str:
    """What an event says, masked and cut, without the ids and token streams that bury it."""
    try:
        line = loads(raw)
    except BadLine:
        return excerpt(raw[:100_000].decode(errors="replace"), limit)
    words: list[str] = []
    pending = [line.get("data", line) if isinstance(line, dict) else line]
    while pending and len(words) < 24:
        match pending.pop():
            case dict(fields):
                pending += [
                    f"{key}={value}" if isinstance(value, int | float) else value
                    for key, value in reversed(fields.items())
                    if key not in _NOISE and value is not False
                ]
            case list(members):
                pending += reversed(members[:24])
            case str(text):
                words.append(excerpt(text, limit))
    return excerpt(" ".join(words), limit)


_NOISE = {"stream", "id", "callId", "toolCallId", "role", "type", "source", "usage", "meta", "tools", "turn", "step"}
