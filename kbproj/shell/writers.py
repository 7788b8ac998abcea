"""Programs whose targets take more than a row in a table: copiers, downloaders and the like."""

import os
import re

from kbproj.shell.machine import SOME_NAME, Machine, Output
from kbproj.shell.options import parse


def copy(machine: Machine, arguments: list[str], stdin: Output | None, *, valued: str = "", move: bool = False) -> None:
    options = parse(arguments, f"{valued} -t --target-directory -S --suffix")
    operands = options.operands
    if folder := options.value("-t --target-directory"):
        machine.copy(operands, f"{folder}/", move=move)
    elif operands:
        machine.copy(operands[:-1], operands[-1], into=not options.has("-T --no-target-directory"), move=move)


def install(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    if (options := parse(arguments, "-m -o -g -t -S")).has("-d"):
        mkdir(machine, options.operands, stdin)
    else:
        copy(machine, arguments, stdin, valued="-m -o -g")


def rsync(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-e --exclude --include --filter --exclude-from --files-from --rsh")
    if len(options.operands) < 2 or options.has("-n --dry-run --list-only"):
        return
    *sources, destination = options.operands
    if not re.match(r"[^/\\]{2,}:", destination):  # another host
        for source in sources:
            if source.endswith("/"):
                machine.write(destination, "tree" if options.has("--delete") else "file")
            else:
                machine.copy([source], destination)
    for source in sources if options.has("--remove-source-files") else ():
        machine.write(source, "entry")


def mkdir(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    for folder in parse(arguments, "-m --mode").operands:
        machine.make_folder(folder)


def dd(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    for word in arguments:
        if word.startswith("of="):
            machine.write(word[3:])


def split(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    machine.write([*parse(arguments, "-l -b -n -a -C").operands[1:], "x"][0] + SOME_NAME)


def csplit(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    machine.write(parse(arguments, "-f --prefix -b -n").value("-f --prefix", "xx") + SOME_NAME)


def sqlite(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    database, *statements = [word for word in arguments if not word.startswith("-")] or [":memory:"]
    changes = re.search(
        r"(?i)\b(create|insert|update|delete|drop|alter|import)\b", " ".join(statements + (stdin or []))
    )
    machine.write(database if changes and database != ":memory:" else "")


def patch(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-p -i -d -o --input --directory --output")
    if not options.has("--dry-run"):
        with machine.subshell(options.value("-d --directory")):
            machine.write(options.value("-o --output") or [*options.operands, "."][0])


def curl(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-o --output --output-dir -D --dump-header -c --cookie-jar -H -d -X -u -w -A -F -T -m")
    names = [SOME_NAME] if options.has("-O --remote-name") else []
    with machine.subshell(options.value("--output-dir")):
        for name in options.values("-o --output -D --dump-header -c --cookie-jar") + names:
            machine.write(name)


def wget(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-O --output-document -P --directory-prefix")
    if not options.has("--spider"):
        machine.write(options.value("-O --output-document") or options.value("-P --directory-prefix", "."))


def packages(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "--prefix")
    if options.operands[:1] in (["init"], ["install"], ["i"], ["add"], ["ci"]) and not options.has("-g --global"):
        machine.write(options.value("--prefix", "."))


def link(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-t -S")
    *sources, name = options.operands or [""]
    replaces_link = options.has("-n -T --no-dereference") or not machine.is_folder(name)
    if sources and replaces_link and os.path.islink(machine.resolve(name) or ""):
        machine.write(name, "entry")
    else:
        copy(machine, arguments if sources or options.has("-t") else [name, "./"], stdin)


def python_module(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    """Of all that an interpreter may do, only these modules say on the command line where they write."""
    match arguments:
        case ["-m", "json.tool", *rest]:
            machine.write("".join(parse(rest, "--indent").operands[1:2]))
        case ["-m", "venv", *rest]:
            mkdir(machine, parse(rest, "--prompt").operands, stdin)
        case ["-m", "zipfile" | "tarfile", "-e", _, *folder]:
            machine.write([*folder, "."][0])
        case ["-m", "zipfile" | "tarfile", "-c", archive, *_]:
            machine.write(archive)
