"""The order in which a long task document is best read."""

from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.reader import own_length, split_parts
from kbproj.markdown import blocks
from kbproj.markdown.blocks import Line

_NEWEST = 3


def latest_first(text: str) -> str:
    """The head, the current state and the newest turns; then the other sections; then the earlier turns, backwards."""
    parts = split_parts(blocks.scan(text))
    log = parts.pop(form.LOG, None)
    if log is None:
        return text
    end = own_length(log)
    heading, entries = log[0].text, _entries(log[1:end])[::-1]
    opening = [blocks.text_of(parts.pop(part, [])) for part in (form.HEAD, "next")]
    rest = [blocks.text_of(lines) for lines in (*parts.values(), log[end:])]
    earlier = [heading, *_under_days(entries[_NEWEST:])] if entries[_NEWEST:] else []
    return "\n".join([*opening, heading, *_under_days(entries[:_NEWEST]), *rest, *earlier])


def _entries(lines: list[Line]) -> list[tuple[str, str]]:
    """Each turn or note with the heading of its day, and with any text that a person put after it."""
    entries: list[tuple[str, list[str]]] = [("", [])]
    day = ""
    for block in blocks.blocks(lines):
        heading = blocks.heading(block.lines[0])
        if heading and heading.level == 3:
            day = block.raw
            entries.append((day, []))
        elif block.is_item and form.mark_of(block.raw):
            entries.append((day, [block.raw]))
        else:
            entries[-1][1].append(block.raw)
    return [(day, "".join(texts)) for day, texts in entries if "".join(texts).strip()]


def _under_days(entries: list[tuple[str, str]]) -> list[str]:
    texts, last_day = [], ""
    for day, text in entries:
        texts += [text] if day == last_day else [day, text]
        last_day = day
    return texts
