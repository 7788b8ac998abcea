"""The view This session."""

from dataclasses import dataclass

from kbproj.app.given import Given, given
from kbproj.app.outcome import Outcome
from kbproj.app.tool import Caller
from kbproj.base import clock
from kbproj.base.languages import Message
from kbproj.events.own import GuardDenied
from kbproj.features.vault.contract import Standing
from kbproj.features.vault.status import SessionStatus, session_status
from kbproj.features.vault.verdicts import UNKNOWN_TARGET, verdicts_of
from kbproj.hosts.dsh.tab.request import TabRequest
from kbproj.hosts.dsh.tab.titles import title_of

_MOST_DENIALS = 50


@dataclass
class Denial:
    tool: str
    target: str
    time: str
    reason: str


@dataclass
class Overview:
    title: str
    status: SessionStatus
    given: list[Given]
    denials: list[Denial]
    """The latest first."""
    way_forward: str


def _denial(caller: Caller, event: GuardDenied) -> Denial:
    target = event.target or UNKNOWN_TARGET
    return Denial(event.tool, target, clock.minute(event.time, caller.app.zone), Standing(event.reason).reason)


def overview(caller: Caller, request: TabRequest) -> Overview:
    """What the model was given, what the guard denied, and every fault."""
    session, status = caller.session, session_status(caller)
    verdicts = verdicts_of(caller.app, session.project, session.id)
    denied = [event for event in verdicts if isinstance(event, GuardDenied)]
    if status.contract.open:
        way_forward = Message("The guard is open now. Ask the model to try again, if it has not.")
    else:
        way_forward = Message("Ask the model to read all of {path}, and then to try again.", path=status.contract.path)
    denials = [_denial(caller, event) for event in denied[::-1][:_MOST_DENIALS]]
    return Overview(title_of(caller.app, session.id), status, list(given(session)), denials, way_forward)


def dismiss(caller: Caller, request: TabRequest) -> Outcome:
    """Clear the faults, as `kbproj status --clear` does."""
    caller.app.store.faults.clear_under("")
    return Outcome()
