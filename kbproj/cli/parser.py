"""Every command and option."""

import os
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path
from typing import Any

from kbproj import __version__


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def _seq(text: str) -> int:
    return 0 if text == "0" else _positive(text)


def _path(text: str) -> Path:
    """Windows shells leave `~` to the program."""
    if not text:
        raise ArgumentTypeError("the path is empty")
    return Path(os.path.expanduser(text))


_SHARED: dict[str, dict[str, Any]] = {
    "json": {"action": "store_true", "help": "print JSON"},
    "workspace": {"metavar": "DIR", "help": "the workspace (default: the current directory)"},
    "session": {"metavar": "ID", "required": True, "help": "a session id, as `kbproj sessions` lists them"},
    "at": {"metavar": "SEQ", "type": _seq, "help": "as it was after this event"},
    "vault": {"metavar": "DIR", "type": _path, "help": "the vault, in place of the vaultRoot setting"},
    "profile": {"metavar": "NAME", "default": "web", "help": "the DSH profile (default: web)"},
    "scope": {"choices": ["project", "user"], "help": "which memory"},
    "yes": {"action": "store_true", "help": "answer yes without being asked"},
}


def _command(group: Any, name: str, run: str, summary: str, options: str = "json") -> ArgumentParser:
    parser: ArgumentParser = group.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
    parser.set_defaults(run=run)
    for option in options.split():
        parser.add_argument(f"--{option}", **_SHARED[option])
    return parser


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="kbproj", description="A knowledge base for DeepSeek Harness, folded from its events.")
    parser.add_argument("--version", action="version", version=f"kbproj {__version__}")
    group = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_projector(group)
    _add_plugin(group)
    _add_vault(group)
    _add_documents(group)
    _add_search(group)
    _add_care(group)
    return parser


def _add_projector(group: Any) -> None:
    replay = _command(group, "replay", "replay:replay", "fold logs in a throwaway store and summarise them")
    replay.add_argument("paths", metavar="PATH", nargs="+", type=_path, help="a log, a folder of logs or a DSH home")
    replay.add_argument("--out", metavar="DIR", type=_path, help="render the Markdown under this folder")
    replay.add_argument("--until", metavar="SEQ", type=_seq, help="stop after this event")
    replay.add_argument("--trace", action="store_true", help="show what each event changed")
    replay.add_argument("--html", metavar="FILE", type=_path, help="write a report to open in a browser")

    imports = _command(group, "import", "projector:import_", "append DSH's logs to the log and fold them")
    imports.add_argument("paths", metavar="PATH", nargs="*", type=_path, help="default: $DSH_HOME/sessions")

    dump = _command(group, "dump", "browse:dump", "print projection state as JSON", "json workspace at scope")
    dump.add_argument("projection", nargs="?", help="contract, context, journal, tasks or memory (default: all)")
    dump.add_argument("--session", metavar="ID", help="the session, for the projections of one")

    rebuild = _command(group, "rebuild", "projector:rebuild", "refold from the log and refresh the maintained files")
    rebuild.add_argument("projections", metavar="PROJECTION", nargs="*", help="default: all")
    rebuild.add_argument("--check", action="store_true", help="only compare")
    rebuild.add_argument("--jobs", metavar="N", type=_positive, help="processes (default: one for each core)")

    _command(group, "render", "projector:render", "write a workspace's documents, index and memory", "json workspace")
    _command(group, "sessions", "browse:sessions", "list the sessions in the log")
    _command(group, "log", "browse:log", "show a session's events", "json session")


def _add_vault(group: Any) -> None:
    status = _command(group, "status", "vault:status", "show the vault's index and any recorded faults", "json vault")
    status.add_argument("--clear", action="store_true", help="dismiss the faults recorded so far")
    check = _command(group, "check", "vault:check", "run the vault's own check script", "json vault")
    check.add_argument("--strict", action="store_true", help="let warnings fail too")
    _command(group, "why", "vault:why", "explain a session's guard and context from the log", "json session at vault")


def _add_documents(group: Any) -> None:
    task = group.add_parser("task", help="list, show and rename task documents")
    actions, shared = task.add_subparsers(metavar="ACTION", required=True), "json workspace"
    _command(actions, "list", "documents:task_list", "list the tasks", shared)
    _command(actions, "show", "documents:task_show", "print a task's document", shared).add_argument("name")
    _command(actions, "history", "documents:task_history", "show every change to a task", shared).add_argument("name")
    rename = _command(actions, "rename", "documents:task_rename", "rename a task and its file", shared)
    rename.add_argument("name")
    rename.add_argument("new_name")

    memory = group.add_parser("memory", help="read and change long-term memory")
    actions, shared = memory.add_subparsers(metavar="ACTION", required=True), "json workspace scope"
    _command(actions, "list", "documents:memory_list", "list the entries", shared)
    set_ = _command(actions, "set", "documents:memory_set", "add or replace an entry (default scope: project)", shared)
    set_.add_argument("key")
    set_.add_argument("text")
    forget = _command(actions, "forget", "documents:memory_forget", "forget entries (default scope: project)", shared)
    which = forget.add_mutually_exclusive_group(required=True)
    which.add_argument("key", nargs="?")
    which.add_argument("--query", metavar="TEXT", help="every entry that holds this text")
    history = _command(actions, "history", "documents:memory_history", "show who set each value and when", shared)
    history.add_argument("key", nargs="?")
    restore = _command(actions, "restore", "documents:memory_restore", "bring back an earlier value", shared)
    restore.add_argument("key")
    restore.add_argument("--seq", type=_seq, help="the value that this change set, as `history` numbers them")

    _command(group, "watch", "documents:watch", "record hand edits as they are saved", "workspace")


def _add_search(group: Any) -> None:
    search = _command(group, "search", "search:search", "search the workspace and the vault", "json workspace vault")
    search.add_argument("query", nargs="+", help="plain text; `-` answers one query for each line of stdin")
    search.add_argument("--limit", metavar="N", type=_positive, help="passages (default: the maxPassages setting)")
    index = _command(group, "index", "search:index", "bring the search index up to date", "json workspace vault")
    mode = index.add_mutually_exclusive_group()
    mode.add_argument("--stats", action="store_true", help="only report what is indexed, left out and stale")
    mode.add_argument("--rebuild", action="store_true", help="start from nothing")


def _add_plugin(group: Any) -> None:
    _command(group, "install", "plugin:install", "install or upgrade the DSH plugin", "profile vault yes")
    _command(group, "uninstall", "plugin:uninstall", "remove the DSH plugin and keep the data", "profile")
    doctor = _command(group, "doctor", "plugin:doctor", "check the chain from DSH to the log, and name each fix")
    doctor.add_argument("--profile", metavar="NAME", help="default: every profile that has the plugin, or else web")
    _command(group, "serve", "plugin:serve", "the sidecar; the plugin starts it", "")


def _add_care(group: Any) -> None:
    _command(group, "verify", "care:verify", "check every line, checkpoint and file, and name each fix")
    _command(group, "compact", "care:compact", "compress the streams of sessions that are not open")
    _command(group, "purge", "care:purge", "erase a session from the log for good", "json session yes")
