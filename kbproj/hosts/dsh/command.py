"""`/kb`, which a person types in DSH."""

from kbproj.app.tool import Arguments, Caller
from kbproj.base.errors import KbError
from kbproj.base.languages import Language, Message, translate
from kbproj.base.masking import mask
from kbproj.features.vault import status
from kbproj.features.vault.live import vault_index
from kbproj.features.vault.tools import CheckCall, kb_check, kb_status


def _lines(caller: Caller, line: str) -> list[str]:
    """`refresh` and `forget` take effect through DSH's own record of the command, which the reducers read."""
    match line.lower().split():
        case [] | ["status"]:
            return kb_status(caller, Arguments()).lines
        case ["check", *options] if set(options) <= {"strict", "--strict"}:
            return kb_check(caller, CheckCall(strict=bool(options))).lines
        case ["refresh"]:
            if index := caller.app.service(vault_index):
                index.invalidate()
            return [Message("The next step scans the vault, and sends its index and the memory again.")]
        case ["contract"]:
            return status.contract_lines(status.session_status(caller).contract)
        case ["forget"]:
            revoked = Message("This session's read of the contract no longer counts.")
            return [revoked, *status.contract_lines(status.session_status(caller).contract)]
    raise KbError(Message("Usage: /kb status | check [strict] | refresh | contract | forget"))


def run_command(caller: Caller, line: str, language: Language) -> str:
    """The answer to what follows `/kb`."""
    return mask("\n".join(translate(text, language) for text in _lines(caller, line)))
