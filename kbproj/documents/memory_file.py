"""A memory file, both ways."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from kbproj.base import clock
from kbproj.base.masking import mask_entry
from kbproj.documents import markdown
from kbproj.events.own import Entry, MemoryEdited, Piece
from kbproj.projections.memory import MemoryState, entry_id

_USER_NOTES = re.compile(r" *<!-- *user-notes *-->", re.IGNORECASE)
_KEY = re.compile(r"`([^`\n]+)`(?:\s*[：:]\s*|\s+)(?=\S)")
_ORIGIN = re.compile(r"<!--\s*(?=@\d|src=)(?:@(\S+?))?\s*(?:src=(\w+))?(?:\s(?:(?!-->|<!--).)*)?-->", re.IGNORECASE)


@dataclass
class MemoryFile:
    entries: dict[str, Entry] = field(default_factory=dict)
    layout: list[Piece] = field(default_factory=list)


def _starts_notes(line: markdown.Line) -> bool:
    return not line.literal and _USER_NOTES.match(line.text) is not None


def read_memory(text: str, time: int, zone: clock.Zone) -> MemoryFile:
    """`time` is for entries that do not give their own date."""
    file = MemoryFile()
    places: dict[str, Piece] = {}
    in_notes = False
    for block in markdown.blocks(markdown.scan(text)):
        in_notes = in_notes or _starts_notes(block.lines[0])
        if block.item and not in_notes and (entry := _entry(block, time, zone)):
            id = entry_id(entry.key, entry.text)
            if id in places:  # Of duplicates the last wins.
                places[id].text = file.entries[id].line
            file.entries[id], places[id] = entry, Piece(id=id)
            file.layout.append(places[id])
        elif file.layout and file.layout[-1].id is None and len(file.layout[-1].text or "") < 4096:
            file.layout[-1].text = f"{file.layout[-1].text}{block.raw}"
        else:
            file.layout.append(Piece(text=block.raw))
    return file


def _entry(block: markdown.Block, time: int, zone: clock.Zone) -> Entry | None:
    content, by_model = block.content, False
    if origins := list(_ORIGIN.finditer(content)):
        origin = origins[-1]
        content = (content[: origin.start()].rstrip(" ") + content[origin.end() :]).strip()
        time, by_model = clock.parse(origin[1] or "", zone) or time, (origin[2] or "").lower() == "model"
    key = _KEY.match(content)
    text = markdown.unescape(content[key.end() if key else 0 :].removeprefix("&#8203;"))
    if not text:
        return None
    return Entry(
        key=key[1].strip() if key else None, text=text, src="model" if by_model else "human", time=time, line=block.raw
    )


def memory_edit(file: MemoryFile, bases: Sequence[MemoryFile], state: MemoryState, time: int) -> MemoryEdited | None:
    """What differs from every candidate for the last render. With none, the file is adopted whole."""
    edit = MemoryEdited(time=time, adopted=not bases)
    for id, entry in file.entries.items():
        before = [base.entries[id] for base in bases if id in base.entries]
        if any(old.line == entry.line for old in before):
            continue
        if any(old.text == entry.text for old in before) and id in state.entries:  # Only its spelling changed.
            entry = state.entries[id].model_copy(update={"key": entry.key, "text": entry.text, "line": entry.line})
        elif before:
            entry = entry.model_copy(update={"src": "human", "time": time})
        edit.entries[id] = entry
    if bases:
        edit.removed = [id for id in bases[0].entries if id not in file.entries and all(id in b.entries for b in bases)]
    if all(base.layout != file.layout for base in bases):
        edit.layout = file.layout
    return edit if edit != MemoryEdited(time=time) else None


def write_memory(state: MemoryState, project: str | None, zone: clock.Zone) -> str:
    """`project` is the workspace's name, or None for the user's memory."""
    layout = state.layout
    if layout is None:
        scope = "user" if project is None else "project"
        layout = [Piece(text=markdown.render("memory.md.j2", scope=scope, project=project))]
    pieces = [piece for piece in layout if piece.id is None or piece.id in state.entries]
    placed = {piece.id for piece in pieces if piece.text is None}
    added = [Piece(id=id) for id in state.entries if id not in placed]
    if last := max((at + 1 for at, piece in enumerate(pieces) if piece.id), default=0):
        rest = markdown.scan("\n" + _join(pieces[last:], state, zone))[1:]
        end = markdown.attached(rest)
        own, after = (Piece(text=markdown.Block(lines, False).raw) for lines in (rest[:end], rest[end:]))
        return _join([*pieces[:last], own, *added, after], state, zone)
    text, new = _join(pieces, state, zone), _join(added, state, zone)
    if not new:
        return text
    lines = markdown.scan(text)
    at = sum(len(line.text) for line in takewhile(lambda line: not _starts_notes(line), lines))
    return f"{text[:at].rstrip()}\n\n{new}\n{text[at:]}".rstrip("\n") + "\n"


def _join(pieces: list[Piece], state: MemoryState, zone: clock.Zone) -> str:
    """A generated line is indented like the entry after it, which would otherwise become a part of it."""
    texts: list[str] = []
    indent = ""
    for piece in reversed(pieces):
        entry = state.entries.get(piece.id or "")
        texts.append(piece.text or (entry and (entry.line or indent + _line(entry, zone))) or "")
        indent = texts[-1][: len(texts[-1]) - len(texts[-1].lstrip(" "))] if entry else ""
    return "".join(reversed(texts))


def _line(entry: Entry, zone: clock.Zone) -> str:
    text = markdown.item(mask_entry(entry.key, entry.text))
    # A zero-width space keeps the start of the text from being read as a key, or as the colon after one.
    guard = "&#8203;" if text.startswith((":", "：") if entry.key else "`") else ""
    key = f"`{entry.key}` " if entry.key else ""
    return f"- {key}{guard}{text} <!-- @{clock.minute(entry.time, zone)[:10]} src={entry.src} -->\n"
