"""Looking into the store: projection states, the sessions, and a session's events."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from kbproj.app.app import App
from kbproj.app.project import Projects
from kbproj.app.secrets import known_secrets
from kbproj.base import clock
from kbproj.base.errors import UsageError
from kbproj.base.masking import excerpt, mask_all
from kbproj.base.text import cut, one_line
from kbproj.events.header import read_header
from kbproj.events.lines import BadLine, Envelope, loads, peek
from kbproj.log.stream import Stream
from kbproj.projections import reducers_of
from kbproj.projections.journal import journal

TOKEN_CHUNK = "(part of a token stream)"

_NOISE = {"stream", "id", "callId", "toolCallId", "role", "type", "source", "usage", "meta", "tools", "turn", "step"}
_MOST_WORDS = 24


@dataclass
class Dumped:
    projection: str
    version: int
    stream: str
    seq: int
    state: Any


@dataclass
class Summary:
    id: str
    format: int
    workspace: str
    parent: str | None
    subagent: bool
    events: int
    turns: int
    failures: int
    time: int
    updated: str
    question: str


def secrets_of(app: App, session: str) -> Collection[str]:
    """The credentials that a session has shown."""
    return list(known_secrets(app, app.projector.state(app.store.session(session), journal)))


def _streams(
    app: App, names: list[str] | None, session: str | None, workspace: str | None, scope: str | None
) -> list[Stream]:
    """The streams that the arguments of `dump` point to."""
    projects, streams = app.service(Projects), []
    if session is not None:
        streams.append(app.session(session))
    of_project = bool(reducers_of("workspace", names))
    if of_project and scope != "user":
        if session is not None and workspace is None:
            header = read_header(app.session(session).header())
            project = projects.of_session(header.cwd or "", header.created_at)
        else:
            project = projects.named(workspace)
        streams.append(app.store.workspace(project.id))
    if scope == "user" or not names or not of_project:
        streams.append(app.store.user)
    return streams


def dump(
    app: App, name: str | None, session: str | None, workspace: str | None, at: int | None, scope: str | None = None
) -> list[Dumped]:
    """The state of one projection or of all, in each stream that the arguments point to.

    `at` counts in the session's stream if a session is given, and otherwise in the stream of the projection.
    """
    names, found = [name] if name else None, []
    for stream in _streams(app, names, session, workspace, scope):
        seq, secrets = at, secrets_of(app, session) if session else ()
        if session is not None and at is not None and stream.kind != "session":
            seq = _seq_at(stream, _time_of(app.session(session), at))
        reducers = reducers_of(stream.kind, names)
        for view in app.projector.at(stream, reducers, seq) if reducers else []:
            hidden = {name for name, field in type(view.state).model_fields.items() if not field.repr}
            state = mask_all(view.state.model_dump(mode="json", exclude=hidden), known=secrets)
            found.append(Dumped(view.reducer.name, view.reducer.version, stream.name, view.position.seq, state))
    if not found:
        raise UsageError(f"{name} is a projection of one session; add --session ID (see `kbproj sessions`)")
    return found


def _envelopes(stream: Stream) -> Iterator[Envelope]:
    if segment := stream.current():
        yield from filter(None, map(peek, stream.lines(segment)))


def _time_of(stream: Stream, seq: int) -> int:
    return max((envelope.time for envelope in _envelopes(stream) if envelope.seq <= seq), default=0)


def _seq_at(stream: Stream, time: int) -> int:
    return max((envelope.seq for envelope in _envelopes(stream) if envelope.time <= time), default=-1)


def summary(app: App, session: str) -> Summary:
    """One line about a session."""
    stream = app.store.session(session)
    view = app.projector.view(stream, journal)
    state = view.state
    last = max((turn.ended or turn.started for turn in state.turns[-1:]), default=state.created)
    return Summary(
        id=session,
        format=read_header(stream.header()).version,
        workspace=state.workspace,
        parent=state.parent,
        subagent=state.subagent,
        events=view.position.seq + 1,
        turns=len(state.turns),
        failures=sum(turn.failures for turn in state.turns),
        time=last,
        updated=clock.minute(last, app.zone),
        question=excerpt(state.first_question, 60, known=known_secrets(app, state)),
    )


def sessions(app: App) -> list[Summary]:
    """Every session in the log, newest first."""
    return sorted((summary(app, session) for session in app.store.sessions()), key=lambda row: -row.time)


def stored_lines(app: App, session: str) -> Iterator[bytes]:
    """A session's events as they are stored, without the header."""
    stream = app.session(session)
    lines = stream.lines(stream.existing())
    next(lines, None)
    return (raw for raw in lines if raw.endswith(b"\n"))


def _words(value: Any, name: str, secrets: Collection[str]) -> Iterator[str]:
    match value:
        case dict():
            fields = {key: member for key, member in value.items() if key not in _NOISE and member is not False}
            if {"key", "text"} <= fields.keys():  # A memory entry's text is judged together with its key.
                fields = mask_all(fields)
            for key, member in fields.items():
                yield from _words(member, key, secrets)
        case list():
            for member in value[:_MOST_WORDS]:
                yield from _words(member, name, secrets)
        case str():
            yield mask_all(value[:50_000], key=name, known=secrets)
        case int() | float():
            yield f"{name}={value}"


def gist(raw: bytes, limit: int, secrets: Collection[str] = ()) -> str:
    """What an event says, masked and cut, without the ids and token streams that bury it."""
    try:
        line = loads(raw)
    except BadLine:
        return excerpt(raw[:100_000].decode(errors="replace"), limit, known=secrets)
    data = line.get("data", line) if isinstance(line, dict) else line
    if (isinstance(data, dict) and "chunk" in data) or b'-chunks"' in raw[:40]:
        return TOKEN_CHUNK  # A secret is spread over several, and cannot be recognised in one.
    text = ""
    for words in _words(data, "", secrets):
        text = f"{text} {one_line(words[: 10 * limit])}".lstrip()
        if len(text) > limit:
            break
    return cut(text, limit)
