"""Windows' own programs, whose switches start with a slash."""

import re

from kbproj.shell.machine import UNKNOWN, Machine, Output

_SWITCH = re.compile(r"/[A-Za-z-]+\+?(?::.*)?")
_CMD_WORD = re.compile(r'(?:"[^"]*"|[^\s"&|<>])+|\d?>>?(?:&\d)?|&&?|\|\|?')


def _split(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    switches = dict(word[1:].partition(":")[::2] for word in arguments if _SWITCH.fullmatch(word))
    return [word for word in arguments if not _SWITCH.fullmatch(word)], {k.lower(): v for k, v in switches.items()}


def robocopy(machine: Machine, arguments: list[str], stdin: Output | None = None) -> None:
    operands, switches = _split(arguments)
    machine.write(switches.get("log") or switches.get("log+", ""))
    if len(operands) >= 2 and "l" not in switches:
        machine.write(operands[1], "tree" if switches.keys() & {"mir", "purge"} else "file")
        if switches.keys() & {"mov", "move"}:
            machine.write(operands[0], "tree")


def xcopy(machine: Machine, arguments: list[str], stdin: Output | None = None) -> None:
    operands, switches = _split(arguments)
    if operands and "l" not in switches:
        machine.write([*operands[1:], "."][0])


def cmd(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    at = next((at for at, word in enumerate(arguments) if word.lower().lstrip("/") in ("c", "k")), len(arguments))
    rest = arguments[at + 1 :]
    line = rest[0] if len(rest) == 1 else " ".join(f'"{word}"' if " " in word else word for word in rest)
    line = re.sub(r"%(\w+)%", lambda found: machine.environment(found[1]), line)
    with machine.subshell():
        words: list[str] = []
        tokens = iter([*_CMD_WORD.findall(line), "&"])
        for token in tokens:
            if token[0] in "&|":
                _builtin(machine, words)
                words = []
            elif token.endswith(">"):
                machine.write(next(tokens, UNKNOWN).replace('"', ""))
            elif ">" not in token:
                words.append(token.replace('"', ""))


def _builtin(machine: Machine, words: list[str]) -> None:
    machine.step(words[1:])
    operands, _ = _split(words[1:])
    match words[0].lower() if operands else "":
        case "cd" | "chdir" | "pushd":
            machine.change_directory(operands[0])
        case "del" | "erase" | "rd" | "rmdir":
            for operand in operands:
                machine.write(operand, "entry")
        case "ren" | "rename" | "mklink":
            machine.write(operands[0], "entry")
        case "md" | "mkdir":
            machine.make_folder(operands[0])
        case "copy" | "move" as name:
            machine.copy(operands[:1], [*operands[1:], "."][0], move=name == "move")
        case "robocopy":
            robocopy(machine, words[1:])
        case "xcopy":
            xcopy(machine, words[1:])
