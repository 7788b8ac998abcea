"""Writes a task document. A part that a file has contributed keeps its bytes wherever the state agrees with it."""

import re
from collections.abc import Container, Iterable

from kbproj.base import clock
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
    """Put `items` in place of the section's list. Prose, tables and code stay where they are."""
    lines = markdown.scan(source)
    end = own_length(lines)
    blocks = list(markdown.blocks(lines[:end]))
    listed = [(item_text(block), block.raw) for block in blocks if block.item]
    if not fresh and [text for text, _ in listed if text] == items:
        return source
    spelled = dict(listed)
    new = "".join(
        spelled.get(item) or f"{f'{number}.' if numbered else '-'} {markdown.item(item)}\n"
        for number, item in enumerate(items, 1)
    )
    new = new or f"- {form.EMPTY}\n"
    replaced = [block.item or block.raw.strip() == form.EMPTY for block in blocks]
    if True in replaced:
        first = replaced.index(True)
        kept = [new if at == first else "" if replaced[at] else block.raw for at, block in enumerate(blocks)]
        text = "".join(kept)
    else:
        text = "".join(block.raw for block in blocks).rstrip("\n") + f"\n\n{new}\n"
    return text + markdown.Block(lines[end:], False).raw
