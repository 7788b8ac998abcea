"""Writes section 8: generated turns and notes, merged with what a file has contributed."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from kbproj.base import clock
from kbproj.base.masking import mask
from kbproj.events.own import Chunk
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.turns import turn_text
from kbproj.features.tasks.document.words import WORDS, Words
from kbproj.features.tasks.handoff import FiledTurn
from kbproj.markdown.inline import inline
from kbproj.projections.journal import Turn
from kbproj.projections.tasks import Edits, Note, Task

_OLD_QUESTION = re.compile(r"问了什么[：:](.*)")
NOTE = re.compile(rf".{{0,30}}{form.either(lambda words: words.note)}(?:\*\*|__)")


class _Row(NamedTuple):
    """A turn, a note, or text that a person typed."""

    id: str
    stamp: str
    pinned: bool
    is_turn: bool
    text: Callable[[], str]
    """Called only for the rows that are shown."""


def section_8(task: Task, turns: Iterable[FiledTurn], limit: int, zone: clock.Zone, purged: Container[str]) -> str:
    """The section's body, with the last `limit` turns."""
    edits, words = task.edits or Edits(), WORDS[task.language]
    kept = {id: chunk for id, chunk in edits.chunks.items() if not _is_of(id, purged)}
    timed = [(filed.turn.started, 0, _turn_row(filed, words, zone)) for filed in _not_adopted(turns, kept, zone)]
    timed += [(note.time, 1, _note_row(note, words, zone)) for note in task.notes]
    rows = {row.id: row for *_, row in sorted(timed, key=lambda entry: entry[:2])}
    rows |= {id: _kept_row(chunk) for id, chunk in kept.items() if chunk.pinned or id not in rows}
    for id in edits.deleted:
        rows.pop(id, None)
    placed = [rows.pop(id) for id in edits.chunk_order if id in rows]
    others = sorted(rows.values(), key=lambda row: row.stamp)
    return "".join(_with_days(_trim(list(_interleave(placed, others)), limit)))


def _is_of(chunk_id: str, sessions: Container[str]) -> bool:
    turn = form.turn_of(chunk_id)
    return turn is not None and turn.session in sessions


def _with_days(rows: list[_Row]) -> Iterator[str]:
    """Each row's text. A note gives its own day, and a person's text may bring its own heading."""
    day = ""
    for row in rows:
        text, own_day = row.text(), row.stamp[:10].strip()
        if not row.is_turn and text.lstrip().startswith(f"### {row.stamp}"):
            day = own_day
        elif own_day not in ("", day) and not NOTE.match(text):
            day = own_day
            yield f"### {day}\n\n"
        yield text if text.endswith("\n\n") else text + "\n"


def _gist(question: str) -> str:
    return re.sub(r"\W", "", mask(question))[:20]


def old_entry_key(chunk: Chunk) -> tuple[str, str] | None:
    """The minute and question by which a turn that the old plugin wrote down is matched with the log's."""
    if not chunk.id.startswith("old:") or NOTE.match(chunk.text):
        return None
    question = _OLD_QUESTION.search(chunk.text)
    return chunk.stamp, _gist(question[1]) if question else ""


def turn_keys(turn: Turn, zone: clock.Zone) -> list[tuple[str, str]]:
    """The `old_entry_key`s that a turn may have."""
    return [(clock.minute(moment, zone), _gist(turn.question)) for moment in (turn.started, turn.ended or turn.started)]


def _not_adopted(turns: Iterable[FiledTurn], kept: dict[str, Chunk], zone: clock.Zone) -> Iterator[FiledTurn]:
    """The turns that the old plugin has not already written down."""
    adopted = Counter(filter(None, map(old_entry_key, kept.values())))
    for filed in turns:
        key = next((key for key in turn_keys(filed.turn, zone) if adopted[key]), None) if adopted else None
        if key:
            adopted[key] -= 1
        else:
            yield filed


def _kept_row(chunk: Chunk) -> _Row:
    is_turn = chunk.id.startswith(("turn:", "old:")) and not NOTE.match(chunk.text)
    return _Row(chunk.id, chunk.stamp, chunk.pinned, is_turn, lambda: chunk.text)


def _note_row(note: Note, words: Words, zone: clock.Zone) -> _Row:
    id, stamp = f"note:{note.id}", clock.minute(note.time, zone)

    def text() -> str:
        return form.marked(id, f"- **{stamp} · {words.note}**{words.colon}{inline(note.text)}\n")

    return _Row(id, stamp, False, False, text)


def _turn_row(filed: FiledTurn, words: Words, zone: clock.Zone) -> _Row:
    stamp = clock.minute(filed.turn.started, zone)
    return _Row(filed.id.chunk, stamp, False, True, partial(turn_text, filed, words, zone))


def _interleave(placed: list[_Row], others: list[_Row]) -> Iterator[_Row]:
    """The file's own order stands. Each other row goes before the first placed row that is later."""
    at = 0
    for row in placed:
        while at < len(others) and others[at].stamp < row.stamp:
            yield others[at]
            at += 1
        yield row
    yield from others[at:]


def _trim(rows: list[_Row], limit: int) -> list[_Row]:
    """The last `limit` turns, as many notes from their time, and everything that a person touched."""
    turns = [at for at, row in enumerate(rows) if row.is_turn]
    notes = [at for at, row in enumerate(rows) if not row.is_turn and not row.pinned]
    first_turn = turns[-limit] if len(turns) > limit else 0
    shown = {*turns[-limit:], *(at for at in notes[-limit:] if at >= first_turn)}
    return [row for at, row in enumerate(rows) if row.pinned or at in shown]
