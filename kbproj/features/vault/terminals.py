"""Follows a session's persistent terminals, so that text which is typed into one can be judged like a command."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from kbproj.base import paths
from kbproj.base.settings import Settings
from kbproj.features.vault.aim import INTERPRETER, Aim, aim
from kbproj.shell import interpreters
from kbproj.shell.places import locate

_LEAVES_INTERPRETER = re.compile(r"\s*(?:\.?exit|quit)(?:\(\d*\))?\s*|\x04")


@dataclass(frozen=True)
class _Terminal:
    folders: tuple[str, ...]
    """Where it may be. The guard sees a terminal's id only when it is first used, not when it is opened."""
    typed: str = ""
    """Text that has not been submitted yet."""
    in_interpreter: bool = False


class Terminals:
    def __init__(self) -> None:
        self._opened_in: list[str] = []
        self._known: dict[str, _Terminal] = {}
        self._if_allowed: dict[str, _Terminal] = {}

    def aim(self, settings: Settings, tool: str, arguments: Mapping[str, Any], workspace: str) -> Aim:
        """Judge a call of a terminal tool. Its effect on the terminal counts once `allow` is called."""
        self._if_allowed = {}
        if tool == "terminal_open":
            self._opened_in.append(locate(workspace, str(arguments.get("cwd") or ".")))
            return Aim(workspace)
        id = str(arguments.get("sessionId"))
        terminal = self._known.get(id) or _Terminal(tuple(dict.fromkeys(self._opened_in or [workspace])))
        text = terminal.typed + str(arguments.get("text", ""))
        if arguments.get("submit") is False and not re.search("[\r\n\x03\x04]", text):
            self._if_allowed = {id: replace(terminal, typed=text)}
            return Aim(workspace)
        shell = "pwsh" if paths.is_windows(workspace) else "bash"
        reader = INTERPRETER if terminal.in_interpreter else shell
        aims = [aim(settings, reader, {"command": text}, folder) for folder in terminal.folders]
        if terminal.in_interpreter:
            in_interpreter = not _LEAVES_INTERPRETER.fullmatch(text)
        else:
            last_command = re.split(r"&&|[;\n]", text.strip())[-1].strip().removesuffix(" -i")
            in_interpreter = interpreters.INTERPRETER.fullmatch(last_command) is not None
        self._if_allowed = {id: _Terminal(tuple(dict.fromkeys(found.cwd for found in aims)), "", in_interpreter)}
        return max(aims, key=lambda found: found.hits_vault)

    def allow(self) -> None:
        """The call that was last judged goes ahead."""
        self._known |= self._if_allowed
        self._if_allowed = {}
