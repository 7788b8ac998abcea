"""The view History."""

import re
from dataclasses import dataclass

from kbproj.app.tool import Caller
from kbproj.features.history.recall import MOST_HITS, History, Hit, Question, open_turn
from kbproj.hosts.dsh.tab.request import TabRequest
from kbproj.hosts.dsh.tab.titles import title_of
from kbproj.index.highlight import matched_words
from kbproj.index.verdict import Verdict


@dataclass
class Turns:
    hits: list[Hit]
    titles: dict[str, str]
    verdict: Verdict | None
    """None if the turns are only listed, the latest first."""
    has_more: bool
    marks: list[str]
    notes: list[str]


@dataclass
class Turn:
    pieces: list[dict[str, str]]
    marks: list[str]


def turns(caller: Caller, request: TabRequest) -> Turns:
    """The turns that answer a query, or one page of all."""
    size = min(caller.app.settings.max_docs, MOST_HITS - 1)
    file = re.sub(r":\d+$", "", request.file.strip())
    question = Question(request.query, file=file, failed=request.failed, limit=size + 1, offset=request.page * size)
    found = History(caller.app, caller.project).recall(question)
    hits = found.hits[:size]
    is_listing = found.is_listing or not request.query.strip()
    return Turns(
        hits=hits,
        titles={session: title_of(caller.app, session) for session in {hit.session for hit in hits}},
        verdict=None if is_listing else found.verdict,
        has_more=is_listing and len(found.hits) > size,
        marks=[] if is_listing else matched_words(" ".join(hit.text for hit in hits), request.query),
        notes=found.notes,
    )


def turn(caller: Caller, request: TabRequest) -> Turn:
    """One whole turn."""
    pieces = open_turn(History(caller.app, caller.project), request.id, request.turn).pieces
    return Turn(pieces, matched_words(" ".join(piece["text"] for piece in pieces), request.query))
