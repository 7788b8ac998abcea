"""The three scopes of memory that hold in a project."""

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.project import Project
from kbproj.app.session import LiveSession
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.features.memory.file import ScopeName
from kbproj.features.memory.logged import LoggedMemory
from kbproj.features.memory.scope import Memory
from kbproj.features.memory.team import TeamMemory


def scope_named(app: App, project: Project, scope: ScopeName | None, outcome: Outcome | None = None) -> Memory:
    """One scope. With none named, the project's."""
    if scope == "team":
        return TeamMemory(app, project, outcome)
    return LoggedMemory(app, None if scope == "user" else project, outcome)


def scope_to_change(session: LiveSession, scope: ScopeName | None, outcome: Outcome | None = None) -> Memory:
    """One scope, if the session's mode lets it be changed."""
    if scope == "team" and not session.journal.may_write:
        raise KbError(Message("team memory is a file in the workspace, which this session's mode may not write"))
    return scope_named(session.app, session.working_project(), scope, outcome)


def scopes(app: App, project: Project, scope: ScopeName | None = None, outcome: Outcome | None = None) -> list[Memory]:
    """The named scope, or all."""
    names: list[ScopeName] = [scope] if scope else ["user", "project", "team"]
    return [scope_named(app, project, name, outcome) for name in names]
