"""Reads a task document into parts, and says which of them a person changed."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from kbproj.base import clock
from kbproj.base.paths import short_hash
from kbproj.documents import markdown
from kbproj.documents import task_format as form
from kbproj.documents.markdown import Block, Line
from kbproj.events.own import Chunk, TaskEdited, is_typed

_NUMBERED = re.compile(r"(?:(\d)\s?[.．、)]\s*)?(.*)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_OLD_ENTRY = re.compile(r"\*\*(?:(\d{4}-\d\d-\d\d) )?(\d\d[:：]\d\d) ?· ?(?:任务|模型更新)")
_FIELD = re.compile(r"\s+[-*+] (?:问了什么|做了什么|改动|读到|工具|失败次数)[：:]")


@dataclass
class TaskFile:
    name: str
    status: str = ""
    updated: str = ""
    sources: list[str] = field(default_factory=list)
    seal: str = ""
    order: list[str] = field(default_factory=list)
    verbatim: dict[str, str] = field(default_factory=dict)
    sections: dict[str, list[str]] = field(default_factory=dict)
    chunks: dict[str, Chunk] = field(default_factory=dict)


def split_parts(lines: list[Line]) -> dict[str, list[Line]]:
    """The head and the eight sections. Any other heading stays with the section before it."""
    titled: dict[str, int] = {}
    numbered: dict[str, int] = {}
    for at, line in enumerate(lines):
        level, text = markdown.heading(line)
        if level == 2 and (found := _NUMBERED.match(text)):
            for number, (part, title) in enumerate(form.TITLES.items(), 1):
                if found[2].startswith(title[:4]) and (found[1] or found[2] == title):
                    titled.setdefault(part, at)
                elif found[1] == str(number):
                    numbered.setdefault(part, at)
    starts = {at: part for part, at in numbered.items() if part not in titled} | {at: p for p, at in titled.items()}
    bounds = [0, *sorted(starts), len(lines)]
    names = [form.HEAD, *(starts[at] for at in sorted(starts))]
    return {name: lines[start:end] for name, start, end in zip(names, bounds, bounds[1:], strict=False)}


def own_length(lines: list[Line]) -> int:
    """How many of a section's lines come before a heading of the person's own."""
    return next((at for at, line in enumerate(lines) if at and markdown.heading(line)[0] in (1, 2)), len(lines))


def item_text(block: Block) -> str:
    text = markdown.unescape(block.content)
    return "" if text.strip("（）()") == form.EMPTY.strip("（）") else text


def title_of(lines: list[Line]) -> str | None:
    """The task's name, or None if the file is foreign."""
    first = next((line for line in lines if markdown.heading(line)[0]), None)
    title = first and form.TITLE.match(first.text)
    return (markdown.unescape(title[2].strip()) or None) if title else None


def read_task(text: str) -> TaskFile | None:
    lines = markdown.scan(text)
    if (name := title_of(lines)) is None:
        return None
    parts = split_parts(lines)
    file = TaskFile(name, order=list(parts)[1:])
    for part, body in parts.items():
        end = own_length(body)
        if part == form.LOG:
            file.chunks = _unique(_chunks(body[1:end]))
            file.verbatim[form.TAIL] = Block(body[end:], False).raw
            body = body[:1]
        elif part != form.HEAD:
            file.sections[part] = [text for b in markdown.blocks(body[:end]) if b.item and (text := item_text(b))]
        file.verbatim[part] = Block(body, False).raw
    head = file.verbatim[form.HEAD]
    file.status, file.updated, sources = (
        found[2].strip() if (found := pattern.search(head)) else ""
        for pattern in (form.STATUS, form.UPDATED, form.SOURCES)
    )
    file.sources = [unquote(session) for session in re.findall(r"[\w.%-]+", sources) if session != "无"]
    file.seal = seal[1] if (seal := form.SEAL.search(head)) else ""
    file.verbatim[form.HEAD] = form.SEAL.sub("", head)
    return file


def _chunks(lines: list[Line]) -> Iterator[Chunk]:
    day, text, opening = "", "", ""
    for block in markdown.blocks(lines):
        level, title = markdown.heading(block.lines[0])
        is_day = level == 3 and _DAY.fullmatch(title)
        entry = _entry(block, day) if block.item else None
        if is_day or entry:
            # A day's heading is generated anew with its turns. It is a person's text only if such text follows it.
            if text.strip() or (is_day and opening):
                yield _typed(opening + text, day)
            day, text, opening = (title, "", block.raw) if is_day else (day, "", "")
            yield from [entry] if entry else []
        elif text or opening or block.raw.strip():
            text += block.raw
    if (opening + text).strip():
        yield _typed(opening + text, day)


def _typed(text: str, day: str) -> Chunk:
    return Chunk(id=f"text:{short_hash(text.strip())}", stamp=day, text=text, pinned=True)


def _entry(block: Block, day: str) -> Chunk | None:
    """A turn or a note: ours by its marker, the old plugin's by its form."""
    first = block.lines[0].text
    marks = list(form.MARK.finditer(first))
    old = _OLD_ENTRY.match(block.content)
    stamp = f"{old[1] or day} {old[2].replace('：', ':')}" if old and (old[1] or day) else day
    if marks:
        unmarked = block.raw[: marks[-1].start()] + block.raw[marks[-1].end() :]
        return Chunk(
            id=form.marked_id(marks[-1]), stamp=stamp, text=block.raw, pinned=form.checksum(unmarked) != marks[-1][4]
        )
    if old:
        added = not all(_FIELD.match(line.text) for line in block.lines[1:])
        return Chunk(id=f"old:{short_hash(stamp + first.strip()[1:])}", stamp=stamp, text=block.raw, pinned=added)
    return None


def _unique(chunks: Iterator[Chunk]) -> dict[str, Chunk]:
    found: dict[str, Chunk] = {}
    seen: Counter[str] = Counter()
    for chunk in chunks:
        seen[chunk.id] += 1
        if seen[chunk.id] > 1:
            chunk.id, chunk.pinned = f"text:{short_hash(chunk.id)}-{seen[chunk.id]}", True
        found[chunk.id] = chunk
    return found


def task_edit(task: str, file: TaskFile, bases: Sequence[TaskFile], time: int, zone: clock.Zone) -> TaskEdited | None:
    """What differs from the last render. After a crash there are two candidates, and an edit differs from both.

    With no base at all, the file is adopted whole.
    """

    def differs(get: Callable[[TaskFile], Any]) -> bool:
        return all(get(base) != get(file) for base in bases)

    edit = TaskEdited(task=task, time=time, adopted=not bases)
    for part in form.SECTIONS:
        if differs(lambda version: version.sections.get(part, [])) and (bases or file.sections.get(part)):  # noqa: B023
            edit.sections[part] = file.sections.get(part, [])
    for part in (form.HEAD, *form.TITLES, form.TAIL):
        if differs(lambda version: _comparable(version, part)):  # noqa: B023
            edit.verbatim[part] = file.verbatim.get(part, "")
    if differs(lambda version: version.status):
        edit.status = file.status or None
    if differs(lambda version: version.updated):
        edit.updated = clock.parse(file.updated.replace("：", ":"), zone)
    if differs(lambda version: version.order):
        edit.order = file.order
    edit.sources = [session for session in file.sources if all(session not in base.sources for base in bases)]
    edit.claims = _claims(file, edit.sources)
    if differs(lambda version: list(version.chunks.values())):
        _edit_section_8(edit, file, bases)
    return edit if edit != TaskEdited(task=task, time=time) else None


def _comparable(file: TaskFile, part: str) -> str:
    text = file.verbatim.get(part, "")
    if part == form.HEAD:
        for pattern in (form.STATUS, form.UPDATED, form.SOURCES):
            text = pattern.sub(r"\1", text, count=1)
    return text


def _claims(file: TaskFile, sessions: list[str]) -> dict[str, list[int]]:
    claims = {session: [0] for session in sessions}
    turns = sorted(turn for id in file.chunks if (turn := form.turn_of(id)) and turn[0] in claims)
    for session, group in groupby(turns, key=lambda turn: turn[0]):
        numbers = {number for _, number in group}
        claims[session] = sorted(number for number in numbers if number - 1 not in numbers)
    return claims


def _edit_section_8(edit: TaskEdited, file: TaskFile, bases: Sequence[TaskFile]) -> None:
    current = any(base.seal == file.seal for base in bases)
    edit.chunk_order = list(file.chunks)
    for id, chunk in file.chunks.items():
        before = [base.chunks[id] for base in bases if id in base.chunks]
        if is_typed(id):  # Even if unchanged: trimming joins such texts, so the log may know them by other ids.
            edit.chunks.append(chunk)
        elif chunk in before:
            continue
        elif id.startswith("old:"):  # These carry no checksum, so any change to the current version is a person's.
            edit.chunks.append(chunk.model_copy(update={"pinned": chunk.pinned or current or bool(before)}))
        elif chunk.pinned or not before or any(old.pinned for old in before):
            edit.chunks.append(chunk)
    if current:
        missing = (id for id in bases[0].chunks if id not in file.chunks and not is_typed(id))
        edit.struck = [id for id in missing if all(id in base.chunks for base in bases)]
