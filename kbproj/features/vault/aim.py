"""Which tool calls would write to the guarded part of the vault."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from kbproj.base.settings import Settings
from kbproj.events.translate import SHELLS
from kbproj.shell import analyse, interpreters
from kbproj.shell.machine import UNKNOWN, Machine
from kbproj.shell.places import Vault, Write, locate, real

FILE_WRITERS = ("write", "edit", "str_replace_editor")
TERMINALS = ("terminal_open", "terminal_send")
GUARDED_TOOLS = (*FILE_WRITERS, *SHELLS, *TERMINALS)

INTERPRETER = "interpreter"
"""In place of a shell's name, for text that is typed at an interpreter's prompt."""


class Aim(NamedTuple):
    """Where a call would write."""

    cwd: str
    """Where a shell would be left."""
    hits_vault: bool = False
    target: str | None = None
    """The first guarded path, if that can be worked out."""
    paths: Sequence[str] = ()
    """Every path that it would write."""


def aim(settings: Settings, tool: str, arguments: Mapping[str, Any], cwd: str) -> Aim:
    """Judge a call of a file tool or a shell, without running it."""
    vault = Vault(settings.vault_root, settings.draft_dir)
    if tool in FILE_WRITERS:
        given = arguments.get("path" if tool == "str_replace_editor" else "file_path")
        if not isinstance(given, str) or "\0" in given or arguments.get("command") == "view":
            return Aim(cwd)
        path = real(locate(cwd, given))
        return Aim(cwd, vault.guards(Write(path)), path, [path])
    command, workdir = arguments.get("command"), arguments.get("workdir")
    if tool not in (*SHELLS, INTERPRETER) or not isinstance(command, str):
        return Aim(cwd)
    start = locate(cwd, workdir) if workdir and isinstance(workdir, str) else cwd
    if tool == INTERPRETER:
        machine = Machine(start, {})
        interpreters.note_code(machine, command)
    else:
        machine = analyse(tool, command, start)
    target = _first_guarded(vault, machine)
    hits_vault = settings.guard_shell and (target is not None or _may_write_there(vault, machine, command))
    left = cwd if machine.cwd == UNKNOWN else machine.cwd
    return Aim(left, hits_vault, target, [write.path for write in dict.fromkeys(machine.writes)])


def _first_guarded(vault: Vault, machine: Machine) -> str | None:
    for write in dict.fromkeys(machine.writes):
        search = machine.searches.get(write.path)
        if search and vault.guards_found(search, write.reach):
            return real(f"{search.folder}/…")
        if not search and vault.guards(write):
            return real(write.path)
    return None


def _may_write_there(vault: Vault, machine: Machine, command: str) -> bool:
    """A write to an unknown place counts if the command runs in the vault or names it."""
    if not machine.blind:
        return False
    named = (machine.resolve(word, at) for at, word in dict.fromkeys(machine.words))
    text = " ".join([command, *(word for _, word in machine.words), *chain(*machine.variables.values())])
    return vault.is_named_in(text) or any(vault.holds(path) for path in (*machine.blind, *named) if path)


def mcp_write_tools(server: str) -> str:
    """A pattern, valid in JavaScript too, for the names that DSH gives an MCP server's writing tools."""
    verbs = "write|edit|delete|move|create|update|remove|rename|append|patch|put|set|save|add|insert|replace|canvas"
    prefix = f"mcp__{re.sub('[^A-Za-z0-9_-]', '_', server)}__"
    return f"^{prefix}(?!(?:read|get|list|search)[_-])(?:.*[_-])?(?:{verbs})(?:[_-]|$)"
