"""Which tool calls would write to the guarded part of the vault."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from kbproj.base.settings import Settings
from kbproj.events.translate import SHELLS
from kbproj.vault.places import Vault, Write, locate, real
from kbproj.vault.shell import analyse
from kbproj.vault.shell.machine import UNKNOWN

FILE_WRITERS = ("write", "edit", "str_replace_editor")
UNKNOWN_TARGET = "（无法确定的位置）"


class Aim(NamedTuple):
    cwd: str
    """Where a shell would be left."""
    target: str | None = None
    """The first guarded path that the call would write."""
    paths: Sequence[str] = ()
    """Every path that it would write."""


def aim(settings: Settings, tool: str, arguments: Mapping[str, Any], cwd: str) -> Aim:
    vault = Vault(settings.vault_root, settings.draft_dir)
    if tool in FILE_WRITERS:
        given = arguments.get("path" if tool == "str_replace_editor" else "file_path")
        if not isinstance(given, str) or "\0" in given or arguments.get("command") == "view":
            return Aim(cwd)
        path = real(locate(cwd, given))
        return Aim(cwd, path if vault.guards(Write(path)) else None, [path])

    command, workdir = arguments.get("command"), arguments.get("workdir")
    if tool not in SHELLS or not isinstance(command, str):
        return Aim(cwd)
    machine = analyse(tool, command, locate(cwd, workdir) if workdir and isinstance(workdir, str) else cwd)
    writes = dict.fromkeys(machine.writes)
    target = None
    for write in writes:
        search = machine.searches.get(write.path)
        if vault.guards_found(search, write.reach) if search else vault.guards(write):
            target = real(f"{search.folder}/…" if search else write.path)
            break
    if target is None and machine.blind:
        named = (machine.resolve(word, at) for at, word in dict.fromkeys(machine.words))
        text = " ".join([command, *(word for _, word in machine.words), *chain(*machine.variables.values())])
        if vault.is_named_in(text) or any(vault.holds(path) for path in (*machine.blind, *named) if path):
            target = UNKNOWN_TARGET
    left = cwd if machine.cwd == UNKNOWN else machine.cwd
    return Aim(left, target if settings.guard_shell else None, [write.path for write in writes])


def mcp_write_tools(server: str) -> str:
    """A pattern, valid in JavaScript too, for the names that DSH gives an MCP server's writing tools."""
    verbs = "write|edit|delete|move|create|update|remove|rename|append|patch|put|set|save|add|insert|replace|canvas"
    prefix = f"mcp__{re.sub('[^A-Za-z0-9_-]', '_', server)}__"
    return f"^{prefix}(?!(?:read|get|list|search)[_-])(?:.*[_-])?(?:{verbs})(?:[_-]|$)"
