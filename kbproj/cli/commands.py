"""Mounts the features' commands. A command's module is imported only when the command is asked for."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

MODULES = {
    "kbproj.hosts.dsh.commands": "install uninstall doctor serve",
    "kbproj.features.briefing.commands": "brief",
    "kbproj.features.tasks.commands": "task",
    "kbproj.features.memory.commands": "memory",
    "kbproj.features.project.commands": "project",
    "kbproj.features.search.commands": "search index",
    "kbproj.features.vault.commands": "status check why",
    "kbproj.features.care.commands": "import render rebuild replay dump sessions log verify compact purge",
    "kbproj.cli.watch": "watch",
}
"""Each module with its commands, in the order of `--help`."""

_MODULE_OF = {name: module for module, names in MODULES.items() for name in names.split()}


class Commands(TyperGroup):
    """The top level of the command line."""

    def list_commands(self, ctx: Any) -> list[str]:
        """The name of every command."""
        return list(_MODULE_OF)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """One command. Its module's others are not built, which would only cost time."""
        if cmd_name not in _MODULE_OF:
            return None
        declared: typer.Typer = import_module(_MODULE_OF[cmd_name]).commands
        wanted = typer.Typer(add_completion=False, rich_markup_mode=None)
        wanted.registered_groups = declared.registered_groups
        wanted.registered_commands = [
            command
            for command in declared.registered_commands
            if (command.name or getattr(command.callback, "__name__", "")) == cmd_name
        ]
        return typer.main.get_group(wanted).commands[cmd_name]
