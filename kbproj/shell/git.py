"""The git commands that rewrite the work tree. Those that touch only `.git`, such as `commit`, write no note."""

import os
from pathlib import PurePosixPath

from kbproj.base import paths
from kbproj.shell.machine import SOME_NAME, UNKNOWN, Machine, Output, base_name
from kbproj.shell.options import Options, parse
from kbproj.shell.places import on_this_disk

# Commands that rewrite the whole work tree: the options of which they need one, and those that make them harmless.
WHOLE_TREE = {
    "reset": ("--hard --merge --keep", ""),
    "read-tree": ("-u", ""),
    "apply": ("", "--check --stat --numstat --summary --cached"),
    "pull": ("", "--dry-run"),
    "switch": ("", ""),
    **dict.fromkeys(["merge", "rebase", "cherry-pick", "revert", "am", "checkout-index", "filter-branch"], ("", "")),
}
# Commands with actions of their own, and the actions that leave the work tree alone.
HARMLESS_ACTIONS = {
    "stash": {"list", "show", "drop", "clear", "create", "store"},
    "submodule": {"", "status", "summary", "init", "sync"},
    "sparse-checkout": {"list"},
    "bisect": {"log", "visualize"},
}
_VALUED = "-b -B -c -C -m -s -e -o --source --output --output-directory --depth --branch --message --exclude --orphan"


def _top(machine: Machine) -> str:
    if machine.cwd != UNKNOWN and on_this_disk(machine.cwd):
        folder = PurePosixPath(paths.join(machine.cwd, "."))
        return next((str(f) for f in (folder, *folder.parents) if os.path.exists(f"{f}/.git")), machine.cwd)
    return machine.cwd


def run(machine: Machine, arguments: list[str], stdin: Output | None) -> Output | None:
    before = parse(arguments, "-C -c --git-dir --work-tree", until_operand=True)
    if not before.operands:
        return None
    command, *rest = before.operands
    valued = _VALUED if command not in ("status", "log", "diff", "show", "ls-files") else "--output"
    options = parse(rest, valued)
    with machine.subshell():
        for folder in before.values("-C --work-tree"):
            machine.change_directory(folder)
        if command == "rev-parse" and options.has("--show-toplevel"):
            return [_top(machine)]
        if command == "ls-files":
            return options.operands or [SOME_NAME]
        if not options.has("-h --help"):
            for target in _targets(machine, command, options):
                machine.write(_top(machine) if target == ":/" else target, "repository")
    return None


def _targets(machine: Machine, command: str, options: Options) -> list[str]:
    """What the command rewrites. As in git, `:/` is the whole work tree."""
    operands = options.operands
    action = operands[0] if operands else ""
    if command in ("checkout", "switch") and (not operands and not options.has("-f --force")):
        return []  # at most a new branch at the same commit
    if command in WHOLE_TREE:
        needs, unless = WHOLE_TREE[command]
        return [":/"] if (not needs or options.has(needs)) and not options.has(unless) else []
    if command in HARMLESS_ACTIONS:
        return [] if action in HARMLESS_ACTIONS[command] else options.values("--") or [":/"]
    match command:
        case "checkout":
            files = [word for word in operands if (path := machine.resolve(word)) and os.path.exists(path)]
            return options.values("--") or files or [":/"]
        case "restore":
            return [] if options.has("--staged -S") and not options.has("--worktree -W") else operands
        case "rm" | "mv":
            return [] if options.has("--cached -n --dry-run") else operands
        case "clean":
            return [] if options.has("-n --dry-run") else operands or ["."]
        case "clone" if operands:
            return operands[1:2] or [base_name(action).removesuffix(".git")]
        case "init":
            return [word for word in operands if not machine.is_folder(word)]
        case "worktree" | "bundle":
            return operands[1:2] if action in ("add", "remove", "move", "create") else []
        case "format-patch" if not options.has("--stdout"):
            return [f"{options.value('-o --output-directory', '.')}/{SOME_NAME}"]
        case "archive" | "diff" | "log" | "show":
            return options.values("-o --output")
    return []
