"""Erases a session for good."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from kbproj.app.app import App
from kbproj.app.erasing import erase_diagnostics, sessions_holding
from kbproj.app.outcome import Outcome
from kbproj.app.project import Project, Projects
from kbproj.app.session import UNLOGGED
from kbproj.app.upkeep import upkeeps
from kbproj.base import files, jsontext, sentences
from kbproj.events.header import read_header
from kbproj.features.care.importing import own_folders
from kbproj.projections.journal import journal

_TELLING_BYTES = 12
"""Shorter words than this, such as "continue", may be anyone's."""


@dataclass
class Purged(Outcome):
    remaining: list[str] = field(default_factory=list)
    """Copies of the session's text that purging does not reach, and why."""


def project_of(app: App, session: str) -> Project:
    """The project of a session that can be purged: one that is logged, was purged, or has written through MCP."""
    projects = app.service(Projects)
    if app.store.session(session).current() is None:
        if app.store.is_purged(session):
            return projects.by_id(app.store.tombstone(session).read_text("utf-8"))
        written_to = next(_workspaces_naming(app, session), None) if session.startswith(UNLOGGED) else None
        if written_to:
            return projects.as_stored(written_to)
    header = read_header(app.session(session).header())
    return projects.of_session(header.cwd or "", header.created_at)


def _workspaces_naming(app: App, session: str) -> Iterator[str]:
    name = jsontext.dumps(session)
    for id in app.store.workspaces():
        stream = app.store.workspace(id)
        if any(name in raw for raw in stream.lines(stream.existing())):
            yield id


def purge(app: App, session: str) -> Purged:
    """Erase a session from the store and from every maintained file.

    Its stream goes last, because it tells what to look for. So running this again finishes a purge that was cut short.
    """
    result, stream, tombstone = Purged(), app.store.session(session), app.store.tombstone(session)
    projects = app.service(Projects)
    here = projects.named(None)
    if here.id == project_of(app, session).id:  # Its folder may have moved here since it was last seen.
        projects.settle(here)
    project = project_of(app, session)
    with stream.locked():
        files.write(tombstone, project.id.encode(), private=True)
    result.remaining += [f"DSH's own log: {folder}" for folder in own_folders(app, session)]
    result.remaining += _other_sessions(app, session)
    for holder in _projects_holding(app, session, project):
        for upkeep in upkeeps(app):
            found = upkeep.erase_session(holder, session, result)
            result.remaining += [copy for copy in found if copy not in result.remaining]
    with stream.locked():
        for path in stream.folder.glob("*.jsonl*"):
            path.unlink()
    for upkeep in upkeeps(app):
        upkeep.erase_copies()
    app.projector.erase([stream, *map(app.store.workspace, app.store.workspaces())])
    for fault in app.store.faults.all():  # One about a file may name it after the session's words.
        if (
            fault.subject.startswith((f"{stream.name} ", "file ", "sidecar ", "guard", "unguarded "))
            and fault.message not in result.problems
        ):
            app.store.faults.clear(fault.subject)
    erase_diagnostics(app)
    return result


def _projects_holding(app: App, session: str, own: Project) -> Iterator[Project]:
    """Its own, and any that has adopted one of its documents or has since joined another."""
    yield own
    yield from (app.service(Projects).as_stored(id) for id in _workspaces_naming(app, session) if id != own.id)


def _other_sessions(app: App, session: str) -> Iterator[str]:
    parents = {other: read_header(app.store.session(other).header()).parent_session for other in app.store.sessions()}
    family = [session]
    for member in family:
        family += [other for other, parent in parents.items() if parent == member and other not in family]
    for other in family[1:]:
        yield f"a fork or subagent, which may have inherited its events: session {other}"
    for other in sessions_holding(app, _said(app, session), but=family):
        yield f"another session whose log holds words of it: session {other}"


def _said(app: App, session: str) -> Iterator[str]:
    """The sentences by which a quotation from the session is known: those that documents and briefings show."""
    state = app.projector.state(app.store.session(session), journal)
    texts = [state.title]
    for turn in state.turns:
        texts += [turn.question, turn.answer, *(said.text for said in (*turn.remarks, *turn.rules))]
        texts += [turn.goal.objective] if turn.goal else []
        texts += [todo.text for todo in turn.todos.items] if turn.todos else []
    for text in texts:
        for sentence in sentences.sentences(text)[:3]:
            if len(sentence.encode()) >= _TELLING_BYTES and sentences.has_topic(sentence):
                yield sentence.rstrip("…")[:40]
