"""Whether a session's read of the vault's contract counts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from kbproj.base.languages import Message
from kbproj.base.settings import Settings
from kbproj.events import wire
from kbproj.events.lines import peek
from kbproj.log.stream import Stream
from kbproj.projections.contract import ContractState, Read
from kbproj.shell.places import on_this_disk, real

_OPEN = ("off", "no-contract", "read")
_REASONS = {
    "off": Message("the guard is off: no vaultRoot is set, or guardWrites is false"),
    "no-contract": Message("the vault has no contract file that `read` can return"),
    "read": Message("the session has read the whole contract"),
    "unread": Message("the session has not read the contract"),
    "partial": Message("the session has read only part of the contract"),
    "expired": Message("the contract was read more than 7 days before"),
    "forgotten": Message("`/kb forget` revoked the read"),
    "compacted": Message("a compaction summary replaced the read"),
    "changed": Message("someone else changed the contract after it was read"),
}
_MAX_CONTRACT = 2**20
"""More than a model can be asked to page through."""
_NUMBERED = re.compile(r"^(\d+): (.*?)(\ufffd?\.\.\. \(line truncated to \d+ chars\))?$", re.MULTILINE)


@dataclass(frozen=True)
class Standing:
    """Whether the guard is open for a session, and why."""

    code: str
    read: Read | None = None

    @property
    def is_open(self) -> bool:
        """Whether the session may write to the vault."""
        return self.code in _OPEN

    @property
    def reason(self) -> Message:
        """The code in words."""
        return _REASONS[self.code]


def contract_file(settings: Settings) -> str:
    """The contract's name in the vault: the one that is set, else `CLAUDE.md`, else `AGENTS.md`."""
    names = [settings.contract_file]
    if "contract_file" not in settings.model_fields_set:
        names.append("AGENTS.md")
    return next((name for name in names if os.path.isfile(os.path.join(settings.vault_root, name))), names[0])


def missing_contract(settings: Settings) -> str | None:
    """What to tell the person if the vault has no contract."""
    if not settings.vault_root or not settings.guard_writes or os.path.isfile(contract_path(settings)):
        return None
    return Message(
        "The vault has no contract, so nothing guards it. Write its rules in {path} to switch the guard on.",
        path=contract_path(settings),
    )


def contract_path(settings: Settings) -> str:
    """The file that must be read."""
    return str(Path(settings.vault_root, contract_file(settings)))


def read_of(state: ContractState, settings: Settings) -> Read | None:
    """The session's latest read of the contract, under whichever spelling it was made."""
    wanted = real(contract_path(settings))
    names = tuple({path.rpartition("/")[2].lower() for path in (wanted, contract_file(settings))})
    reads = [read for path, read in state.files.items() if path.lower().endswith(names) and _same_file(path, wanted)]
    return max(reads, key=lambda read: max((part.seq for part in read.parts), default=-1), default=None)


def _same_file(one: str, other: str) -> bool:
    if on_this_disk(one) and os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return real(one).lower() == other.lower()


def contract_lines(path: str) -> list[str] | None:
    """The contract's lines as DSH's `read` numbers them, or None if it could not return the file."""
    try:
        with open(path, "rb") as file:
            raw = file.read(_MAX_CONTRACT + 1)
        text = raw.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return None
    if len(raw) > _MAX_CONTRACT or b"\0" in raw:
        return None
    if not text:
        return []
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]


def still_says(stream: Stream, read: Read, lines: list[str]) -> bool:
    """Whether the file holds what the logged reads returned. A mere touch, or other line ends, is no change."""
    if read.total != len(lines):
        return False
    wanted = {part.seq for part in read.parts}
    agrees: dict[int, bool] = {}
    for raw in stream.lines(stream.existing()):
        envelope = peek(raw)
        if envelope is None or envelope.seq not in wanted:
            continue
        text = wire.text_of(wire.result_of(wire.message_line(raw).data).content)
        for digits, shown, was_cut in _NUMBERED.findall(text):
            if 0 < int(digits) <= len(lines):
                line, shown = lines[int(digits) - 1], shown.lstrip("\ufeff")
                agrees[int(digits)] = line.startswith(shown) if was_cut else line == shown
        if envelope.seq == max(wanted):
            break
    return all(agrees.values())
