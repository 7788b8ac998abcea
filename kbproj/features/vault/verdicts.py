"""The calls that the guard denied, and those that it did not get to judge."""

from typing import Any

from kbproj.app.app import App
from kbproj.app.project import Project
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.model import Model
from kbproj.events.own import GuardDenied, GuardFailed
from kbproj.features.vault.aim import TERMINALS, aim
from kbproj.fold.reducer import Reducer

Verdict = GuardDenied | GuardFailed

UNKNOWN_TARGET = Message("a place that cannot be worked out")


class _Verdicts(Model):
    by_session: dict[str, list[Verdict]] = {}


_verdicts = Reducer("verdicts", version=1, state=_Verdicts, streams=("workspace",))


@_verdicts.on(GuardDenied)
def note_denial(state: _Verdicts, event: GuardDenied) -> None:
    state.by_session.setdefault(event.origin.session, []).append(event)


@_verdicts.on(GuardFailed)
def note_failure(state: _Verdicts, event: GuardFailed) -> None:
    state.by_session.setdefault(event.origin.session, []).append(event)


def verdicts_of(app: App, project: Project, session: str) -> list[Verdict]:
    """A session's, oldest first."""
    return list(app.projector.state(app.store.workspace(project.id), _verdicts).by_session.get(session, ()))


def unguarded_write(app: App, tool: str, arguments: dict[str, Any], cwd: str) -> Message | None:
    """What to report of a call that ran while the guard could not be asked. None if it left the vault alone."""
    if not (app.settings.vault_root and app.settings.guard_writes):
        return None
    if tool in TERMINALS:  # What was typed before is not known, so it is judged as a command by itself.
        tool, arguments = "bash", {"command": arguments.get("text")}
    try:
        found = aim(app.settings, tool, arguments, cwd)
    except KbError:
        return Message("a {tool} call ran unguarded, because kbproj did not answer in time", tool=tool)
    if not found.hits_vault:
        return None
    target = found.target or UNKNOWN_TARGET
    return Message(
        "a {tool} call that writes to {target} ran unguarded, because kbproj did not answer in time",
        tool=tool,
        target=target,
    )
