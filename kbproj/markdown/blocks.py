"""A Markdown text as lines and blocks, with every byte kept.

It is more forgiving than a Markdown parser: it takes the bullets that people really type, and a fence that was left
open hides nothing.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.markdown.front_matter import split_front_matter

BULLET = re.compile(r" {0,3}(?:(?:[-*+]|\d{1,9}[.)])(?:[ \t\xa0\u3000]+|$)|(?:[•·]|\d{1,3}、)[ \t\xa0\u3000]*)")

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0\u3000]+(.*)")
_FENCE = re.compile(r" {0,3}(`{3,}(?!.*`)|~{3,})")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}\s*$")


class Line(NamedTuple):
    text: str
    """With its line end."""
    literal: bool
    """Inside front matter, a code fence or a comment of several lines, where nothing is structure."""

    @property
    def is_blank(self) -> bool:
        """Whether it only separates blocks."""
        return not self.literal and self.text.isspace()


class Heading(NamedTuple):
    level: int
    title: str


class Block(NamedTuple):
    """A list item with its indented lines, or any other single line."""

    lines: list[Line]
    is_item: bool

    @property
    def raw(self) -> str:
        """As the file spells it."""
        return text_of(self.lines)

    @property
    def content(self) -> str:
        """An item's text, without its bullet."""
        first, *rest = self.lines
        return "\n".join([BULLET.sub("", first.text, count=1).strip(), *(line.text.strip() for line in rest)])


def text_of(lines: Iterable[Line]) -> str:
    """Lines as the text that they came from."""
    return "".join([line.text for line in lines])


def scan(text: str) -> list[Line]:
    """The lines of a text that has LF line ends."""
    texts = [line + "\n" for line in text.removesuffix("\n").split("\n")] if text else []
    literal = [False] * len(texts)
    for span in _LiteralSpans(texts).find(text):
        literal[span.start : span.stop] = [True] * len(span)
    return list(map(Line, texts, literal))


class _LiteralSpans:
    """Finds the lines in which nothing is structure. It remembers what never closes, so as to search only once."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.shortest_open_fence: dict[str, int] = {}
        self.open_comments_until = -1

    def find(self, text: str) -> Iterator[range]:
        fields, rest = split_front_matter(text)
        at = 0
        if fields is not None:
            at = text[: len(text) - len(rest)].rstrip("\n").count("\n") + 1
            yield range(at)
        for start in [
            number for number, line in enumerate(self.lines) if line.lstrip().startswith(("```", "~~~", "<!--"))
        ]:
            end = start >= at and (self._end_of_fence(start) or self._end_of_comment(start))
            if end:
                yield range(start, end + 1)
                at = end + 1

    def _next_line(self, start: int, pattern: str) -> int | None:
        matches = re.compile(pattern).match
        return next((at for at in range(start + 1, len(self.lines)) if matches(self.lines[at])), None)

    def _end_of_fence(self, at: int) -> int | None:
        opening = _FENCE.match(self.lines[at])
        if opening is None:
            return None
        fence = opening[1]
        if len(fence) >= self.shortest_open_fence.get(fence[0], len(fence) + 1):
            return None
        end = self._next_line(at, rf" {{0,3}}{fence}+\s*$")
        if end is None:
            self.shortest_open_fence[fence[0]] = len(fence)
        return end

    def _end_of_comment(self, at: int) -> int | None:
        line = self.lines[at]
        if not line.lstrip().startswith("<!--") or "-->" in line or at <= self.open_comments_until:
            return None
        end = self._next_line(at, r".*-->")
        # Our own marks end in `-->` too, and must not close a comment that a person left open.
        if end is None or "<!--" in self.lines[end]:
            self.open_comments_until = end or len(self.lines)
            return None
        return end


def refuse_conflict(text: str) -> None:
    """Raise if git has left conflict markers in a text."""
    if "<<<<<<<" not in text or "\n>>>>>>>" not in text:
        return
    for number, line in enumerate(scan(text), 1):
        if line.text.startswith("<<<<<<< ") and not line.literal:
            raise Conflicted(Message("it has merge-conflict markers at line {number}", number=number))


class Conflicted(KbError):
    """A file holds both sides of a merge."""


def heading(line: Line) -> Heading | None:
    """The heading that a line is, if it is one."""
    found = None if line.literal else _HEADING.match(line.text)
    return Heading(len(found[1]), found[2].strip()) if found else None


def opens_item(line: Line) -> bool:
    """Whether a line starts with a bullet or a number."""
    return not line.literal and BULLET.match(line.text) is not None and not _RULE.match(line.text)


def _indent(line: Line) -> int:
    return len(line.text) - len(line.text.lstrip(" \t"))


def _goes_on(item: list[Line], line: Line) -> bool:
    if line.literal or line.is_blank:
        return False
    return _indent(line) > _indent(item[0]) + 1 or line.text.startswith("\t")


def blocks(lines: Iterable[Line]) -> Iterator[Block]:
    """Each list item with the indented lines that directly follow it; every other line by itself."""
    item: list[Line] = []
    for line in lines:
        if item and _goes_on(item, line):
            item.append(line)
            continue
        if item:
            yield Block(item, True)
        item = [line] if opens_item(line) else []
        if not item:
            yield Block([line], False)
    if item:
        yield Block(item, True)


def attached(lines: Iterable[Line]) -> int:
    """How many of the lines after a list item are indented under it: its further paragraphs and code."""
    count, in_fence = 0, False
    for number, line in enumerate(lines, 1):
        if line.text.strip():
            if not (line.text.startswith(("  ", "\t")) or (in_fence and line.literal)):
                break
            count = number
        in_fence = line.literal
    return count
