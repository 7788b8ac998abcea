"""The view Search: files and memory, and whether the history has more."""

import os
from dataclasses import dataclass

from kbproj.app.tool import Caller
from kbproj.base import paths
from kbproj.base.errors import KbError
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.base.text import cut
from kbproj.features.history.recall import History, Question
from kbproj.features.memory.scope import ShownEntry
from kbproj.features.memory.scopes import scopes
from kbproj.features.memory.search import search
from kbproj.features.search.files import read_text
from kbproj.features.search.results import Answer
from kbproj.features.search.tools import library_of
from kbproj.hosts.dsh.tab.request import TabRequest
from kbproj.index.highlight import matched_words
from kbproj.index.verdict import Verdict

_LINES_AROUND = 30
_LONGEST_LINE = 4000


@dataclass
class Hits:
    files: Answer
    entries: list[ShownEntry]
    in_history: Verdict
    marks: list[str]


@dataclass
class Excerpt:
    first: int
    lines: list[str]
    marks: list[str]


def hits(caller: Caller, request: TabRequest) -> Hits:
    """All that answers a query."""
    files = library_of(caller).search(request.query)
    entries = search(caller.app, scopes(caller.app, caller.project), request.query).entries
    past = History(caller.app, caller.project).recall(Question(request.query, limit=1))
    shown = " ".join([*(hit.text for hit in files.hits), *(entry.text for entry in entries)])
    return Hits(files, entries, past.verdict, matched_words(shown, request.query))


def _indexed_path(caller: Caller, file: str) -> str:
    library = library_of(caller)
    path = paths.join(library.indexes[0].root, file)
    for index in library.indexes:
        index.load()
        known = index.known.get(name := paths.below(index.root, path) or "")
        if known and not known.skipped:
            return os.path.join(index.root, name)
    raise KbError(Message("there is no such document"))


def excerpt(caller: Caller, request: TabRequest) -> Excerpt:
    """The lines around a hit."""
    text, _ = read_text(_indexed_path(caller, request.file))
    first = max(request.line - _LINES_AROUND, 1)
    lines = mask(text).removesuffix("\n").split("\n")[first - 1 : request.line + _LINES_AROUND]
    lines = [cut(line, _LONGEST_LINE) for line in lines]
    return Excerpt(first, lines, matched_words("\n".join(lines), request.query))
