"""The guard's decision: does the call write to the vault, and does this session's read of the contract count?"""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from kbproj.app.core import App
from kbproj.app.moment import Moment
from kbproj.base import clock, files
from kbproj.base.errors import explain
from kbproj.base.masking import mask
from kbproj.base.settings import Settings
from kbproj.events import wire
from kbproj.events.lines import decode, peek
from kbproj.events.own import GuardDenied, GuardFailed
from kbproj.events.translate import DENIAL, Translator
from kbproj.log.stream import Stream
from kbproj.projections.contract import ContractState, Read, contract, standing
from kbproj.vault.guard import aim
from kbproj.vault.places import on_this_disk, real

# For each standing: whether the guard is open, and why, in English and in Chinese.
STANDINGS = {
    "off": (True, "the guard is off: no vaultRoot is set, or guardWrites is false", "守卫未启用"),
    "no-contract": (True, "the vault has no contract file that `read` can return", "库里没有可读的契约文件"),
    "read": (True, "the session has read the whole contract", "本会话已读完契约"),
    "unread": (False, "the session has not read the contract", "本会话还没有读过契约"),
    "partial": (False, "the session has read only part of the contract", "本会话只读了契约的一部分"),
    "expired": (False, "the contract was read more than 7 days before", "上次读契约已超过 7 天"),
    "forgotten": (False, "`/kb forget` revoked the read", "已读标记被 /kb forget 清除了"),
    "compacted": (False, "a compaction summary replaced the read", "读过的契约已被压缩成摘要"),
    "changed": (False, "someone else changed the contract after it was read", "契约在读过之后被别人改动了"),
}

_MAX_CONTRACT = 2**20
"""More than a model can be asked to page through."""
_NUMBERED = re.compile(r"^(\d+): (.*?)(\ufffd?\.\.\. \(line truncated to \d+ chars\))?$", re.MULTILINE)


class Standing(NamedTuple):
    code: str
    read: Read | None = None

    @property
    def open(self) -> bool:
        return STANDINGS[self.code][0]

    def describe(self) -> dict[str, Any]:
        _, english, chinese = STANDINGS[self.code]
        return {"code": self.code, "open": self.open, "en": english, "zh": chinese}


def contract_path(settings: Settings) -> str:
    return str(Path(settings.vault_root, settings.contract_file))


def read_of(state: ContractState, settings: Settings) -> Read | None:
    """The session's read of the contract, under whichever spelling it was made."""
    wanted = real(contract_path(settings))
    names = tuple({path.rpartition("/")[2].lower() for path in (wanted, settings.contract_file)})
    reads = [read for path, read in state.files.items() if path.lower().endswith(names) and _same_file(path, wanted)]
    return max(reads, key=lambda read: max((part.seq for part in read.parts), default=-1), default=None)


def _same_file(one: str, other: str) -> bool:
    if on_this_disk(one) and os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return real(one).lower() == other.lower()


def _contract_lines(path: str) -> list[str] | None:
    """As DSH's `read` numbers them, or None if it could not return the file."""
    try:
        with open(path, "rb") as file:
            raw = file.read(_MAX_CONTRACT + 1)
        text = raw.decode("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return None
    if len(raw) > _MAX_CONTRACT or b"\0" in raw:
        return None
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _still_says(stream: Stream, read: Read, lines: list[str]) -> bool:
    """Whether the file holds what the logged reads returned. A mere touch, or other line ends, is no change."""
    wanted = {part.seq for part in read.parts}
    shown: dict[int, tuple[str, bool]] = {}
    for raw in stream.lines(stream.existing()):
        if (start := peek(raw)) and int(start[2]) in wanted:
            text = wire.text_of(wire.result_of(decode(wire.carried, raw).data)[1])
            shown |= {int(n): (line.lstrip("\ufeff"), bool(cut)) for n, line, cut in _NUMBERED.findall(text)}
            if int(start[2]) == max(wanted):
                break
    return read.total == len(lines) and all(
        lines[number - 1].startswith(line) if cut else lines[number - 1] == line
        for number, (line, cut) in shown.items()
        if 0 < number <= len(lines)
    )


@dataclass
class Guard:
    """One for each session."""

    app: App
    session: str
    written: list[str] = field(default_factory=list)
    """The paths that calls were allowed to write, until someone takes them."""
    _shell_cwd: str | None = None
    _compared: tuple[object, bool] = field(default=(None, False))

    def standing(self, early: list[bytes] | None = None) -> Standing:
        """`early` holds results of nested reads whose events DSH has not emitted yet."""
        settings, stream = self.app.settings, self.app.store.session(self.session)
        if not (settings.vault_root and settings.guard_writes):
            return Standing("off")
        path = contract_path(settings)
        seen = files.signature(path)
        if seen is None or (lines := _contract_lines(path)) is None:
            return Standing("no-contract")
        with self.app.projector.holding(stream, contract) as state:
            if early:
                nested = Translator().handlers(())[b"tool/ptc-dispatch"]
                events = [nested(raw, 2**53, clock.now()) for raw in early]
                state = contract.fold(*events, state=state.model_copy(deep=True))
            read = read_of(state, settings)
        code = standing(read, clock.now())
        if code != "read" or read is None or (read.edited and seen[0] // 10**6 <= read.edited):
            return Standing(code, read)
        key = (lines, [part.seq for part in read.parts])
        if self._compared[0] != key:
            self._compared = key, _still_says(stream, read, lines)
        return Standing("read" if self._compared[1] else "changed", read)

    def judge(
        self,
        tool: str,
        call: str,
        arguments: dict[str, Any],
        *,
        persistent: bool = False,
        early: list[bytes] | None = None,
        ahead: bool = False,
    ) -> tuple[str | Literal[False] | None, GuardDenied | GuardFailed | None]:
        """The denial, or None; and the event that the caller should log. Any fault allows the call.

        If it is asked `ahead` of the session's latest results and they could matter, the denial is False.
        """
        moment = Moment.of(self.app, self.session)
        origin = moment.origin(call)
        try:
            cwd = moment.cwd or os.getcwd()
            left, target, paths = aim(self.app.settings, tool, arguments, (persistent and self._shell_cwd) or cwd)
            if ahead and target is not None:
                return False, None
            if target is None or (found := self.standing(early)).open:
                self._shell_cwd = left if persistent else self._shell_cwd
                self.written += paths
                return None, None
        except Exception as error:
            message = explain(error)
            self.app.store.faults.record("guard", f"the guard let a {tool} call through unchecked: {message}")
            return None, GuardFailed(origin=origin, at=moment.seq, error=message, time=clock.now())
        event = GuardDenied(origin=origin, at=moment.seq, tool=tool, target=target, reason=found.code, time=clock.now())
        return _denial(self.app.settings, target, found), event


def _denial(settings: Settings, target: str, found: Standing) -> str:
    call: dict[str, object] = {"file_path": contract_path(settings)}
    if found.code == "partial" and found.read:
        call["offset"] = found.read.next_line()
    root = settings.vault_root
    return (
        f"{DENIAL} 这次调用会写入知识库的正式目录：{mask(target)}\n"
        f"已拦下，因为{STANDINGS[found.code][2]}。请先调用\n"
        f"read({json.dumps(call, ensure_ascii=False)})\n"
        f"读完整个文件后再重试。维护规则另见 {Path(root, settings.maintenance_file)}。\n"
        f"只是随手记的话，可以直接写进草稿区 {Path(root, settings.draft_dir)}。"
    )
