"""Where everyday programs write. A program that is in no table is taken to write nowhere."""

import re
import tempfile
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from kbproj.shell import archives, git, interpreters, windows, writers
from kbproj.shell.machine import SOME_NAME, UNKNOWN, Handler, Machine, Output, base_name, parent_name
from kbproj.shell.options import parse
from kbproj.shell.places import Reach, locate


class Rule(NamedTuple):
    """A program that writes its operands, or the values of some options."""

    reach: Reach | None = "file"
    valued: str = ""
    skip: int = 0
    """Leading operands that are no files."""
    unless_skip: str = ""
    """Options that stand in for those operands."""
    needs: str = ""
    unless: str = ""
    outputs: str = ""


_COMPRESS = Rule(valued="-S -o -T", unless="-c --stdout --to-stdout -l --list -t --test -o", outputs="-o")
_OUTPUT = Rule(None, "-o --output", outputs="-o --output")
_IN_PLACE = Rule(
    valued="-e -E -f --expression --file -M -I",
    skip=1,
    unless_skip="-e -E -f --expression --file",
    needs="-i --in-place",
)

RULES: dict[str, Rule] = {
    name: rule
    for names, rule in {
        "rm rmdir unlink shred trash trash-put": Rule("entry", "-n -s"),
        "touch": Rule(valued="-d -t -r --date --reference"),
        "truncate fallocate": Rule(valued="-s -r -l --size --reference"),
        "tee sponge mkfifo dos2unix unix2dos ed ex vi vim nvim nano": Rule(valued="-c --cmd", unless="-R --info"),
        "chmod chown chgrp": Rule(skip=1, unless_skip="--reference -w -x -r"),
        "rename": Rule(skip=1, unless="-n --no-act"),
        "sed gsed": _IN_PLACE._replace(valued="-e -f --expression --file", unless_skip="-e -f --expression --file"),
        "perl ruby": _IN_PLACE,
        "awk gawk": Rule(valued="-i -v -F -f", skip=1, unless_skip="-f", needs="-i"),
        "yq": Rule(skip=1, needs="-i --inplace"),
        "prettier gofmt": Rule(needs="--write -w"),
        "eslint markdownlint markdownlint-cli2": Rule(needs="--fix"),
        "black isort mdformat": Rule(valued="-l --line-length --wrap", unless="--check --diff"),
        "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd": _COMPRESS,
        "uniq xxd": Rule(valued="-f -s -w -l -c -g", skip=1),
        "sort shuf iconv pandoc gcc cc clang": _OUTPUT,
    }.items()
    for name in names.split()
}

# Programs that run another: their options that take a value, and how many operands come before the command.
WRAPPERS = {
    **dict.fromkeys(
        ["time", "nohup", "command", "builtin", "exec", "stdbuf", "setsid", "busybox", "npx", "uvx"], ("", 0)
    ),
    **dict.fromkeys(["uv", "poetry", "pipenv", "pdm"], ("--with --python -p", 1)),
    "sudo": ("-u -g", 0),
    "nice": ("-n", 0),
    "env": ("-u -C --chdir", 0),
    "timeout": ("-s -k", 1),
    "flock": ("-w", 1),
}
FILTERS = {"sort", "uniq", "head", "tail", "grep", "egrep", "tr", "tee", "cat", "tac", "shuf"}
"""In a pipeline they pass on some of the paths that they are given."""
NAMERS = {"date", "whoami", "hostname", "seq", "uuidgen", "wc"}


def program_name(word: str) -> str:
    """The name by which the tables know a program, wherever it is installed."""
    return base_name(word).lower().removesuffix(".exe")


def run(machine: Machine, words: list[str], stdin: Output | None = None) -> Output:
    """Note one command's writes, and give what it prints."""
    machine.step(words[1:])
    if not words or words[1:] in (["--help"], ["--version"]):
        return [UNKNOWN]
    name, arguments = program_name(words[0]), words[1:]
    if name in WRAPPERS:
        valued, skip = WRAPPERS[name]
        options = parse(arguments, valued, until_operand=True)
        if name == "command" and options.has("-v -V"):
            return [UNKNOWN]
        command = options.operands[skip:]
        while command and re.match(r"\w+=", command[0]):
            del command[0]
        with machine.subshell(options.value("-C --chdir")):
            return run(machine, command, stdin)
    if name in RULES:
        _apply(machine, RULES[name], arguments, in_place=name in ("sed", "gsed", "perl", "ruby"))
    if interpreters.INTERPRETER.fullmatch(name):
        interpreters.run(machine, name, arguments, stdin)
        name = re.sub(r"(?<=python)[\d.]+", "", name)
    output = HANDLERS[name](machine, arguments, stdin) if name in HANDLERS else None
    if output is not None:
        return output
    if name in FILTERS and stdin:
        return stdin
    return [SOME_NAME if name in NAMERS else UNKNOWN]


def _apply(machine: Machine, rule: Rule, arguments: list[str], *, in_place: bool) -> None:
    options = parse(arguments, rule.valued, attached="-i" if in_place else "")
    for output in options.values(rule.outputs):
        machine.write(output)
    if rule.reach and not options.has(rule.unless) and (not rule.needs or options.has(rule.needs)):
        operands = [word for word in options.operands if word]  # BSD's `sed -i ''`
        skipped = 0 if options.has(rule.unless_skip) else rule.skip
        for operand in operands[skipped:]:
            machine.write(operand, rule.reach)


def _find(machine: Machine, arguments: list[str], stdin: Output | None) -> Output:
    arguments = [word for word in arguments if word not in ("-H", "-L", "-P")]
    end = next((at for at, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
    tests = arguments[end:]
    following = list(zip(tests, [*tests[1:], ""], strict=False))
    negated = any(word in ("!", "-not", "-prune") for word in tests)
    patterns = [] if negated else [value for word, value in following if word in ("-name", "-iname")]
    deep = ("-maxdepth", "1") not in following
    found = [path for folder in arguments[:end] or ["."] for path in machine.below(folder, patterns, deep=deep)]
    for at, (word, value) in enumerate(following):
        if word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
            machine.write(value)
        if word not in ("-delete", "-exec", "-execdir", "-ok"):
            continue
        for path in found:
            if word == "-delete":
                machine.write(path, "entry" if deep else "file")
                continue
            stop = next((n for n in range(at, len(tests)) if tests[n] in (";", "+")), len(tests))
            here = word == "-execdir"
            with machine.subshell(parent_name(path) if here else None):
                run(machine, [part.replace("{}", base_name(path) if here else path) for part in tests[at + 1 : stop]])
    return found


def _xargs(machine: Machine, arguments: list[str], stdin: Output | None) -> None:
    options = parse(arguments, "-I -n -P -d -L -a -s -E --max-args --delimiter", attached="-i", until_operand=True)
    items = stdin or [UNKNOWN]
    mark = options.value("-I -i --replace")
    if not mark and options.has("-i --replace"):
        mark = "{}"
    if mark:
        for item in items:
            run(machine, [word.replace(mark, item) for word in options.operands])
    elif options.operands:
        run(machine, [*options.operands, *(word for item in items for word in item.split())])


def _bash(machine: Machine, arguments: list[str], stdin: Output | None) -> Output | None:
    options = parse(arguments, "-o", until_operand=True)
    if options.operands and not options.has("-c"):
        return None
    script, *parameters = options.operands or ["\n".join(stdin or [])]
    with machine.subshell():
        machine.variables |= {str(number): [value] for number, value in enumerate(parameters)} | {"@": parameters[1:]}
        return machine.script("bash", script)


def _pwsh(machine: Machine, arguments: list[str], stdin: Output | None) -> Output | None:
    at = next((at for at, word in enumerate(arguments) if len(word) > 1 and "-command".startswith(word.lower())), None)
    if at is None and arguments and arguments[0].startswith("-"):
        return None
    with machine.subshell():
        return machine.script("pwsh", " ".join(arguments if at is None else arguments[at + 1 :]))


def _grep(machine: Machine, arguments: list[str], stdin: Output | None) -> Output | None:
    options = parse(arguments, "-e -f -m -A -B -C -g --include --exclude")
    if not options.has("-l -L --files-with-matches --files"):
        return None
    has_pattern_operand = not options.has("-e -f --files")
    places = (options.operands[1:] if has_pattern_operand else options.operands) or ["."]
    return [path for place in places for path in machine.below(place, options.values("--include -g"))]


def _ls(machine: Machine, arguments: list[str], stdin: Output | None) -> Output:
    options = parse(arguments)
    listed = options.operands or ["."]
    return [SOME_NAME if machine.is_folder(word) and not options.has("-d") else word for word in listed]


def _mktemp(machine: Machine, arguments: list[str], stdin: Output | None) -> Output:
    options = parse(arguments, "-p")
    is_here = options.operands and not options.has("-t")
    folder = options.value("-p --tmpdir") or ("." if is_here else tempfile.gettempdir())
    path = locate(folder, next(iter(options.operands), "tmp") + SOME_NAME)
    machine.write(path)
    return [path]


def _printing(convert: Callable[[Machine, str], str]) -> Handler:
    return lambda machine, arguments, stdin: [convert(machine, word) for word in parse(arguments).operands[:1]]


HANDLERS: dict[str, Handler] = {
    name: handler
    for names, handler in dict[str, Handler](
        {
            "cp": writers.copy,
            "ln": writers.link,
            "python py": writers.python_module,
            "install": writers.install,
            "mv": partial(writers.copy, move=True),
            "rsync scp": writers.rsync,
            "mkdir": writers.mkdir,
            "dd": writers.dd,
            "split": writers.split,
            "csplit": writers.csplit,
            "sqlite3": writers.sqlite,
            "patch": writers.patch,
            "curl": writers.curl,
            "wget": writers.wget,
            "npm pnpm yarn": writers.packages,
            "find": _find,
            "xargs": _xargs,
            "bash sh zsh dash": _bash,
            "pwsh powershell": _pwsh,
            "git": git.run,
            "tar bsdtar": archives.tar,
            "zip": archives.zip_,
            "unzip": archives.unzip,
            "7z 7za 7zz unrar": archives.seven_zip,
            "robocopy": windows.robocopy,
            "xcopy": windows.xcopy,
            "cmd": windows.cmd,
            "grep egrep rg": _grep,
            "ls": _ls,
            "mktemp": _mktemp,
            "pwd": lambda machine, arguments, stdin: [machine.cwd],
            "echo": lambda machine, arguments, stdin: [" ".join(w for w in arguments if w not in ("-n", "-e"))],
            "printf": lambda machine, arguments, stdin: arguments[1:] or "".join(arguments).split("\\n"),
            "dirname": _printing(lambda machine, word: parent_name(word)),
            "basename": _printing(lambda machine, word: base_name(word)),
            "realpath readlink": _printing(lambda machine, word: machine.resolve(word) or UNKNOWN),
        }
    ).items()
    for name in names.split()
}
