"""Code that a command hands to an interpreter. Where it writes cannot be worked out, only whether it can."""

import re

from kbproj.base import paths
from kbproj.shell.machine import Machine, Output
from kbproj.shell.options import parse

INTERPRETER = re.compile(r"i?python[\d.]*w?|py|pypy3?|node(?:js)?|deno|bun|tsx|perl|ruby|irb|php|lua|rscript|[gmn]?awk")

_TAKES_CODE = "-c -e -E -r -p --eval --print"
_BRACKETED = r"\((?:[^()]|\([^()]{0,300}\)){0,300}\)"
_WRITES = re.compile(
    # A mode among the arguments of `open`, on however many lines. Perl needs no brackets.
    rf"""open\w*\s*(?:\(|[( ](?:[^();]|{_BRACKETED}){{0,400}}?[,=])\s*\\?["']"""
    r"""(?:[rbt]?[wax+][bt+]{0,2}\\?["']|\+?>)|O_(?:WRONLY|RDWR|CREAT)"""
    rf"|\.replace\((?:[^(),]|{_BRACKETED}){{1,300}}\)"  # With one argument it is a path's, and not a string's.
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


def note_code(machine: Machine, code: str, *, is_awk: bool = False) -> None:
    """Code that can write does so at an unknown place: where it runs, or wherever a string in it leads."""
    if (_AWK_WRITES if is_awk else _WRITES).search(code):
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
