"""The guard's decision: does the call write to the vault, and does this session's read of the contract count?"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kbproj.app.session import LiveSession
from kbproj.base import clock, files, jsontext
from kbproj.base.errors import explain
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.events.own import GuardDenied, GuardFailed
from kbproj.events.translate import DENIAL, Translator
from kbproj.features.vault.aim import TERMINALS, Aim, aim
from kbproj.features.vault.contract import Standing, contract_lines, contract_path, read_of, still_says
from kbproj.features.vault.live import vault_index
from kbproj.features.vault.terminals import Terminals
from kbproj.projections.contract import Read, contract, standing

_AFTER_EVERY_EVENT = 2**53


@dataclass(frozen=True)
class Allow:
    """Any fault allows the call too. The caller then logs the `event`."""

    event: GuardFailed | None = None


@dataclass(frozen=True)
class Deny:
    """The caller tells the model the `reason`, and logs the `event`."""

    reason: str
    event: GuardDenied


@dataclass(frozen=True)
class AskAgain:
    """The question came ahead of the session's latest results, and they could matter."""


@dataclass(frozen=True)
class Question:
    """A call that is about to run."""

    tool: str
    call: str
    arguments: dict[str, Any]
    keeps_directory: bool = False
    """The shell is a persistent one, which remembers its own `cd`."""
    early_reads: Sequence[bytes] = ()
    """The results of nested reads whose events DSH has not emitted yet."""
    is_ahead: bool = False


class Guard:
    """A service of each session."""

    def __init__(self, session: LiveSession) -> None:
        self.session = session
        self._terminals = Terminals()
        self._shell_cwd: str | None = None
        self._allowed_paths: list[str] = []
        self._last_compared: object = None
        self._was_unchanged = False

    def standing(self, early_reads: Sequence[bytes] = ()) -> Standing:
        """Whether the session may write to the vault now."""
        settings = self.session.app.settings
        if not (settings.vault_root and settings.guard_writes):
            return Standing("off")
        path = contract_path(settings)
        signature, lines = files.signature(path), contract_lines(path)
        if signature is None or lines is None:
            return Standing("no-contract")
        with self.session.app.projector.holding(self.session.stream, contract) as state:
            if early_reads:
                events = [
                    e for raw in early_reads for e in Translator().nested_call(raw, _AFTER_EVERY_EVENT, clock.now())
                ]
                state = contract.fold(*events, state=state.model_copy(deep=True))
            read = read_of(state, settings)
        code = standing(read, clock.now())
        if code != "read" or read is None:
            return Standing(code, read)
        modified_ns, _ = signature
        is_own_edit = read.edited is not None and modified_ns // 10**6 <= read.edited
        return Standing("read" if is_own_edit or self._is_unchanged(read, lines) else "changed", read)

    def _is_unchanged(self, read: Read, lines: list[str]) -> bool:
        compared = lines, [part.seq for part in read.parts]
        if compared != self._last_compared:
            self._last_compared, self._was_unchanged = compared, still_says(self.session.stream, read, lines)
        return self._was_unchanged

    def _aim(self, question: Question) -> Aim:
        settings, cwd = self.session.app.settings, self.session.cwd or os.getcwd()
        if question.tool in TERMINALS:
            return self._terminals.aim(settings, question.tool, question.arguments, cwd)
        if question.keeps_directory and self._shell_cwd:
            cwd = self._shell_cwd
        return aim(settings, question.tool, question.arguments, cwd)

    def judge(self, question: Question) -> Allow | Deny | AskAgain:
        """Decide on a call."""
        try:
            found = self._aim(question)
            if found.hits_vault and question.is_ahead:
                return AskAgain()
            held = self.standing(question.early_reads) if found.hits_vault else None
            if held and not held.is_open:
                return self._deny(question, found, held)
        except Exception as error:
            fault = Message(
                "the guard let a {tool} call through unchecked: {cause}", tool=question.tool, cause=explain(error)
            )
            self.session.app.store.faults.record("guard", fault)
            origin = self.session.origin(question.call)
            return Allow(GuardFailed(origin=origin, at=self.session.seq, error=explain(error), time=clock.now()))
        if question.keeps_directory:
            self._shell_cwd = found.cwd
        if question.tool in TERMINALS:
            self._terminals.allow()
        self._allowed_paths += found.paths
        return Allow()

    def report_writes(self, *, have_ended: bool) -> None:
        """Tell the vault's index of the writes that were let through. Only between steps have they surely ended."""
        if index := self.session.app.service(vault_index):
            for path in list(self._allowed_paths):
                index.invalidate(path)
        if have_ended:
            self._allowed_paths.clear()

    def _deny(self, question: Question, found: Aim, held: Standing) -> Deny:
        settings, target = self.session.app.settings, found.target
        call: dict[str, object] = {"file_path": contract_path(settings)}
        if held.code == "partial" and held.read:
            call["offset"] = held.read.next_line()
        lines = [
            f"{DENIAL} This call would write to the vault: {mask(target or 'at a place that cannot be worked out')}",
            f"It was denied, because {held.reason}. Call",
            f"read({jsontext.dumps(call).decode()})",
            "and try again once you have read the whole file.",
        ]
        if maintenance := self._worth_naming("maintenance_file"):
            lines.append(f"The rules of upkeep are in {maintenance}.")
        if drafts := self._worth_naming("draft_dir"):
            lines.append(f"A quick note can go straight into the drafts, {drafts}.")
        facts = {"at": self.session.seq, "tool": question.tool, "target": target, "reason": held.code}
        event = GuardDenied.model_validate(facts | {"origin": self.session.origin(question.call), "time": clock.now()})
        return Deny("\n".join(lines), event)

    def _worth_naming(self, setting: str) -> Path | None:
        """The defaults are Chinese names. They mean nothing to someone who neither has them nor speaks it."""
        settings = self.session.app.settings
        path = Path(settings.vault_root, getattr(settings, setting))
        is_meant = setting in settings.model_fields_set or self.session.language == "zh" or path.exists()
        return path if is_meant else None
