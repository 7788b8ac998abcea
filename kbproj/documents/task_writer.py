"""Writes a task document. A part that a file has contributed keeps its bytes wherever the state agrees with it."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher

from kbproj.base import clock
from kbproj.base.masking import mask, one_line
from kbproj.documents import markdown
from kbproj.documents import task_format as form
from kbproj.documents.section8 import section_8
from kbproj.documents.task_reader import item_text, own_length, title_of
from kbproj.projections.journal import Turn
from kbproj.projections.tasks import Handiwork, Task


def write_task(
    task: Task,
    turns: Iterable[tuple[str, Turn]],
    *,
    workspace: str,
    max_turns: int,
    zone: clock.Zone,
    purged: Container[str],
) -> str:
    hand = task.hand or Handiwork()
    log, seal = section_8(task, turns, max_turns, zone, purged)
    sources = [session for session in task.sources if session not in purged]
    text = _head(task, hand.verbatim.get(form.HEAD), workspace, sources, seal, zone)
    for part in _order(
        hand.order, {part for part, items in task.sections.items() if items} | {form.LOG if log else ""}
    ):
        own = hand.verbatim.get(part)
        if not own and not text.endswith("\n\n"):
            text += "\n"
        source = own or f"## {list(form.TITLES).index(part) + 1}. {form.TITLES[part]}\n"
        if part == form.LOG:
            text += f"{source}\n{log}{hand.verbatim.get(form.TAIL, '')}"
        else:
            text += _section(source, task.sections.get(part, []), numbered=part == "methods", fresh=not own)
    return text.rstrip("\n") + "\n"


def _order(own: list[str] | None, needed: set[str]) -> list[str]:
    """The person's order. A section that they removed comes back, after the one before it, once it has content."""
    usual = list(form.TITLES)
    order = list(usual if own is None else own)
    for at, part in enumerate(usual):
        if part in needed and part not in order:
            order.insert(max((order.index(other) + 1 for other in usual[:at] if other in order), default=0), part)
    return order


def _head(task: Task, own: str | None, workspace: str, sources: list[str], seal: str, zone: clock.Zone) -> str:
    head = own or markdown.render("task_head.md.j2", name=task.name, workspace=workspace)

    def put(pattern: re.Pattern[str], value: str) -> str:
        return pattern.sub(lambda found: found[1] + value, head, count=1)

    if own and title_of(markdown.scan(own)) != task.name:
        head = put(form.TITLE, markdown.inline(task.name))
    head = put(form.STATUS, task.status)
    stamp = clock.minute(task.updated, zone)
    if not ((shown := form.UPDATED.search(head)) and shown[2].replace("：", ":") == stamp):
        head = put(form.UPDATED, stamp)
    names = [form.session_text(session) for session in sources]
    if (shown := form.SOURCES.search(head)) and re.findall(r"[\w.%-]+", shown[2]) != names:
        head = put(form.SOURCES, "、".join(names))
    if not seal:
        return head
    body = head.rstrip("\n")
    return f"{body}\n<!-- kbproj:8 {seal} -->{head[len(body) :]}"


def _section(source: str, items: list[str], *, numbered: bool, fresh: bool) -> str:
    """Make the section's list `items`. An item that stays keeps its place, and so do prose, tables and code."""
    lines = markdown.scan(source)
    end = own_length(lines)
    slots = _slots(lines[:end])
    listed = [slot for slot in slots if slot.text]
    spelled = {one_line(slot.text): slot for slot in listed}
    # The file shows a model's item masked.
    keys = [one_line(item) if one_line(item) in spelled else one_line(mask(item)) for item in items]
    old = [one_line(slot.text) for slot in listed]
    if not fresh and old == keys:
        return source
    if not listed:
        listed = [slot for slot in slots if slot.item][:1] or [_Slot("", "", "", "\n")]
        if not listed[0].item:
            slots = [_Slot("", "", "", "".join(slot.after for slot in slots).rstrip("\n") + "\n\n"), *listed]
    bullet = "1." if numbered else "-"
    new = [
        spelled[key].item + spelled[key].own if key in spelled else f"{bullet} {markdown.item(item)}\n"
        for key, item in zip(keys, items, strict=True)
    ]
    filled: dict[int, list[str]] = {id(slot): [] for slot in slots}
    for _, first, last, start, stop in SequenceMatcher(None, old, keys, autojunk=False).get_opcodes():
        for offset, text in enumerate(new[start:stop]):
            filled[id(listed[max(min(first + offset, last - 1), 0)])].append(text)
    filled[id(listed[0])] += [] if items else [f"- {form.EMPTY}\n"]
    text, number = "", 0
    for slot in slots:
        for item in filled[id(slot)]:
            number += 1
            text += re.sub(r"^( {0,3})\d+(?=[.)、])", rf"\g<1>{number}", item)
        text += ("" if slot.text and one_line(slot.text) in keys else slot.own) + slot.after
        number = 0 if slot.after.strip() else number
    return text + markdown.Block(lines[end:], False).raw


@dataclass
class _Slot:
    """A list item, the paragraphs and code indented under it, and what else comes before the next item."""

    text: str
    item: str
    own: str
    after: str


def _slots(lines: list[markdown.Line]) -> list[_Slot]:
    found: list[tuple[str, str, list[markdown.Line]]] = [("", "", [])]
    for block in markdown.blocks(lines):
        if block.item or block.raw.strip() == form.EMPTY:
            found.append((item_text(block), block.raw, []))
        else:
            found[-1][2].extend(block.lines)
    return [
        _Slot(text, raw, markdown.Block(rest[:own], False).raw, markdown.Block(rest[own:], False).raw)
        for text, raw, rest in found
        for own in [markdown.attached(rest) if text else 0]
    ]
