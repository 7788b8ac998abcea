"""A memory file, both ways."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from textwrap import dedent
from typing import Literal

from kbproj.base import clock
from kbproj.base.languages import Language
from kbproj.base.masking import mask
from kbproj.events.own import Entry, Piece
from kbproj.markdown import blocks, inline
from kbproj.markdown.blocks import Block, Line
from kbproj.markdown.items import Item, meaning_of, numbered, split_items
from kbproj.markdown.merge import Base
from kbproj.projections.memory import MemoryState, entry_id

ScopeName = Literal["project", "user", "team"]

_NOTES = re.compile(r" *<!-- *(?P<end>/?) *user-notes *-->", re.IGNORECASE)
_KEY = re.compile(r"`([^`\n]+)`(?:\s*[：:]\s*|\s+)(?=\S)")
_ORIGIN = re.compile(
    r"<!--\s*(?=@\d|src=)(?:@(?P<date>\S+?))?\s*(?:src=(?P<src>\w+))?(?:\s(?:(?!-->|<!--).)*)?-->", re.IGNORECASE
)
_PIN = re.compile(r" ?<!--\s*pinned\s*-->", re.IGNORECASE)
_NO_KEY = "&#8203;"
"""A zero-width space. It keeps the start of a text from being read as a key, or as the colon after one."""
_LONGEST_PIECE = 4096

_TITLES: dict[Language, dict[ScopeName, str]] = {
    "zh": {"user": "用户长期记忆", "project": "项目长期记忆：{name}", "team": "团队记忆"},
    "en": {"user": "User memory", "project": "Project memory: {name}", "team": "Team memory"},
}
_REACH: dict[Language, dict[ScopeName, str]] = {
    "zh": {"user": "在所有项目里", "project": "只在这个项目里", "team": "对这个仓库的所有人"},
    "en": {"user": "in every project", "project": "in this project only", "team": "for everyone in this repository"},
}
_USAGE: dict[Language, str] = {
    "zh": "下面的条目{reach}生效。可以直接添加、修改或删除；删掉一条就是忘掉它。",
    "en": "The entries below hold {reach}. Add, change or delete them here; deleting one forgets it.",
}


@dataclass
class MemoryFile:
    """A file's entries, and its order and other text."""

    entries: dict[str, Entry] = field(default_factory=dict)
    layout: list[Piece] = field(default_factory=list)


def empty_file(scope: ScopeName, project_name: str, language: Language) -> str:
    """A file without entries. Its place for notes is closed, so that a line added at the very end is an entry."""
    title = _TITLES[language][scope].format(name=inline.inline(project_name))
    usage = _USAGE[language].format(reach=_REACH[language][scope])
    notes = "<!-- user-notes -->\n<!-- /user-notes -->"
    return f"<!-- dsh-memory:{scope} v1 -->\n# {title}\n\n<!-- scope-note -->\n{usage}\n\n{notes}\n"


def _in_notes_after(line: Line, in_notes: bool) -> bool:
    mark = None if line.literal or line.text.startswith("- ") else _NOTES.match(line.text)
    return not mark["end"] if mark else in_notes


def entry_blocks(text: str) -> Iterator[Block]:
    """The blocks of a file. A list item also has the paragraphs and code that are indented under it."""
    lines, at = blocks.scan(text), 0
    while at < len(lines):
        block = next(blocks.blocks(_from(lines, at)))
        end = at + len(block.lines)
        if block.is_item and not block.raw.startswith(" "):
            under = lines[end : end + blocks.attached(takewhile(_may_be_attached, _from(lines, end)))]
            first = next((line for line in under if not line.is_blank), None)
            if first and not blocks.opens_item(first):
                end += len(under)  # After only a blank line, an indented item is an entry of its own.
        yield Block(lines[at:end], block.is_item)
        at = end


def _from(lines: list[Line], start: int) -> Iterator[Line]:
    return map(lines.__getitem__, range(start, len(lines)))


def _may_be_attached(line: Line) -> bool:
    """A comment is for the file's readers, and not for the model."""
    return not line.text.lstrip().startswith("<!--") or (line.literal and "-->" in line.text)


def read_memory(text: str, time: int, zone: clock.Zone) -> MemoryFile:
    """The entries of a file. `time` is for those that do not give their own date."""
    file = MemoryFile()
    places: dict[str, Piece] = {}
    in_notes = False
    for block in entry_blocks(text):
        in_notes = _in_notes_after(block.lines[0], in_notes)
        entry = read_entry(block, time, zone) if block.is_item and not in_notes else None
        if entry is None:
            _add_text(file.layout, block.raw)
            continue
        id = entry_id(entry.key, entry.text)
        if id in places:  # Of duplicates the last wins.
            places[id].text = file.entries[id].line
        file.entries[id], places[id] = entry, Piece(id=id)
        file.layout.append(places[id])
    return file


def _add_text(layout: list[Piece], text: str) -> None:
    last = layout[-1] if layout else None
    if last and last.id is None and last.text and len(last.text) < _LONGEST_PIECE:
        last.text += text
    else:
        layout.append(Piece(text=text))


def read_entry(block: Block, time: int, zone: clock.Zone) -> Entry | None:
    """The entry in a list item, unless it has no text."""
    first = next(blocks.blocks(block.lines))
    attached = dedent("".join(f"{line.text.rstrip()}\n" for line in block.lines[len(first.lines) :]))
    content, pins = _PIN.subn("", first.content)
    src: Literal["human", "model"] = "human"
    if origins := list(_ORIGIN.finditer(content)):
        origin = origins[-1]
        content = content[: origin.start()].rstrip(" ") + content[origin.end() :]
        time = clock.parse(origin["date"] or "", zone) or time
        src = "model" if (origin["src"] or "").lower() == "model" else "human"
    content, key = content.strip(), None
    if keyed := _KEY.match(content):
        content, key = content[keyed.end() :], keyed[1].strip()
    text = inline.unescape(content.removeprefix(_NO_KEY).removeprefix("\u200b"))
    text = f"{text}\n{_ORIGIN.sub('', attached)}".strip()
    if not text:
        return None
    return Entry(key=key, text=text, src=src, time=time, pinned=pins > 0, line=block.raw)


@lru_cache(4)  # A write looks at the last version again, and at the new one twice.
def memory_items(text: str) -> list[Item]:
    """A file as items. An entry is known by its key, and its date and origin are nothing that a person changes."""
    items = []
    in_notes = False
    for item, first in split_items(blocks.scan(text)):
        in_notes = _in_notes_after(first, in_notes)
        items.append(_as_entry(item) if item.in_list and not in_notes else item.known_by_text())
    return numbered(items)


@lru_cache(2**13)
def _as_entry(item: Item) -> Item:
    entry = read_entry(next(blocks.blocks(blocks.scan(item.raw))), 0, None)
    said = meaning_of(_ORIGIN.sub("", item.meaning))
    if entry is None or entry.key is None:
        return item.known_by(said, "")
    return item.known_by(entry_id(entry.key, ""), said)


def write_memory(state: MemoryState, empty: str, zone: clock.Zone, *, spaced: bool = False) -> str:
    """The file for a state. With `spaced`, a blank line parts new entries, so that git merges changes to each."""
    layout = [Piece(text=empty)] if state.layout is None else state.layout
    pieces = [piece for piece in layout if piece.id is None or piece.id in state.entries]
    placed = {piece.id for piece in pieces if piece.text is None}
    added = []
    for id in state.entries:
        if id not in placed:
            added += [Piece(text="\n"), Piece(id=id)] if spaced else [Piece(id=id)]
    after_entries = max((at + 1 for at, piece in enumerate(pieces) if piece.id), default=0)
    if not after_entries:
        return _with_first_entries(_spell(pieces, state, zone), _spell(added, state, zone).lstrip("\n"))
    # Code and paragraphs under the last entry stay with it. The bullet stands for that entry.
    rest = blocks.scan("-\n" + _spell(pieces[after_entries:], state, zone))[1:]
    end = blocks.attached(rest)
    own, after = Piece(text=blocks.text_of(rest[:end])), Piece(text=blocks.text_of(rest[end:]))
    return _spell([*pieces[:after_entries], own, *added, after], state, zone)


def _with_first_entries(text: str, entries: str) -> str:
    """They go before the notes."""
    if not entries:
        return text
    lines = blocks.scan(text)
    notes = next((at for at, line in enumerate(lines) if _in_notes_after(line, False)), len(lines))
    before, after = blocks.text_of(lines[:notes]), blocks.text_of(lines[notes:])
    return f"{before.rstrip()}\n\n{entries}\n{after}".rstrip("\n") + "\n"


def _spell(pieces: list[Piece], state: MemoryState, zone: clock.Zone) -> str:
    """A generated line is indented like the entry after it, which would otherwise become a part of it."""
    texts: list[str] = []
    indent = ""
    for piece in reversed(pieces):
        if piece.id is None or piece.text is not None:
            text = piece.text or ""
        else:
            entry = state.entries[piece.id]
            text = _with_pin(entry.line or indent + _line(entry, zone), entry.pinned)
        texts.append(text)
        indent = " " * (len(text) - len(text.lstrip(" "))) if piece.id and text.startswith(" ") else ""
    return "".join(reversed(texts))


def _with_pin(line: str, pinned: bool) -> str:
    if pinned == (_PIN.search(line) is not None):
        return line
    return line.replace("\n", " <!-- pinned -->\n", 1) if pinned else _PIN.sub("", line)


def only_pin_changed(entry: Entry, base: Base) -> bool:
    """Whether an entry that was read from a file says what it said in the version that the edit was made from."""
    items = memory_items(_with_pin(entry.line or "", not entry.pinned))
    return entry.key is not None and bool(items) and base.get(items[0].key) == items[0].value


def _line(entry: Entry, zone: clock.Zone) -> str:
    return f"- {_key_and_text(entry.key, entry.text)} <!-- @{clock.day(entry.time, zone)} src={entry.src} -->\n"


@lru_cache(2**13)
def _key_and_text(key: str | None, text: str) -> str:
    text = inline.item(mask(text, key=key))
    if key is None:
        return _NO_KEY + text if text.startswith("`") else text
    return f"`{key}` {_NO_KEY}{text}" if text.startswith((":", "：")) else f"`{key}` {text}"
