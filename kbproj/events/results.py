"""What the text of a tool's result says: how a command ended, why it failed, and which lines a read gave."""

import re

from kbproj.base import commands
from kbproj.base.patterns import compiled, finder
from kbproj.base.text import printable
from kbproj.events import wire
from kbproj.events.session import Window

KILLED = -1
"""The exit code of a command that was killed or timed out."""

ENDING = (
    r"\[(?:(?:exit code:|Command finished with exit code|shell exited: code) (-?[1-9]\d*)"
    r"|(?:shell )?killed by signal: [^\]]*|Command timed out or OOM)\]"
)
_ENDING_IN_JSON = re.compile(ENDING + r'(?:\\[rn]| )*"\Z')
_READ_FOOTER = (
    r"(?:Showing lines \d+-(?P<last>\d+)(?: of (?P<of>\d+))?\.[^\n]*|End of file - total (?P<total>\d+) lines\))\s*</"
)
# Kinds of line that say why a command failed, the most telling first.
_TELLING = (
    r"^FAILED [^\s(]+|^not ok \d|^test \S+ \.\.\. FAILED|^--- FAIL: "
    r"|^(?:E +)?[\w.]*(?:Error|Exception)\b: \S"
    r"|\b(?i:error)(?:\[\w+\]| [A-Z]+\d+)?: (?!could not compile|aborting|[|>]-?$)\S"
    r"|^(?i:fatal|panic): |^e: |panicked at|undefined reference|错误[:：]",
    r"(?i)not found|no such|denied|refused|out of memory|cannot|can't|unable to|not recognized|timed? ?out"
    r"|找不到|无法|拒绝|超时",
    r"(?i)error|fail|ERR!|✗|✕|×|错误|失败|异常",
)
_WRAPPER = (
    r"subprocess-exited-with-error|^FAILURE: Build failed|^BUILD FAILED|^g?make(?:\[\d+\])?: \*\*\* \[|ELIFECYCLE"
    r"|Command failed with exit code|^note: This error originates|did not run successfully"
)
"""A build tool's word that something failed, which is the same whatever it was."""
_REPORTS_FAILURE = (
    r"(?m)\b[1-9]\d* (?:failed|failing|errors?)\b(?!.*, 0 remaining)|^(?:--- )?FAIL(?:ED)?\b"
    r"|^BUILD FAIL|^npm (?:ERR!|error)"
    r"|^(?:error(?:\[\w+\])?|\w+Error): |: error\b"
)
_LINES_READ = 200


def exit_code(content: list[wire.Content]) -> int:
    """How a shell command ended. Only the end of its output is looked at, without decoding it."""
    if not content:
        return 0
    ending = _ENDING_IN_JSON.search(bytes(memoryview(content[-1].text)[-96:]).decode(errors="ignore"))
    if ending is None:
        return 0
    return int(ending[1] or KILLED)


def hides_failure(command: str, content: list[wire.Content]) -> bool:
    """Whether a build or a test has failed, though what came behind it, such as `| tail`, ended well."""
    if not compiled(r"[|;\n]").search(command) or not finder(commands.CHECKS)(command.encode(errors="replace")):
        return False
    if not commands.runs_check(command[-2000:]):
        return False
    output = printable(wire.text_of(content)[-4000:])
    last_line = output.rstrip().rpartition("\n")[2]
    is_summary = compiled(r"\b\d+ pass(?:ed|ing)\b|^OK\b").search(last_line)
    return compiled(_REPORTS_FAILURE).search(last_line if is_summary else output) is not None


def telling_line(output: str) -> str:
    """The line of a failure's output that best says what went wrong."""
    lines = [line.strip() for line in printable(compiled(ENDING).sub("", output[-40_000:])).splitlines()]
    lines = [line for line in lines if line and line not in ("[stderr]", "(no output)")][-_LINES_READ:]
    lines = [line for line in lines if not compiled(_WRAPPER).search(line[:400])] or lines
    is_traceback = any(line.startswith("Traceback (") for line in lines)
    for kind in _TELLING:
        telling = [line for line in lines if compiled(kind).search(line[:400])]
        if telling:
            # A compiler's first error causes the others, but a traceback ends in its cause.
            summaries = [line for line in telling if line.startswith("FAILED ")]
            return telling[-1] if is_traceback and not summaries else (summaries or telling)[0]
    return lines[-1] if lines else ""


def window(details: wire.FileDetails, content: list[wire.Content]) -> Window | None:
    """The lines that a `read` gave."""
    if isinstance(details.lines, list) and isinstance(details.offset, int) and isinstance(details.total_lines, int):
        match details.lines:
            case [*_, {"number": int(last)}]:
                return Window(details.offset, last, details.total_lines)
        return Window(details.offset, details.offset + len(details.lines) - 1, details.total_lines)
    text = wire.text_of(content)  # Older logs have no details, but the text says the same.
    footer = compiled(_READ_FOOTER).search(text[-160:])
    if footer is None:
        return None
    first = compiled(r"<content>\n(\d+): ").search(text)
    last = int(footer["last"] or footer["total"])
    return Window(int(first[1]) if first else 1, last, int(footer["of"] or footer["total"] or last + 1))
