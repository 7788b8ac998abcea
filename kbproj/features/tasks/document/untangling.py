"""Puts a document back in order after git or a formatter has run its lines together."""

import re
from collections.abc import Mapping

from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.reader import item_text, part_of
from kbproj.markdown import blocks
from kbproj.markdown.blocks import Block

_BETWEEN_STATUSES = re.compile(rf"({form.STATUS_LINE}.*\n(?:>.*\n)*)\n+(?={form.STATUS_LINE})", re.MULTILINE)
_QUOTE = re.compile(rf"{form.STATUS_LINE}.*(?:\n>.*)*", re.MULTILINE)
_LINE_LABEL = f"(?:{form.head_field('workspace')}|{form.head_field('usage')})"


def plain_head(head: str) -> str:
    """The head with its quote in one piece, and the workspace and the usage each on a line of its own."""
    return _QUOTE.sub(_unwrapped, _BETWEEN_STATUSES.sub(r"\1", head), count=1)


def _unwrapped(quote: re.Match[str]) -> str:
    sources = re.search(form.head_field("sources"), quote[0])
    is_status_broken = sources is not None and "\n" in quote[0][: sources.end() + 1]
    if not is_status_broken and not re.search(rf"[^>\s] ?{_LINE_LABEL}|{_LINE_LABEL}\n", quote[0]):
        return quote[0]
    between_chinese = re.sub(r"(?<=[^\x00-\x7f])(?<!·)\n> ?(?=[^\x00-\x7f])(?!·)", "", quote[0])
    one_line = re.sub(r"\n> ?", " ", between_chinese)
    return re.sub(rf" ?(?={_LINE_LABEL})(?<!> )", "\n> ", one_line).replace("\n> \n> ", "\n> ")


def with_each_section_once(text: str, known: Mapping[str, list[str]]) -> str:
    """Where git has kept both sides of changes that span headings, those headings come twice.

    Just before the first that comes again, one side's items of a later section run into the other side's items of an
    earlier one. The lists that are `known` tell where.
    """
    sections: dict[str, list[Block]] = {form.HEAD: []}
    current, run = form.HEAD, list[Block]()
    for block in blocks.blocks(blocks.scan(text)):
        part = part_of(block.lines[0])
        if part is None:
            run.append(block)
            continue
        order = list(sections)
        goes_back = part in order and order.index(part) <= order.index(current)
        earlier = order[order.index(part) - 1] if goes_back else current
        end = _where_sides_meet(run, current, earlier, known) if goes_back else len(run)
        sections[current] += run[:end]
        sections[earlier] += run[end:]
        sections.setdefault(part, [block])
        current, run = part, []
    sections[current] += run
    return "".join(block.raw for found in sections.values() for block in found)


def _where_sides_meet(run: list[Block], later: str, earlier: str, known: Mapping[str, list[str]]) -> int:
    texts = [item_text(block) if block.is_item else "" for block in run]
    for at, text in enumerate(texts):
        if text in known.get(earlier, ()):
            return at
    of_later = [at for at, text in enumerate(texts) if text in known.get(later, ()) or _is_generated(run[at], later)]
    return of_later[-1] + 1 if of_later else len(run)


def _is_generated(block: Block, part: str) -> bool:
    mark = form.mark_of(block.raw)
    return mark is not None and (mark.id == form.AUTOMATIC) == (part != form.LOG)
