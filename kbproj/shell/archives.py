"""Archivers write the archive when packing, and somewhere in a folder when unpacking."""

from kbproj.shell.machine import Machine, Output
from kbproj.shell.options import parse


def tar(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    if arguments and not arguments[0].startswith("-"):  # `tar xzf a.tgz`
        letters, *rest = arguments
        values = iter(rest)
        arguments = [word for c in letters for word in ([f"-{c}", next(values, "")] if c in "fC" else [f"-{c}"])]
        arguments += values
    options = parse(arguments, "-f --file -C --directory -T -X --exclude")
    if options.has("-c --create -r --append -u --update --delete"):
        machine.write(options.value("-f --file"))
    with machine.subshell(options.value("-C --directory")):
        if options.has("-x --extract --get") and not options.has("-O --to-stdout"):
            for member in options.operands or ["."]:
                machine.write(member)
        for source in options.operands if options.has("--remove-files") else ():
            machine.write(source, "entry")


def zip_(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-x -i -P")
    if options.operands and "-sf" not in arguments:
        machine.write(options.operands[0])
    for source in options.operands[1:] if options.has("-m --move") else ():
        machine.write(source, "entry")


def unzip(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-d -P -O")
    if options.operands and not options.has("-l -t -p -c -v -z -Z"):
        machine.write(options.value("-d", "."))


def seven_zip(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    action, archive, *_ = [*(word for word in arguments if not word.startswith("-")), "", ""]
    if action in ("a", "u", "d", "rn"):
        machine.write(archive)
    elif action in ("x", "e") and "-so" not in arguments:
        machine.write(next((word[2:] for word in arguments if word.startswith("-o")), "."))
