"""Cuts a file into passages: Markdown along its headings and blocks, anything else between its definitions."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath

from kbproj.documents import markdown
from kbproj.documents import task_format as form
from kbproj.documents.index import is_index
from kbproj.documents.markdown import Line
from kbproj.documents.task_reader import own_length, split_parts, title_of

# In bytes of UTF-8, which puts Chinese and English on about the same scale.
_JOIN_BELOW = 900
_SPLIT_ABOVE = 3600

_MARKDOWN = (".md", ".markdown", ".mdx")
_DEFINITION = re.compile(
    r"(?:export |pub |public |async |default )*(?:def|class|function|fn|func|interface|struct|impl|type|const) +[\w$]+"
)
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})\s*$")
_COMMENT = re.compile(r" ?<!-- kbproj.*?-->")
_PIECES = re.compile(r".{400,1000}[。！？；.!?;] ?|.{400,1000} |.{1,1000}", re.DOTALL)


@dataclass(frozen=True)
class Passage:
    line: int
    text: str
    trail: tuple[str, ...]
    about: str
    """Text that is searched with the passage, though it stands elsewhere: the headings and the file's name."""
    conversation: bool = False


def cut_file(path: str, text: str) -> list[Passage]:
    """`text` has LF line ends."""
    name = PurePosixPath(path)
    if name.suffix.lower() not in _MARKDOWN:
        found = list(_plain(name.name, text))
    elif name.name.lower() == "index.md" and is_index(text):
        return []
    elif title := title_of(lines := markdown.scan(text)):
        return list(_task(title, lines))
    else:
        found = [replace(passage, about=f"{name.stem} {passage.about}") for passage in _sections(lines, 1)]
    # A search for a file's path leads to its start.
    return [replace(first, about=f"{path} {first.about}") for first in found[:1]] + found[1:]


def _size(text: str) -> int:
    return len(text.encode())


def _pack(blocks: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join short blocks and split long ones. Each block is its first line's number and its text, through the next."""
    start, held = 0, ""
    for number, block in blocks:
        large = _size(block) > _SPLIT_ABOVE
        lines = [line + "\n" for line in block.removesuffix("\n").split("\n")] if large else [block]
        for offset, line in enumerate(lines):
            for piece in _PIECES.findall(line) if large and _size(line) > _SPLIT_ABOVE else [line]:
                if held and _size(held + piece) > (2 * _JOIN_BELOW if large else _JOIN_BELOW):
                    yield from [(start, held.rstrip())] if held.strip() else []
                    held = ""
                start, held = start if held else number + offset, held + piece
    if held.strip():
        yield start, held.rstrip()


def _blocks(lines: list[Line], first: int) -> list[tuple[int, str]]:
    """A block starts at an unindented line after a blank one, outside any code fence."""
    starts = [
        at
        for at, line in enumerate(lines)
        if line.text.strip()
        and (at == 0 or not (lines[at - 1].text.strip() or lines[at - 1].literal or line.text[0] in " \t"))
    ]
    starts[:1] = [next((at for at, line in enumerate(lines) if line.text.strip()), len(lines))]
    spans = zip(starts, [*starts[1:], len(lines)], strict=True)
    return [(first + start, "".join(line.text for line in lines[start:end])) for start, end in spans]


def _heading(lines: list[Line], at: int) -> tuple[int, str]:
    line = lines[at]
    if line.literal or not line.text.strip():
        return 0, ""
    alone = at + 1 < len(lines) and (at == 0 or not lines[at - 1].text.strip()) and not markdown.BULLET.match(line.text)
    underline = _UNDERLINE.match(lines[at + 1].text) if alone else None
    found = markdown.heading(line)
    return (1 if "=" in underline[1] else 2, line.text.strip()) if underline and not found[0] else found


def _sections(lines: list[Line], first: int) -> Iterator[Passage]:
    headings = [(at, *found) for at in range(len(lines)) if (found := _heading(lines, at))[0]]
    trail: list[tuple[int, str]] = []
    bounds = [(-1, 0, ""), *headings, (len(lines), 0, "")]
    for (at, level, title), (end, next_level, _) in pairwise(bounds):
        trail = [*(outer for outer in trail if outer[0] < level), (level, title[:120])] if level else []
        titles = tuple(title for _, title in trail)
        pieces = list(_pack(_blocks(lines[at + 1 : end], first + at + 1)))
        if not pieces and level and next_level <= level:  # A heading with nothing under it is still text.
            pieces = [(first + at, lines[at].text.rstrip()[:_SPLIT_ABOVE])]
        yield from (Passage(line, text, titles, " ".join(titles)) for line, text in pieces)


def _task(title: str, lines: list[Line]) -> Iterator[Passage]:
    """A task's name may be a question that someone asked, so like section 8 it is no evidence."""
    first = 1
    for part, body in split_parts(lines).items():
        end = own_length(body) if part == form.LOG else 0
        generated = (form.TITLE, form.STATUS, re.compile(r">\s?(工作区|用法)[：:]")) if part == form.HEAD else ()
        kept = [
            line._replace(
                text="\n"
                if form.EMPTY in line.text or any(p.match(line.text) for p in generated)
                else _COMMENT.sub("", line.text)
            )
            for line in body
        ]
        for number, block in _blocks(kept[1:end], first + 1):
            for line, text in _pack([(number, block)]) if not block.startswith("###") or "- " in block else ():
                yield Passage(line, text, (title, form.TITLES[part]), title, conversation=True)
        for found in _sections(kept[end:], first + end):
            if not (part in form.SECTIONS and found.line == first):
                yield replace(found, trail=(title, *found.trail), about=" ".join(found.trail[1:]))
        first += len(body)


def _plain(name: str, text: str) -> Iterator[Passage]:
    lines = [Line(line + "\n", False) for line in text.split("\n")]
    definitions = [(at, found[0]) for at, line in enumerate(lines, 1) if (found := _DEFINITION.match(line.text))]
    for line, passage in _pack(_blocks(lines, 1)):
        at = bisect_right(definitions, (line, "\uffff"))
        trail = (definitions[at - 1][1],) if at and (definitions[at - 1][0] == line or passage[0] in " \t") else ()
        yield Passage(line, passage, trail, " ".join([name, *trail]))
