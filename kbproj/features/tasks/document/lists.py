"""Gives a section a new list. An item that stays keeps its place and its bytes, and so do prose, tables and code."""

import re
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from kbproj.base.masking import mask
from kbproj.base.text import one_line
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.reader import item_text, own_length
from kbproj.markdown import blocks, inline
from kbproj.markdown.blocks import Line, text_of

_NUMBER = re.compile(r"^( {0,3})\d+(?=[.)、])")


@dataclass
class _Slot:
    """The place of a list item, with what follows it up to the next."""

    text: str = ""
    """What the item says, on one line. It is "" for a placeholder and for an automatic line."""
    item: str = ""
    attached: str = ""
    """The paragraphs and code indented under it, which move with it."""
    after: str = ""
    filling: list[str] = field(default_factory=list)
    """The items that stand here now."""


def _slots(lines: list[Line]) -> list[_Slot]:
    """The first is the heading, with any text before the list."""
    slots = [_Slot()]
    following: list[list[Line]] = [[]]
    for block in blocks.blocks(lines):
        if block.is_item or form.is_placeholder(block.raw):
            slots.append(_Slot(one_line(item_text(block)), block.raw))
            following.append([])
        else:
            following[-1] += block.lines
    for slot, rest in zip(slots, following, strict=True):
        end = blocks.attached(rest) if slot.text else 0
        slot.attached, slot.after = text_of(rest[:end]), text_of(rest[end:])
    return slots


def _places(slots: list[_Slot]) -> list[_Slot]:
    """The slots that items can fill. A section with no list gains one at its end."""
    if written := [slot for slot in slots if slot.text]:
        return written
    if len(slots) == 1:
        slots[0].after = slots[0].after.rstrip("\n") + "\n\n"
        slots.append(_Slot(after="\n"))
    return [slots[1]]


def _fill(places: list[_Slot], old: list[str], new: list[str], spelled: list[str]) -> None:
    """Each item goes where the one stood that it replaces, or else with the one before it."""
    for _, first_old, end_old, first_new, end_new in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        last_replaced = max(end_old - 1, 0)
        for offset, item in enumerate(spelled[first_new:end_new]):
            places[min(first_old + offset, last_replaced)].filling.append(item)


def with_list(section: str, items: list[str], generated: list[str], *, numbered: bool) -> str:
    """The section with `items` as its list, followed by some `generated` lines."""
    lines = blocks.scan(section)
    end = own_length(lines)
    slots = _slots(lines[:end])
    by_text = {slot.text: slot for slot in slots if slot.text}
    old = [slot.text for slot in slots if slot.text]
    new = [one_line(item) if one_line(item) in by_text else one_line(mask(item)) for item in items]
    unwritten = [slot.item for slot in slots if slot.item and not slot.text]
    has_only_leftovers = bool(old) and not generated and not any(map(form.is_automatic, unwritten))
    if old == new and (generated == unwritten or has_only_leftovers):
        return section
    bullet = "1." if numbered else "-"
    spelled = [
        by_text[text].item + by_text[text].attached if text in by_text else f"{bullet} {inline.item(item)}\n"
        for text, item in zip(new, items, strict=True)
    ]
    places = _places(slots)
    _fill(places, old, new, spelled)
    last = max((at for at, slot in enumerate(places) if slot.filling), default=0)
    places[last].filling += generated
    pieces, number = [], 0
    for slot in slots:
        for item in slot.filling:
            number += 1
            pieces.append(_NUMBER.sub(rf"\g<1>{number}", item))
        pieces.append(slot.after if slot.text in new else slot.attached + slot.after)
        if slot.after.strip():
            number = 0
    return "".join(pieces) + text_of(lines[end:])


def unwritten_lines(section: str) -> list[str]:
    """A section's placeholder or automatic lines, as its file spells them."""
    lines = blocks.scan(section)
    return [slot.item for slot in _slots(lines[: own_length(lines)]) if slot.item and not slot.text]
