"""Reads a task document into its parts."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from kbproj.base.languages import Language
from kbproj.base.paths import short_hash
from kbproj.events.own import Chunk
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.words import CHINESE, WORDS, status_code
from kbproj.markdown import blocks, inline
from kbproj.markdown.blocks import Block, Line, text_of

_NUMBERED = re.compile(r"(?:(?P<number>\d)\\?\s?[.．、)]\s*)?(?P<title>.*)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ENTRY = re.compile(
    r"(?:\*\*|__)(?:(?P<day>\d{4}-\d\d-\d\d) )?(?P<time>\d\d[:：]\d\d) ?· ?"
    rf"(?:{form.either(lambda words: words.turn)}|{form.either(lambda words: words.note)})"
)
_FIELDS = "|".join(re.escape(label) for words in WORDS.values() for label in words.fields.values())
FIELD = re.compile(rf"\s+[-*+] +(?:{_FIELDS})[：:]")
"""A generated line of a turn."""


class Title(NamedTuple):
    name: str
    language: Language


@dataclass
class TaskFile:
    """What a document says."""

    name: str
    language: Language
    status: str = ""
    """A code, unless a person has typed a word of their own."""
    updated: str = ""
    sources: list[str] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    verbatim: dict[str, str] = field(default_factory=dict)
    sections: dict[str, list[str]] = field(default_factory=dict)
    chunks: dict[str, Chunk] = field(default_factory=dict)


def _part_titled(title: str, *, is_numbered: bool) -> str | None:
    """With a number before it, the start of a title is enough."""
    for words in WORDS.values():
        for part, usual in words.sections.items():
            if title.lower() == usual.lower() or (is_numbered and title.lower().startswith(usual[:4].lower())):
                return part
    return None


def part_of(line: Line) -> str | None:
    """The section that a line is the usual heading of."""
    heading = blocks.heading(line)
    found = _NUMBERED.match(heading.title) if heading and heading.level == 2 else None
    return _part_titled(found["title"], is_numbered=bool(found["number"])) if found else None


def split_parts(lines: list[Line]) -> dict[str, list[Line]]:
    """The head and the eight sections, known by title or else by number. Any other heading stays in its section."""
    by_title: dict[str, int] = {}
    by_number: dict[str, int] = {}
    for at, line in enumerate(lines):
        heading = blocks.heading(line)
        found = _NUMBERED.match(heading.title) if heading and heading.level == 2 else None
        if found is None:
            continue
        number = int(found["number"] or 0)
        if part := _part_titled(found["title"], is_numbered=number > 0):
            by_title.setdefault(part, at)
        elif 1 <= number <= len(form.PARTS):
            by_number.setdefault(form.PARTS[number - 1], at)
    starts = sorted((at, part) for part, at in (by_number | by_title).items())
    bounds = [(0, form.HEAD), *starts, (len(lines), "")]
    return {part: lines[start:end] for (start, part), (end, _) in pairwise(bounds)}


def own_length(lines: list[Line]) -> int:
    """How many of a section's lines come before a heading of the person's own."""
    for at in range(1, len(lines)):
        heading = blocks.heading(lines[at])
        if heading and heading.level <= 2:
            return at
    return len(lines)


def item_text(block: Block) -> str:
    """What a list item says. It is "" for a placeholder and for an automatic line."""
    if form.is_placeholder(block.content) or form.is_automatic(block.raw):
        return ""
    return inline.unescape(form.MARK.sub("", block.content))


def title_of(lines: list[Line]) -> Title | None:
    """The task's name and language, or None if the file is foreign."""
    first = next((line for line in lines if blocks.heading(line)), None)
    title = form.TITLE.match(first.text) if first else None
    if title is None or not title["value"].strip():
        return None
    return Title(inline.unescape(title["value"].strip()), "zh" if title["word"] == CHINESE.title else "en")


def head_value(pattern: re.Pattern[str], head: str) -> str:
    """The value of a field in the head."""
    found = pattern.search(head)
    return found["value"].strip() if found else ""


def status_in(head: str) -> str:
    """The status, as a code if it is one of the usual words."""
    word = head_value(form.STATUS, head)
    return status_code(word) or word


def sources_in(head: str) -> list[str]:
    """The sessions that the head lists. It does so twice where git has merged two people's."""
    lists = " ".join(found["value"] for found in form.SOURCES.finditer(head)).replace("\\", "")
    return list(dict.fromkeys(unquote(name) for name in re.findall(r"[\w.%-]+", lists) if name != "无"))


def read_task(text: str) -> TaskFile | None:
    """The document in a text that has no render mark, or None if it is foreign."""
    lines = blocks.scan(text)
    title = title_of(lines)
    if title is None:
        return None
    parts = split_parts(lines)
    file = TaskFile(title.name, title.language, order=list(parts)[1:])
    for part, body in parts.items():
        end = own_length(body)
        if part == form.LOG:
            file.chunks = _unique(_chunks(body[1:end]))
            file.verbatim |= {part: body[0].text, form.TAIL: text_of(body[end:])}
            continue
        file.verbatim[part] = text_of(body)
        if part != form.HEAD:
            texts = (item_text(block) for block in blocks.blocks(body[:end]) if block.is_item)
            file.sections[part] = list(filter(None, texts))
    head = file.verbatim[form.HEAD]
    file.status, file.updated, file.sources = status_in(head), head_value(form.UPDATED, head), sources_in(head)
    return file


def _day_of(line: Line) -> str | None:
    heading = blocks.heading(line)
    return heading.title if heading and heading.level == 3 and _DAY.fullmatch(heading.title) else None


def _chunks(lines: list[Line]) -> Iterator[Chunk]:
    """A day's heading is generated anew with its turns. It is a person's text only if no turn follows it at once."""
    day = day_heading = typed = ""
    for block in blocks.blocks(lines):
        new_day = _day_of(block.lines[0])
        entry = entry_of(block, day) if block.is_item else None
        if not new_day and not entry:
            if typed or day_heading or block.raw.strip():
                typed += block.raw
            continue
        if typed.strip() or (new_day and day_heading):
            yield _typed(day_heading + typed, day)
        day_heading = typed = ""
        if new_day:
            day, day_heading = new_day, block.raw
        if entry:
            yield entry
    if (day_heading + typed).strip():
        yield _typed(day_heading + typed, day)


def _typed(text: str, day: str) -> Chunk:
    return Chunk(id=f"text:{short_hash(text.strip())}", stamp=day, text=text, pinned=True)


def entry_of(block: Block, day: str) -> Chunk | None:
    """A turn or a note: ours by its mark, the old plugin's by its form."""
    found, stamp = _ENTRY.match(block.content), day
    if found and (found["day"] or day):
        stamp = f"{found['day'] or day} {found['time'].replace('：', ':')}"
    mark = form.mark_of(block.raw)
    if mark and mark.id != form.AUTOMATIC:
        return Chunk(id=mark.id, stamp=stamp, text=block.raw, pinned=not mark.is_intact)
    if found is None:
        return None
    first, *rest = block.lines
    was_added_to = not all(FIELD.match(line.text) for line in rest)
    return Chunk(
        id=f"old:{short_hash(stamp + first.text.strip()[1:])}", stamp=stamp, text=block.raw, pinned=was_added_to
    )


def _unique(chunks: Iterator[Chunk]) -> dict[str, Chunk]:
    """A copy of a chunk is a person's own text."""
    found: dict[str, Chunk] = {}
    seen: Counter[str] = Counter()
    for chunk in chunks:
        seen[chunk.id] += 1
        if seen[chunk.id] > 1:
            chunk.id, chunk.pinned = f"text:{short_hash(chunk.id)}-{seen[chunk.id]}", True
        found[chunk.id] = chunk
    return found
