"""Where PowerShell's cmdlets and .NET's file methods write."""

import re
import tempfile
from typing import NamedTuple

from kbproj.shell import programs
from kbproj.shell.machine import SOME_NAME, UNKNOWN, Machine, Output, base_name, parent_name


class Cmdlet(NamedTuple):
    effect: str
    positional: str = "path"
    aliases: str = ""


CMDLETS = {
    "set-content": Cmdlet("write", "path value", "sc"),
    "add-content": Cmdlet("write", "path value", "ac"),
    "clear-content": Cmdlet("write", aliases="clc"),
    "out-file": Cmdlet("write"),
    "tee-object": Cmdlet("write", aliases="tee"),
    "export-csv": Cmdlet("write", aliases="epcsv"),
    "export-clixml": Cmdlet("write"),
    "start-transcript": Cmdlet("write"),
    "set-itemproperty": Cmdlet("write", aliases="sp"),
    "set-acl": Cmdlet("write"),
    "new-item": Cmdlet("new", aliases="ni"),
    "mkdir": Cmdlet("folder", aliases="md"),
    "remove-item": Cmdlet("remove", aliases="rm ri del erase rd rmdir"),
    "rename-item": Cmdlet("remove", "path newname", "ren rni"),
    "copy-item": Cmdlet("copy", "path destination", "cp copy cpi"),
    "move-item": Cmdlet("move", "path destination", "mv move mi"),
    "expand-archive": Cmdlet("destination", "path destination"),
    "compress-archive": Cmdlet("destination", "path destination"),
    "invoke-webrequest": Cmdlet("download", "uri", "iwr invoke-restmethod irm"),
    "start-process": Cmdlet("process", "path argumentlist", "saps start"),
    "new-object": Cmdlet("object", "typename argumentlist"),
    "set-location": Cmdlet("cd", aliases="cd sl chdir"),
    "push-location": Cmdlet("push", aliases="pushd"),
    "pop-location": Cmdlet("pop", aliases="popd"),
    "invoke-expression": Cmdlet("script", "command", "iex"),
    # These write nothing, but print paths that another command may write.
    "get-childitem": Cmdlet("list", "path filter", "gci ls dir"),
    "get-item": Cmdlet("item", aliases="gi resolve-path rvpa convert-path write-output echo"),
    "get-location": Cmdlet("here", aliases="pwd gl"),
    "join-path": Cmdlet("join", "path childpath"),
    "split-path": Cmdlet("split"),
    "get-date": Cmdlet("name", aliases="get-random new-guid"),
    "new-temporaryfile": Cmdlet("temporary"),
    "where-object": Cmdlet("pass", aliases="? where select-object select sort-object sort select-string sls"),
}
BY_NAME = {alias: cmdlet for name, cmdlet in CMDLETS.items() for alias in (name, *cmdlet.aliases.split())}

SWITCHES = (
    "recurse force whatif confirm passthru append nonewline noclobber file directory verbose update leaf parent raw "
    "notypeinformation usebasicparsing asbytestream resolve rf wait nonewwindow"
)
_PARAMETERS = {
    "path": "path",
    "literalpath": "path",
    "lp": "path",
    "filepath": "path",
    "destinationpath": "destination",
    **{name: name for name in ("name", "newname", "outfile", "filter", "include", "itemtype", "childpath", "command")},
    "type": "itemtype",
}

# .NET methods, by the start of their name: which arguments they write, and which they remove.
STATIC_METHODS = {
    "write": ([0], []),
    "append": ([0], []),
    "create": ([0], []),
    "openwrite": ([0], []),
    "copy": ([1], []),
    "extracttodirectory": ([1], []),
    "createfromdirectory": ([1], []),
    "delete": ([], [0]),
    "move": ([1], [0]),
    "replace": ([1], [0]),
}

Argument = str | Output
"""A parameter's name, or a value."""


def is_switch(name: str) -> bool:
    return name not in _PARAMETERS and any(switch.startswith(name) for switch in SWITCHES.split())


def _bind(cmdlet: Cmdlet, arguments: list[Argument]) -> dict[str, Output]:
    bound: dict[str, Output] = {}
    loose, pending = [], iter(arguments)
    for argument in pending:
        if isinstance(argument, list):
            loose.append(argument)
        elif is_switch(name := argument.lower()):
            bound[next(switch for switch in SWITCHES.split() if switch.startswith(name))] = []
        else:
            value = next(pending, [])
            known = next((full for spelling, full in _PARAMETERS.items() if spelling.startswith(name)), name)
            bound[known] = value if isinstance(value, list) else []
    free = [name for name in cmdlet.positional.split() if name not in bound]
    rest = [word for value in loose[len(free) :] for word in value]
    return bound | dict(zip(free, loose, strict=False)) | {"rest": rest}


def as_path(machine: Machine, word: str) -> str:
    """PowerShell takes either slash on every system, and expands `~` itself. Other drives hold no files."""
    word = word.replace("\\", "/")
    if re.match(r"(?i)(env|variable|function|alias|hk[a-z]+|cert):", word):
        return ""
    return machine.home + word[1:] if word == "~" or word.startswith("~/") else word


def run(machine: Machine, cmdlet: Cmdlet, arguments: list[Argument], stdin: Output | None) -> Output:
    bound = _bind(cmdlet, arguments)
    machine.step(word for value in bound.values() for word in value)

    def places(name: str) -> Output:
        return [found for word in bound.get(name, []) for found in machine.expand(as_path(machine, word))]

    given = places("path")
    items = given or [as_path(machine, word) for word in stdin or [UNKNOWN]]
    destination = [*places("destination"), "."][0]
    patterns = bound.get("filter", []) + bound.get("include", [])
    match "nothing" if "whatif" in bound else cmdlet.effect:
        case "write":
            for path in given or ([] if "variable" in bound or cmdlet.aliases == "tee" else items):
                machine.write(path)
            return stdin or []
        case "new" | "folder":
            folder = cmdlet.effect == "folder" or "".join(bound.get("itemtype", [])).lower().startswith("d")
            made = [f"{path}/{name}" for path in given or ["."] for name in places("name")] or items + bound["rest"]
            for path in made:
                (machine.make_folder if folder else machine.write)(path)
            return made
        case "remove":
            for path in items + bound["rest"]:
                for found in machine.below(path, patterns) if patterns else [path]:
                    machine.write(found, "entry")
        case "copy" | "move":
            machine.copy(items, destination, move=cmdlet.effect == "move")
        case "destination":
            machine.write(destination)
        case "download":
            machine.write([*places("outfile"), ""][0])
        case "process":
            with machine.subshell([*places("workingdirectory"), ""][0]):
                programs.run(machine, [*items[:1], *" ".join(bound.get("argumentlist", [])).split()])
            for path in places("redirectstandardoutput") + places("redirectstandarderror"):
                machine.write(path)
        case "object":
            return call_static(machine, "".join(bound.get("typename", [])), "new", [bound.get("argumentlist", [])[:1]])
        case "cd":
            machine.change_directory(items[0] if given or stdin else machine.home)
        case "push":
            machine.push([*given, "."][0])
        case "pop":
            machine.pop()
        case "script":
            return machine.script("pwsh", "\n".join(bound.get("command") or stdin or []))
        case "list":
            deep, spelled = "recurse" in bound, [as_path(machine, word) for word in bound.get("path", ["."])]
            return [
                found
                for path in spelled
                for found in (
                    machine.below(parent_name(path), patterns or [base_name(path)], deep=deep)
                    if "*" in base_name(path)
                    else machine.below(path, patterns, deep=deep)
                )
            ]
        case "item":
            return items + bound["rest"]
        case "here":
            return [machine.cwd]
        case "join":
            return ["/".join([path, *bound.get("childpath", [UNKNOWN])[:1], *bound["rest"]]) for path in items]
        case "split":
            return [base_name(path) if "leaf" in bound else parent_name(path) for path in items]
        case "name":
            return [SOME_NAME]
        case "temporary":
            return [f"{tempfile.gettempdir()}/{SOME_NAME}"]
        case "pass":
            return stdin or [UNKNOWN]
    return []


def call_static(machine: Machine, type_name: str, method: str, arguments: list[Output]) -> Output:
    """.NET resolves a relative path against the directory in which the process started."""
    kind = type_name.strip("[]").lower().rpartition(".")[2]
    if kind == "path":
        joined = "/".join(value[0] for value in arguments if value)
        return [{"combine": joined, "gettemppath": f"{tempfile.gettempdir()}/"}.get(method, UNKNOWN)]
    start = max((start for start in STATIC_METHODS if method.startswith(start)), key=len, default=None)
    if kind == "streamwriter" and method == "new":
        start = "write"
    if start and kind in ("file", "directory", "zipfile", "streamwriter"):
        written, removed = STATIC_METHODS[start]
        with machine.subshell(machine.start):
            for at, value in enumerate(arguments):
                for word in value if at in written + removed else ():
                    machine.write(as_path(machine, word), "entry" if at in removed else "file")
    return [UNKNOWN]
