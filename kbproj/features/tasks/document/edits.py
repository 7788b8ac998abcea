"""A task document as items, and the event that says what a person has made of it."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from kbproj.base import clock
from kbproj.events.own import TaskEdited, is_typed
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.reader import TaskFile, head_value, own_length, read_task, split_parts, status_in
from kbproj.features.tasks.document.untangling import plain_head
from kbproj.markdown import blocks
from kbproj.markdown.blocks import Line
from kbproj.markdown.items import Item, meaning_of, numbered, split_items, without_bullet
from kbproj.markdown.synced import Edit

_STATUS = "status"
"""The part of the item that stands for the status. It has no text of its own, so that it is merged by itself."""


def task_items(text: str) -> list[Item]:
    """A document as items. Its times, sessions and workspace are generated, and so no edit."""
    items: list[Item] = []
    for part, lines in split_parts(blocks.scan(text)).items():
        if part == form.HEAD:
            head = blocks.scan(plain_head(blocks.text_of(lines)))
            items += [found for item, first in split_items(head) for found in _in_head(item, first)]
            continue
        end = own_length(lines)
        heading, *body = (item for item, _ in split_items(lines[:end]))
        items.append(heading.known_by("heading", part=part))
        items += [_in_section(item, part) for item in body]
        # This keeps what kbproj adds to a section above any heading of the person's own that follows it.
        items.append(Item("", "", False, "").known_by("end", part=part))
        items += [item.known_by_text(part) for item, _ in split_items(lines[end:])]
    return numbered(items)


def _in_head(item: Item, first: Line) -> Iterator[Item]:
    if form.TITLE.match(first.text) and not first.literal:
        yield item.known_by("title", part=form.HEAD)
    elif form.STATUS.search(item.raw) and not first.literal:
        quote = typed = _with_one_status_line(item.raw)
        for pattern in (form.WORKSPACE, form.SOURCES, form.UPDATED, form.STATUS):
            typed = pattern.sub(r"\g<label>", typed, count=1)
        yield replace(item, raw=quote).known_by("quote", meaning_of(typed), part=form.HEAD)
        yield Item("", "", False, status_in(quote)).known_by("", part=_STATUS)
    else:
        yield item.known_by_text(form.HEAD)


def _with_one_status_line(quote: str) -> str:
    """Where git has kept both sides of a merge, the later status line counts, and the first of any other line."""
    lines = quote.splitlines(keepends=True)
    statuses = [line for line in lines if form.STATUS.match(line)]
    if len(statuses) == 1:
        return quote
    latest = max(statuses, key=lambda line: head_value(form.UPDATED, line))
    places = [line for line in lines if form.WORKSPACE.match(line)]
    kept = [latest if line in statuses else line for line in lines if line not in places[1:] or line == places[0]]
    return "".join(dict.fromkeys(kept))


def _in_section(item: Item, part: str) -> Item:
    mark = form.mark_of(item.raw) if item.in_list else None
    if mark and mark.id != form.AUTOMATIC:
        return item.known_by(mark.id, part=part)
    is_written = item.in_list and part != form.LOG and not (_is_automatic(item) or form.is_placeholder(item.meaning))
    return item.known_by_text(part, replaceable=is_written)


def _is_automatic(item: Item) -> bool:
    return item.in_list and form.is_automatic(item.raw)


def without_automatic(section: str) -> str:
    """A section's text without the lines that kbproj wrote into it."""
    return _without(form.is_automatic, section)


def _without(is_unwanted: Callable[[str], bool], section: str) -> str:
    return "".join(block.raw for block in blocks.blocks(blocks.scan(section)) if not is_unwanted(block.raw))


def adoption(task: str, file: TaskFile, time: int, zone: clock.Zone) -> TaskEdited:
    """The event for a document that is seen for the first time."""
    return TaskEdited(
        task=task,
        time=time,
        adopted=True,
        status=file.status or None,
        updated=clock.parse(file.updated.replace("：", ":"), zone),
        sources=file.sources,
        claims=_claims(file),
        sections={part: items for part, items in file.sections.items() if items},
        verbatim=file.verbatim,
        order=file.order,
        chunks=list(file.chunks.values()),
        chunk_order=list(file.chunks),
    )


def _claims(file: TaskFile) -> dict[str, list[int]]:
    """For each session of a document, the turns at which the document's runs of them start."""
    turns = set(filter(None, map(form.turn_of, file.chunks)))
    starts: dict[str, list[int]] = {session: [] for session in file.sources}
    for session, turn in sorted(turns):
        if session in starts and (session, turn - 1) not in turns:
            starts[session].append(turn)
    return {session: found or [0] for session, found in starts.items()}


def _changed_parts(edit: Edit) -> set[str]:
    def by_part(items: list[Item]) -> dict[str, list[tuple[str, str]]]:
        parts: dict[str, list[tuple[str, str]]] = {}
        for item in items:
            if not (edit.is_local and (_is_automatic(item) or form.is_placeholder(item.meaning))):
                parts.setdefault(item.part, []).append((item.key, item.value))
        return parts

    before, after = by_part(edit.before), by_part(edit.after)
    return {part for part in before | after if before.get(part) != after.get(part)}


def task_edit(task: str, edit: Edit, time: int, zone: clock.Zone) -> TaskEdited | None:
    """The event for a merged edit: only the parts that it changed."""
    before, after, saved = map(read_task, (edit.before_text, edit.after_text, edit.saved_text))
    assert before and after and saved, "a file without the title is never taken"
    changed = _changed_parts(edit)
    event = TaskEdited(task=task, time=time)
    for part in [part for part in (form.HEAD, *form.SECTIONS) if part in changed]:
        text = after.verbatim.get(part, "")
        # A colleague's automatic lines are kept, since only their store could write them again.
        event.verbatim[part] = without_automatic(text) if edit.is_local else text
        if after.sections.get(part) and not edit.is_local:
            event.verbatim[part] = _without(lambda raw: form.is_placeholder(without_bullet(raw)), text)
        if after.sections.get(part, []) != before.sections.get(part, []):
            event.sections[part] = after.sections.get(part, [])
    if _STATUS in changed:
        event.status = next((item.meaning for item in edit.after if item.part == _STATUS), None) or None
    if after.order != before.order:
        event.order = after.order
    if form.LOG in changed:
        _edit_section_8(event, before, after, is_local=edit.is_local)
    if not edit.is_local:
        event.updated = clock.parse(saved.updated.replace("：", ":"), zone)
        event.sources = [session for session in saved.sources if session not in before.sources]
    return None if event == TaskEdited(task=task, time=time) else event


def _edit_section_8(event: TaskEdited, before: TaskFile, after: TaskFile, *, is_local: bool) -> None:
    for part in (form.LOG, form.TAIL):
        if after.verbatim.get(part, "").strip() != before.verbatim.get(part, "").strip():
            event.verbatim[part] = after.verbatim.get(part, "")
    if [chunk.text for chunk in after.chunks.values()] == [chunk.text for chunk in before.chunks.values()]:
        return
    event.chunk_order = list(after.chunks)
    for id, chunk in after.chunks.items():
        old = before.chunks.get(id)
        if is_typed(id):  # Even if unchanged: trimming joins such texts, so the log may know them by other ids.
            event.chunks.append(chunk)
        elif old is None or old.text != chunk.text:
            event.chunks.append(chunk.model_copy(update={"pinned": chunk.pinned or (is_local and old is not None)}))
    if is_local:  # A colleague's file may merely show fewer turns.
        event.deleted = [id for id in before.chunks if id not in after.chunks and not is_typed(id)]
