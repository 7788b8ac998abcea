"""Code that a command hands to an interpreter. Where it writes cannot be worked out, only whether it can."""

import re
from collections.abc import Iterator

from kbproj.base import paths
from kbproj.shell.machine import Machine, Output
from kbproj.shell.options import parse

INTERPRETER = re.compile(r"i?python[\d.]*w?|py|pypy3?|node(?:js)?|deno|bun|tsx|perl|ruby|irb|php|lua|rscript|[gmn]?awk")

_TAKES_CODE = "-c -e -E -r -p --eval --print"
_OPEN = re.compile(r"open\w*\s*\(")
_MODE = re.compile(r"""(?:^|[,=])\s*\\?["'][rbt]?[wax+][bt+]{0,2}\\?["']""")
_REPLACE = re.compile(r"\.replace\(")
_PIECES = re.compile(r"""([()]|"[^"\n]*"|'[^'\n]*')""")
_LONGEST_CALL = 2000
_DEEPEST = 20
_WRITES = re.compile(
    r"""open\b[^\n;]{0,300}?[(,]\s*\\?["']\+?>|O_(?:WRONLY|RDWR|CREAT)"""
    r"""|\.open [^\n;]{1,300}?,\s*\\?["'][wa]"""
    r"|\b(?:write_(?:text|bytes)|write(?:Text)?File\w*|appendFile\w*|createWriteStream|file_put_contents|writeLines)\b"
    r"|(?:\b|_)(?:unlink|rmdir|rmtree|mkdirs?|makedirs|rename|truncate|chmod|symlink|copyFile|copy(?:file|tree))"
    r"(?:Sync)?(?![\w/.-])"
    r"|\b(?:os|fs|Deno|Bun|File|IO|file|promises)\.(?:remove|replace|rm|cp|link|write|delete|copy|create)(?:Sync|dirs)?\b"
    r"|\b(?:rm|cp)Sync\b|\.(?:touch|save\w*|extractall|to_(?:csv|excel|parquet))\(|\binplace\s*=\s*(?:True|1)"
    r"|\b(?:shutil\.(?:copy|move|make_|unpack)|FileUtils|subprocess|child_process|urlretrieve)|\b(?:system|popen)\s*\("
    r"|\bfrom (?:os|shutil) import .*\b(?:remove|replace|move|copy)"
)
_AWK_WRITES = re.compile(
    r"""\bprintf?\b(?:"[^"]*"|\([^()]*\)|[^;{}"()>|])*(?:>|\|\s*"(?!sort|uniq|wc))|\bsystem\s*\("""
)
_STRING = re.compile(r"""(?=["']([^"'\n]{1,300})["'])""")


def _arguments(call: re.Pattern[str], code: str) -> Iterator[str]:
    """Of each such call, on however many lines, without what stands in further brackets."""
    for found in call.finditer(code):
        depth, own = 1, ""
        for piece in _PIECES.split(code[found.end() : found.end() + _LONGEST_CALL]):
            depth += (piece == "(") - (piece == ")")
            if not 0 < depth < _DEEPEST:
                break
            own += piece if depth == 1 else ""
        yield own


def _can_write(code: str) -> bool:
    if _WRITES.search(code) or any(map(_MODE.search, _arguments(_OPEN, code))):
        return True
    # A string's `replace` has two arguments and a date's has names. A path's moves a file.
    return "pathlib" in code and any(not set(given) & set(",=") for given in _arguments(_REPLACE, code))


def note_code(machine: Machine, code: str, *, is_awk: bool = False) -> None:
    """Code that can write does so at an unknown place: where it runs, or wherever a string in it leads."""
    can_write = _AWK_WRITES.search if is_awk else _can_write
    if can_write(code):
        machine.write_somewhere()
        machine.step(string.rstrip("\\") for string in _STRING.findall(code))


def run(machine: Machine, name: str, arguments: list[str], stdin: Output | None) -> None:
    """Note what an interpreter's inline code may do: that of an option, of its input, or of a file just written."""
    if name.endswith("awk"):
        operands = parse(arguments, "-v -F -f -i").operands
        note_code(machine, "".join(operands[:1]), is_awk=True)
        return
    options = parse(arguments, "-m -W -X -I -M" if name in ("perl", "ruby") else f"{_TAKES_CODE} -m -W -X")
    code = [*options.values(_TAKES_CODE)]
    if name in ("perl", "ruby", "deno"):  # Their code is an operand, after options that run together, as in `-ne`.
        code += options.operands
    if not any(code) and not options.has("-m"):
        script = machine.resolve(options.operands[0]) if options.operands else None
        code = [machine.scripts.get(script and paths.join(script, "."), ""), *(stdin or [])]
    note_code(machine, "\n".join(code))
