"""Cuts a task document into passages for the file search. What only quotes a conversation is no evidence."""

from collections.abc import Iterator
from dataclasses import replace

from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.reader import Title, own_length, split_parts, title_of
from kbproj.features.tasks.document.section8 import NOTE
from kbproj.features.tasks.document.words import WORDS
from kbproj.features.tasks.index_file import INDEX_FILE, index_language
from kbproj.index.passages import Passage, pack, paragraphs, sections
from kbproj.markdown import blocks
from kbproj.markdown.blocks import Line


def cut_document(name: str, text: str) -> list[Passage] | None:
    """The passages of a task document or an index, or None for any other file."""
    if name.lower() == INDEX_FILE and index_language(text):
        return []
    lines = blocks.scan(text) if form.TITLE.search(text) else []
    title = title_of(lines)
    return list(_passages(title, lines)) if title else None


def _searchable(line: Line, part: str) -> Line:
    """A generated line becomes a blank one, so that every other keeps its number."""
    in_head = (form.TITLE, form.STATUS, form.WORKSPACE, form.USAGE)
    is_generated = part == form.HEAD and any(pattern.match(line.text) for pattern in in_head)
    is_mark = line.text.startswith("<!-- kbproj:")
    if is_generated or is_mark or form.is_placeholder(line.text.lstrip("-*+ ")) or form.is_automatic(line.text):
        return line._replace(text="\n")
    return line._replace(text=form.MARK.sub("", line.text))


def _passages(title: Title, lines: list[Line]) -> Iterator[Passage]:
    """A task's name may be a question that someone asked, so like section 8 it is no evidence."""
    first = 1
    for part, body in split_parts(lines).items():
        kept = [_searchable(line, part) for line in body]
        end = own_length(body) if part == form.LOG else 0
        trail = title.name, WORDS[title.language].sections[form.LOG]
        for paragraph in paragraphs(kept[1:end], first + 1):
            is_day = paragraph.text.startswith("###") and "- " not in paragraph.text
            is_note = NOTE.match(paragraph.text) is not None  # Someone wrote it down, and recall does not have it.
            if not is_day:
                for line, text in pack([paragraph]):
                    yield Passage(line, text, trail, title.name, conversation=not is_note)
        for found in sections(kept[end:], first + end):
            is_bare_heading = part in form.SECTIONS and found.line == first
            if not is_bare_heading:
                yield replace(found, trail=(title.name, *found.trail), about=" ".join(found.trail[1:]))
        first += len(body)


CUTTER = cut_document
