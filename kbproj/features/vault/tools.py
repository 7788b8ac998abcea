"""The model's tools `kb_status` and `kb_check`. `/kb` says the same, in DSH's language."""

from dataclasses import dataclass

from pydantic import Field

from kbproj.app.tool import Arguments, Caller, Tool
from kbproj.features.vault import status
from kbproj.features.vault.check import run_check
from kbproj.features.vault.guard import Guard


class CheckCall(Arguments):
    strict: bool | None = Field(None, description="Fail on warnings")


@dataclass
class Report:
    """Each line is a `Message`, or text from the vault."""

    lines: list[str]


def kb_status(caller: Caller, call: Arguments) -> Report:
    """The tap's health, the guard and the vault."""
    caller.session.service(Guard).report_writes(have_ended=False)
    return Report(status.status_lines(status.status(caller.app), status.session_status(caller)))


def kb_check(caller: Caller, call: CheckCall) -> Report:
    """Run the vault's own check."""
    if not caller.app.settings.vault_root:
        return Report([status.NO_VAULT])
    return Report(status.check_lines(run_check(caller.app.settings, bool(call.strict))))


_REPLIES: dict[type, str] = {Report: '{{ result.lines | join("\\n") }}'}

TOOLS = [
    Tool("kb_status", "The state of kbproj, the vault and its write guard.", Arguments, kb_status, _REPLIES),
    Tool("kb_check", "Run the vault's own check script.", CheckCall, kb_check, _REPLIES, needs_vault=True),
]
