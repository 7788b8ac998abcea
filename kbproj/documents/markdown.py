"""The little of Markdown that both file formats need: lines, lists, and text that must stay text."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from kbproj.base.errors import KbError
from kbproj.base.masking import mask, printable

if TYPE_CHECKING:
    from jinja2 import Environment

BULLET = re.compile(r"( {0,3})(?:[-*+]|\d{1,9}[.)])(?:[ \t\u3000]+|$)|( {0,3})(?:[•·]|\d{1,3}、)[ \t\u3000]*")
HEADING = re.compile(r" {0,3}(#{1,6})[ \t\u3000]+(.*)")

_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}\s*$")
_SPECIAL = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`{1,8})(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`))|\\`|`+|<(?=[A-Za-z/!?])|&(?=lt;|amp;)|!\["
)
_ESCAPED = re.compile(
    r"(?P<code>(?<![`\\])(?P<ticks>`{1,8})(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`))|<br>|&lt;|&amp;|!\\\[|\\`"
)
_ESCAPES = {"<": "&lt;", "&": "&amp;", "![": "!\\["}
_UNESCAPES = {escape: text for text, escape in _ESCAPES.items()} | {"<br>": "\n", "\\`": "`"}
_BLOCK_START = re.compile(r"^(?=#{1,6}(?: |$)|>|[-+*](?: |$)|~~~|[-*_]{2}[-*_ ]*$)|^\d{1,9}(?=[.)](?: |$))")


class Line(NamedTuple):
    text: str
    """With its line end."""
    literal: bool
    """Inside front matter, a code fence or a comment of several lines, where nothing is structure."""


def scan(text: str) -> list[Line]:
    """Split at LF only. A fence or comment that never closes is taken as plain text, so it hides no section."""
    lines = [line + "\n" for line in text.removesuffix("\n").split("\n")] if text else []
    literal = [False] * len(lines)
    unclosed: dict[str, int] = {}
    at, comment_limit = 0, -1
    while at < len(lines):
        line, end = lines[at], None
        if at == 0 and line.rstrip() == "---":
            end = _closing(lines, at, r"(---|\.\.\.)\s*$")
        elif (fence := _FENCE.match(line)) and len(fence[1]) < unclosed.get(fence[1][0], len(line)):
            end = _closing(lines, at, rf" {{0,3}}{fence[1]}+\s*$")
            if end is None:
                unclosed[fence[1][0]] = len(fence[1])
        elif line.lstrip().startswith("<!--") and "-->" not in line and at > comment_limit:
            end = _closing(lines, at, r".*-->")
            # Our own markers end in `-->` too, and must not close a comment that a person left open.
            if end is None or "<!--" in lines[end]:
                comment_limit, end = end or len(lines), None
        if end is not None:
            literal[at : end + 1] = [True] * (end + 1 - at)
        at = (at if end is None else end) + 1
    return [Line(*pair) for pair in zip(lines, literal, strict=True)]


def _closing(lines: list[str], start: int, pattern: str) -> int | None:
    closes = re.compile(pattern).match
    return next((at for at in range(start + 1, len(lines)) if closes(lines[at])), None)


def refuse_conflict(text: str) -> None:
    if "<<<<<<<" in text:
        starts = [(number, line) for number, line in enumerate(scan(text), 1) if line.text.startswith("<<<<<<< ")]
        if (outside := [number for number, line in starts if not line.literal]) and "\n>>>>>>>" in text:
            raise KbError(f"it has merge-conflict markers at line {outside[0]}")


def heading(line: Line) -> tuple[int, str]:
    """Level and title, or level 0."""
    found = None if line.literal else HEADING.match(line.text)
    return (len(found[1]), found[2].strip()) if found else (0, "")


class Block(NamedTuple):
    lines: list[Line]
    item: bool

    @property
    def raw(self) -> str:
        return "".join(line.text for line in self.lines)

    @property
    def content(self) -> str:
        """An item's text, without its bullet."""
        lines = (line.text.strip() for line in self.lines[1:])
        return "\n".join([BULLET.sub("", self.lines[0].text, count=1).strip(), *lines])


def blocks(lines: list[Line]) -> Iterator[Block]:
    """Each list item with the indented lines that directly follow it; every other line by itself."""
    item: list[Line] = []
    indent = 0
    for line in lines:
        depth = len(line.text) - len(line.text.lstrip(" \t"))
        if item and not line.literal and line.text.strip() and (depth > indent + 1 or line.text[0] == "\t"):
            item.append(line)
            continue
        if item:
            yield Block(item, True)
            item = []
        if not line.literal and BULLET.match(line.text) and not _RULE.match(line.text):
            item, indent = [line], depth
        else:
            yield Block([line], False)
    if item:
        yield Block(item, True)


def attached(lines: Iterable[Line]) -> int:
    """How many of the lines after a list item are indented under it: its further paragraphs and code."""
    count, in_fence = 0, False
    for number, line in enumerate(lines, 1):
        indented = line.text.startswith(("  ", "\t")) and bool(line.text.strip())
        if not (indented or not line.text.strip() or (in_fence and line.literal)):
            break
        in_fence = line.literal
        count = number if line.text.strip() else count
    return count


def _escape(found: re.Match[str]) -> str:
    if found["code"] or found[0] == "\\`":
        return found[0]
    return _ESCAPES.get(found[0]) or "\\`" * len(found[0])


def inline(text: str) -> str:
    """Masked text on one line that opens no tag, comment or code span of its own and loads no image."""
    lines = map(str.strip, mask(printable(text)).strip().splitlines())
    if "`" in text or "<" in text or "&" in text or "!" in text:
        lines = map(partial(_SPECIAL.sub, _escape), lines)
    return "<br>".join(lines)


def item(text: str) -> str:
    """`inline`, for the start of a list item, where `#` or `>` would open a block."""
    return _BLOCK_START.sub(lambda start: start[0] + "\\", inline(text), count=1)


def unescape(text: str) -> str:
    text = re.sub(r"^(\d*)\\(?=[-#>+*~_.)])", r"\1", text)
    return _ESCAPED.sub(lambda found: found["code"] or _UNESCAPES[found[0]], text)


@lru_cache(4096)
def code(text: str) -> str:
    """A code span that holds any text."""
    text = " ".join(mask(printable(text)).splitlines())
    if "`" not in text:
        return f"`{text}`"
    ticks = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{ticks} {text} {ticks}"


@cache
def environment(package: str) -> "Environment":
    """The templates in a package's `templates` folder. Only those of HTML are escaped by themselves."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    found = Environment(
        loader=PackageLoader(package),
        autoescape=lambda name: ".html" in (name or ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    found.filters |= {"inline": inline, "item": item, "code": code}
    return found


def render(template: str, **values: object) -> str:
    return environment("kbproj.documents").get_template(template).render(values)


@cache
def macro(package: str, template: str, name: str) -> Callable[..., str]:
    """A call costs far less than rendering a template."""
    found: Callable[..., str] = getattr(environment(package).get_template(template).module, name)
    return found
