"""Cuts a file into passages: Markdown along its headings and blocks, anything else between its definitions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from kbproj.markdown import blocks
from kbproj.markdown.blocks import Heading, Line
from kbproj.markdown.notes import aliases_of, tags_of

# In bytes of UTF-8, which puts Chinese and English on about the same scale.
_JOIN_BELOW = 900
_SPLIT_ABOVE = 3600
_SUBJECT_LENGTH = 400
_MARKDOWN = (".md", ".markdown", ".mdx")
_DEFINITION = re.compile(
    r"(?:(?P<indent>[ \t]+)(?!(?:export )?(?:const|type) ))?"
    r"(?P<head>(?:(?:export|pub|public|private|protected|static|async|default) )*"
    r"(?:def|class|function|fn|func(?: \([^)]*\))?|interface|struct|impl|type|const) +[\w$]+)"
)
_BELONGS_TO_NEXT = ("@", "#", "//", "/*", "*")
"""How a decorator or a comment starts."""
_UNDERLINE = re.compile(r" {0,3}(?:(?P<double>=+)|-{2,})\s*$")
_PIECES = re.compile(r".{400,1000}[。！？；.!?;] ?|.{400,1000} |.{1,1000}", re.DOTALL)


@dataclass(frozen=True)
class Passage:
    """What a search finds and shows."""

    line: int
    text: str
    trail: tuple[str, ...]
    about: str
    """Text from elsewhere that is searched with it: the headings, and the file's names and tags."""
    conversation: bool = False


class Stretch(NamedTuple):
    """Some text, and the number of the line on which it starts."""

    line: int
    text: str


def is_markdown(path: str) -> bool:
    """Whether a file's name says that it is Markdown."""
    return path.lower().endswith(_MARKDOWN)


def cut_file(path: str, text: str) -> list[Passage]:
    """The passages of a file whose text has LF line ends."""
    name = PurePosixPath(path)
    if is_markdown(path):
        subject = " ".join([name.stem, *aliases_of(text), *tags_of(text)])[:_SUBJECT_LENGTH]
        found = list(sections(blocks.scan(text), 1)) or [Passage(1, name.stem, (), "")]
        found = [replace(passage, about=f"{subject} {passage.about}") for passage in found]
    else:
        found = list(_code(name.name, text))
    if found:  # A search for a file's path leads to its start.
        found[0] = replace(found[0], about=f"{path} {found[0].about}")
    return found


def _size(text: str) -> int:
    return len(text.encode())


def _pieces(long: Stretch) -> Iterator[Stretch]:
    """The lines of a long paragraph, and the parts of a long line."""
    for number, line in enumerate(long.text.removesuffix("\n").split("\n"), long.line):
        line += "\n"
        for piece in _PIECES.findall(line) if _size(line) > _SPLIT_ABOVE else [line]:
            yield Stretch(number, piece)


def pack(found: list[Stretch]) -> Iterator[Stretch]:
    """Paragraphs as passages: short ones joined, and long ones split."""
    packed: list[Stretch] = []
    for paragraph in found:
        pieces, room = [paragraph], _JOIN_BELOW
        if _size(paragraph.text) > _SPLIT_ABOVE:
            pieces, room = list(_pieces(paragraph)), 2 * _JOIN_BELOW
        for piece in pieces:
            if packed and packed[-1].text and _size(packed[-1].text + piece.text) <= room:
                packed[-1] = Stretch(packed[-1].line, packed[-1].text + piece.text)
            else:
                packed.append(piece)
    return (Stretch(line, text.rstrip()) for line, text in packed if text.strip())


def paragraphs(lines: list[Line], first: int) -> list[Stretch]:
    """Each starts at an unindented line after a blank one, outside any code fence, and runs up to the next."""
    starts: list[int] = []
    for at, line in enumerate(lines):
        is_start = not starts or (lines[at - 1].is_blank and not line.text.startswith((" ", "\t")))
        if is_start and line.text.strip():
            starts.append(at)
    ends = [*starts[1:], len(lines)]
    return [Stretch(first + start, blocks.text_of(lines[start:end])) for start, end in zip(starts, ends, strict=False)]


def _heading(lines: list[Line], at: int) -> Heading | None:
    """A heading in either of Markdown's forms."""
    line = lines[at]
    if found := blocks.heading(line):
        return found
    stands_alone = (at == 0 or not lines[at - 1].text.strip()) and at + 1 < len(lines)
    if line.literal or not line.text.strip() or not stands_alone or blocks.BULLET.match(line.text):
        return None
    if underline := _UNDERLINE.match(lines[at + 1].text):
        return Heading(1 if underline["double"] else 2, line.text.strip())
    return None


def sections(lines: list[Line], first: int) -> Iterator[Passage]:
    """The passages of some Markdown, each with the headings above it."""
    headings = {at: found for at in range(len(lines)) if (found := _heading(lines, at))}
    ends = [*headings, len(lines)]
    yield from (Passage(line, text, (), "") for line, text in pack(paragraphs(lines[: ends[0]], first)))
    trail: list[Heading] = []
    for (at, heading), end in zip(headings.items(), ends[1:], strict=True):
        trail = [*(outer for outer in trail if outer.level < heading.level), heading]
        titles = tuple(outer.title[:120] for outer in trail)
        pieces = list(pack(paragraphs(lines[at + 1 : end], first + at + 1)))
        has_subsection = end in headings and headings[end].level > heading.level
        if not pieces and not has_subsection:  # A heading with nothing under it is still text.
            pieces = [Stretch(first + at, lines[at].text.rstrip()[:_SPLIT_ABOVE])]
        yield from (Passage(line, text, titles, " ".join(titles)) for line, text in pieces)


def _definitions(lines: list[Line]) -> dict[int, tuple[str, ...]]:
    """Where each definition starts, with its comments and decorators, and the definitions that it lies in."""
    found: dict[int, tuple[str, ...]] = {0: ()}
    enclosing: dict[int, str] = {}
    for at, line in enumerate(lines):
        if definition := _DEFINITION.match(line.text):
            depth = len(definition["indent"] or "")
            enclosing = {outer: head for outer, head in enclosing.items() if outer < depth} | {
                depth: definition["head"]
            }
            start = at
            while start > 0 and lines[start - 1].text.lstrip().startswith(_BELONGS_TO_NEXT):
                start -= 1
            found[start] = tuple(enclosing.values())
    return found


def _code(name: str, text: str) -> Iterator[Passage]:
    lines = [Line(line + "\n", False) for line in text.split("\n")]
    definitions = _definitions(lines)
    for start, end in pairwise([*definitions, len(lines)]):
        found = paragraphs(lines[start:end], start + 1)  # Any after the first is unindented, and so outside it.
        for stretches, trail in ((found[:1], definitions[start]), (found[1:], ())):
            for line, passage in pack(stretches):
                yield Passage(line, passage, trail, " ".join([name, *trail]))
