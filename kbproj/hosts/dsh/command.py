"""`/kb`, which a person types in DSH."""

from difflib import get_close_matches

from kbproj.app.tool import Arguments, Caller
from kbproj.base.errors import KbError
from kbproj.base.languages import Language, Message, translate
from kbproj.base.masking import mask
from kbproj.features.vault import status
from kbproj.features.vault.live import vault_index
from kbproj.features.vault.tools import CheckCall, kb_check, kb_status

_SUBCOMMANDS = ("status", "check", "refresh", "contract", "forget")
_STRICT = {"strict", "--strict"}


def _lines(caller: Caller, line: str) -> list[str]:
    """`refresh` and `forget` take effect through DSH's own record of the command, which the reducers read."""
    words = line.lower().split()
    match words:
        case [] | ["status"]:
            return kb_status(caller, Arguments()).lines
        case ["check", *options] if set(options) <= _STRICT:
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
    raise KbError(_mistake(words))


def _mistake(words: list[str]) -> Message:
    first, *rest = words
    usage = "/kb status | check [strict] | refresh | contract | forget"
    if first in _SUBCOMMANDS:
        extra = next(word for word in rest if first != "check" or word not in _STRICT)
        return Message("/kb {name} does not take “{word}”. Usage: {usage}", name=first, word=extra, usage=usage)
    if guesses := get_close_matches(first, _SUBCOMMANDS, 1):
        return Message("/kb has no “{word}”. Did you mean /kb {guess}?", word=first, guess=guesses[0])
    return Message("/kb has no “{word}”. Usage: {usage}", word=first, usage=usage)


def run_command(caller: Caller, line: str, language: Language) -> str:
    """The answer to what follows `/kb`."""
    return mask("\n".join(translate(text, language) for text in _lines(caller, line)))
