"""Mounts the features' commands. A command's module is imported only when the command is asked for."""

from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

MODULES = {
    "kbproj.hosts.dsh.commands": {
        "install": "Install or upgrade the DSH plugin",
        "uninstall": "Remove it, and keep the data",
        "doctor": "Find what is amiss, and name the fix",
        "serve": "Run the sidecar",
    },
    "kbproj.hosts.mcp.commands": {"mcp": "Serve the tools to another agent"},
    "kbproj.features.briefing.commands": {"brief": "What a new session would be told"},
    "kbproj.features.history.commands": {"recall": "Search past turns", "blame": "Who changed a file or line, and why"},
    "kbproj.features.tasks.commands": {"task": "Task documents"},
    "kbproj.features.memory.commands": {"memory": "Long-term memory"},
    "kbproj.features.project.commands": {"project": "This folder's project"},
    "kbproj.features.search.commands": {"search": "Search files", "index": "Update the index of files"},
    "kbproj.features.vault.commands": {
        "status": "The vault, and any faults",
        "check": "Run the vault's check",
        "why": "Explain a session's guard and context",
    },
    "kbproj.features.care.commands": {
        "import": "Bring in DSH's logs",
        "render": "Write a project's Markdown",
        "rebuild": "Refold everything from the log",
        "replay": "Fold logs in a throwaway store",
        "dump": "Print projections as JSON",
        "sessions": "List the sessions",
        "log": "Show a session's events",
        "verify": "Check or repair the store",
        "compact": "Compress idle sessions",
        "purge": "Erase a session for good",
    },
    "kbproj.cli.watch": {"watch": "Record hand edits as they are saved"},
}
"""Each module with its commands and their lines in `kbproj --help`, which thus imports none of them."""

_MODULE_OF = {name: module for module, names in MODULES.items() for name in names}


class Commands(TyperGroup):
    """The top level of the command line."""

    def list_commands(self, ctx: Any) -> list[str]:
        """The name of every command."""
        return list(_MODULE_OF)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """The list in `--help`."""
        with formatter.section("Commands"):
            formatter.write_dl([row for summaries in MODULES.values() for row in summaries.items()])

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
