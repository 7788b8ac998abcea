"""Writes a task document. A part that a file has contributed keeps its bytes wherever the state agrees with it."""

import re
from collections.abc import Container
from dataclasses import dataclass

from kbproj.base import clock
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.automatic import automatic_lines
from kbproj.features.tasks.document.lists import unwritten_lines, with_list
from kbproj.features.tasks.document.reader import head_value, own_length, sources_in, status_in, title_of
from kbproj.features.tasks.document.section8 import section_8
from kbproj.features.tasks.document.untangling import plain_head
from kbproj.features.tasks.document.words import WORDS
from kbproj.features.tasks.handoff import Handoff
from kbproj.markdown import blocks
from kbproj.markdown.inline import code, inline
from kbproj.projections.tasks import Edits, Task


@dataclass(frozen=True)
class Surroundings:
    """What a document depends on besides its task."""

    workspace: str | None
    """How the head names the workspace. None leaves what an adopted file says."""
    max_turns: int
    zone: clock.Zone
    purged: Container[str] = ()
    is_shared: bool = False


def write_task(task: Task, handoff: Handoff, around: Surroundings) -> str:
    """The document, without its render mark."""
    edits, words = task.edits or Edits(), WORDS[task.language]
    log = section_8(task, handoff.turns, around.max_turns, around.zone, around.purged)
    needed = {part for part, items in task.sections.items() if items}
    text = _head(task, edits.verbatim.get(form.HEAD), around)
    for part in _order(edits.order, needed | {form.LOG} if log else needed):
        own = edits.verbatim.get(part)
        if not own and not text.endswith("\n\n"):
            text += "\n"
        if around.is_shared and not text.endswith("\n\n\n"):
            text += "\n"  # Git would take changes that lie only three lines apart for one.
        source = own or f"## {form.PARTS.index(part) + 1}. {words.sections[part]}\n"
        if part == form.LOG:
            text += f"{source}\n{log}{edits.verbatim.get(form.TAIL, '')}"
        else:
            generated = _generated(part, own, task, handoff, around.zone)
            text += with_list(source, task.sections.get(part, []), generated, numbered=part == "methods")
    return text.rstrip("\n") + "\n"


def _generated(part: str, own: str | None, task: Task, handoff: Handoff, zone: clock.Zone) -> list[str]:
    """What follows a section's written items: automatic lines, or a placeholder if it would be empty."""
    theirs = unwritten_lines(own) if own else []
    knows_best = handoff.has_start if part == "purpose" else handoff.has_end
    if any(map(form.is_automatic, theirs)) and not knows_best and part not in task.changed:
        return theirs  # They come from sessions that this store does not have.
    if lines := automatic_lines(part, task, handoff, zone):
        return lines
    if task.sections.get(part):
        return []
    lines_of_own = blocks.scan(own or "")
    has_list = any(block.is_item for block in blocks.blocks(lines_of_own[: own_length(lines_of_own)]))
    if own and not theirs and not has_list:
        return []
    return [line for line in theirs if not form.is_automatic(line)] or [f"- {WORDS[task.language].empty}\n"]


def _order(own: list[str] | None, needed: set[str]) -> list[str]:
    """The person's order. A section that they removed comes back, after the one before it, once it has content."""
    order = list(form.PARTS if own is None else own)
    for at, part in enumerate(form.PARTS):
        if part in needed and part not in order:
            after_earlier = [order.index(other) + 1 for other in form.PARTS[:at] if other in order]
            order.insert(max(after_earlier, default=0), part)
    return order


def _new_head(task: Task) -> str:
    words = WORDS[task.language]
    label = {name: word + words.colon for name, word in words.head.items()}
    return (
        f"# {words.title} · {inline(task.name)}\n\n"
        f"> {label['status']}- · {label['updated']}- · {label['sources']}\n"
        f"> {label['workspace']}`.`\n"
        f"> {label['usage']}{words.usage}\n"
    )


def _put(pattern: re.Pattern[str], value: str, head: str) -> str:
    return pattern.sub(lambda found: found["label"] + value, head, count=1)


def _head(task: Task, own: str | None, around: Surroundings) -> str:
    """A field is rewritten only if its value has changed, so that it keeps the file's spelling."""
    words, head = WORDS[task.language], plain_head(own) if own else _new_head(task)
    title = title_of(blocks.scan(head))
    if own and title and title.name != task.name:
        head = _put(form.TITLE, inline(task.name), head)
    if status_in(head) != task.status:
        head = _put(form.STATUS, words.statuses.get(task.status, task.status), head)
    stamp = clock.minute(task.updated, around.zone)
    if head_value(form.UPDATED, head).replace("：", ":") != stamp:
        head = _put(form.UPDATED, stamp, head)
    sources = [session for session in task.sources if session not in around.purged]
    if sources_in(head) != sources:
        head = _put(form.SOURCES, words.comma.join(map(form.session_text, sources)), head)
    if around.workspace is not None:
        head = _put(form.WORKSPACE, code(around.workspace), head)
    return head
