"""A session that a host has open, as features see it."""

import re
import uuid
from dataclasses import replace

from kbproj.app.app import App
from kbproj.app.project import NO_WORKSPACE, Project, Projects
from kbproj.app.services import HasServices
from kbproj.base import clock, folders, jsontext
from kbproj.base.errors import KbError
from kbproj.base.languages import Language, Message
from kbproj.events import wire
from kbproj.events.header import NEWEST_FORMAT, Header, read_header
from kbproj.events.own import Origin
from kbproj.events.translate import Translator
from kbproj.log.stream import UnloggedStream
from kbproj.projections.journal import JournalState, journal

UNLOGGED = "mcp-"
"""How the id starts of a session whose conversation kbproj does not see."""


class LiveSession(HasServices):
    """Its `stream` is the logged one, or one in memory if the session must not be logged."""

    def __init__(self, app: App, header: Header) -> None:
        super().__init__()
        self.app = app
        self.id = header.id
        self.workspace = header.cwd or ""
        self.stream = app.store.session(header.id)
        self._answered: set[str] = set()
        self._find_project()

    @property
    def project(self) -> Project:
        """Found when the session opened. It changes only if someone links it to another, or moves its folder."""
        projects = self.app.service(Projects)
        if self._project.id in projects.known.joined:
            self._find_project()
        if folders.identity(self._project.root) != self._identity and self._project.id in projects.known.roots:
            return replace(projects.by_id(self._project.id), folder=self.workspace)
        return self._project

    def _find_project(self) -> None:
        self._project = self.app.service(Projects).of_folder(self.workspace)
        self._identity = folders.identity(self._project.root)

    def working_project(self) -> Project:
        """The project, for a request that needs one with kbproj switched on."""
        if self.project.id == NO_WORKSPACE:
            raise KbError(Message("this session has no workspace"))
        if self.app.service(Projects).is_off(self.project):
            raise KbError(Message("kbproj is switched off in this project; `kbproj project on` switches it on"))
        return self.project

    @property
    def journal(self) -> JournalState:
        """The session so far."""
        return self.app.projector.state(self.stream, journal)

    @property
    def language(self) -> Language:
        """The language that the person speaks."""
        return self.app.language_for(self.journal.language)

    @property
    def seq(self) -> int:
        """Of the latest event."""
        return self.app.projector.view(self.stream, journal).position.seq

    @property
    def cwd(self) -> str:
        """The base of relative paths, which the model can change."""
        return self._translator().cwd

    def _translator(self) -> Translator:
        return wire.restore(self.app.projector.view(self.stream, journal).position.memo, Translator)

    def note_briefed(self) -> None:
        """Another agent's conversation counts as begun when it asks where the work stands."""
        if self.id.startswith(UNLOGGED):
            self.stream = UnloggedStream(self.id, _header(self.id, self.workspace, clock.now()))

    def origin(self, call: str) -> Origin:
        """A call of the present turn."""
        turns = self.journal.turns
        return Origin(session=self.id, turn=turns[-1].turn if turns else 0, call=call)

    def answering(self, call: str) -> tuple[Origin, int]:
        """The running call with this id that is now being answered, and when it began. `import` gives the same."""
        for waiting in self._translator().calls.get(call, []):
            origin = self.origin(waiting.id)
            if origin.key not in self._answered:
                self._answered.add(origin.key)
                return origin, waiting.time
        return self.origin(call), clock.now()


def _header(id: str, workspace: str, began: int) -> bytes:
    fields = {"type": "session", "version": NEWEST_FORMAT, "id": id, "createdAt": began, "cwd": workspace}
    return jsontext.dumps(fields) + b"\n"


def unlogged_id(agent: str) -> str:
    """A new id for a session of another agent. Its own name does not come first, where it could look like a key."""
    name = re.sub(r"\W+", "-", agent).strip("-")[:40] or "agent"
    return f"{UNLOGGED}{name}-{uuid.uuid4().hex[:8]}"


def unlogged_session(app: App, agent: str, workspace: str) -> LiveSession:
    """A session of an agent whose conversation kbproj does not see. What it writes is logged under its name.

    Until it is briefed, its time is 0, and so its writes keep every item that it was not shown.
    """
    id = unlogged_id(agent)
    header = _header(id, workspace, 0)
    session = LiveSession(app, read_header(header))
    session.stream = UnloggedStream(id, header)
    return session
