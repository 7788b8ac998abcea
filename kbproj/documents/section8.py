"""Writes section 8: generated turns and notes, merged with what a file has contributed."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from kbproj.base import clock
from kbproj.base.masking import cut, mask, one_line
from kbproj.base.paths import short_hash
from kbproj.documents import markdown
from kbproj.documents import task_format as form
from kbproj.events.own import Chunk
from kbproj.projections.journal import Turn
from kbproj.projections.tasks import Handiwork, Note, Task

_LABEL_LENGTH = 24
_NOT_IN_LABEL = re.compile(r"[*`#·\\]")
_OLD_QUESTION = re.compile(r"问了什么[：:](.*)")


class Row(NamedTuple):
    id: str
    stamp: str
    pinned: bool
    is_turn: bool
    text: Callable[[], str]
    """Called only for the rows that are shown."""


def section_8(
    task: Task, turns: Iterable[tuple[str, Turn]], limit: int, zone: clock.Zone, purged: Container[str]
) -> tuple[str, str]:
    """The body, and the seal that names its entries."""
    hand = task.hand or Handiwork()
    kept = {
        id: chunk
        for id, chunk in hand.chunks.items()
        if chunk.pinned or not ((turn := form.turn_of(id)) and turn[0] in purged)
    }
    timed = [
        *(
            (turn.started, session, turn.turn, _turn_row(session, turn, zone))
            for session, turn in _new(turns, kept, zone)
        ),
        *((note.time, "\uffff", 0, _note_row(note, zone)) for note in task.notes),
    ]
    rows = {row.id: row for *_, row in sorted(timed, key=lambda entry: entry[:3])}
    rows |= {id: _kept_row(chunk) for id, chunk in kept.items() if chunk.pinned or id not in rows}
    for id in hand.struck:
        rows.pop(id, None)
    placed = [rows.pop(id) for id in hand.chunk_order if id in rows]
    shown = _trim(list(_merge(placed, sorted(rows.values(), key=lambda row: row.stamp))), limit)

    body, day = "", ""
    for row in shown:
        text = row.text()
        opens_day = text.lstrip().startswith(f"### {row.stamp}") and not row.is_turn
        if row.stamp[:10].strip() not in ("", day) and not opens_day and "模型更新**" not in text[:40]:
            day = row.stamp[:10]
            body += f"### {day}\n\n"
        day = row.stamp if opens_day else day
        body += text if text.endswith("\n\n") else text + "\n"
    generated = [row.id for row in shown if row.id.startswith(("turn:", "note:"))]
    return body, short_hash(" ".join(generated)) if generated else ""


def _gist(question: str) -> str:
    return re.sub(r"\W", "", mask(question))[:20]


def _new(turns: Iterable[tuple[str, Turn]], kept: dict[str, Chunk], zone: clock.Zone) -> Iterator[tuple[str, Turn]]:
    """The turns that the old plugin has not already written down. Its entries match by minute and question."""
    old = Counter(
        (chunk.stamp, _gist(question[1]) if (question := _OLD_QUESTION.search(chunk.text)) else "")
        for id, chunk in kept.items()
        if id.startswith("old:") and _kept_row(chunk).is_turn
    )
    for session, turn in turns:
        for moment in (turn.started, turn.ended or turn.started) if old else ():
            if old[key := (clock.minute(moment, zone), _gist(turn.question))]:
                old[key] -= 1
                break
        else:
            yield session, turn


def _kept_row(chunk: Chunk) -> Row:
    is_turn = chunk.id.startswith(("turn:", "old:")) and "模型更新**" not in chunk.text[:40]
    return Row(chunk.id, chunk.stamp, chunk.pinned, is_turn, lambda: chunk.text)


def _note_row(note: Note, zone: clock.Zone) -> Row:
    id, stamp = f"note:{note.id}", clock.minute(note.time, zone)
    return Row(
        id, stamp, False, False, lambda: form.marked(id, f"- **{stamp} · 模型更新**：{markdown.inline(note.text)}\n")
    )


def _turn_row(session: str, turn: Turn, zone: clock.Zone) -> Row:
    id, stamp = form.turn_id(session, turn.turn), clock.minute(turn.started, zone)

    def text() -> str:
        files, tools = tuple(turn.changed or turn.read), tuple(turn.tools.items())
        facts = turn.turn, turn.status, turn.question, turn.answer, bool(turn.changed), files, tools, turn.failures
        return _turn_text(id, stamp[11:], *facts)

    return Row(id, stamp, False, True, text)


@lru_cache(1024)
def _turn_text(
    id: str,
    time: str,
    number: int,
    status: str,
    question: str,
    answer: str,
    changed: bool,
    files: tuple[str, ...],
    tools: tuple[tuple[str, int], ...],
    failures: int,
) -> str:
    label = one_line(_NOT_IN_LABEL.sub("", (question or answer).partition("\n")[0]))
    text = markdown.macro("kbproj.documents", "turn.md.j2", "turn")(
        time=time,
        number=number,
        label=cut(label, _LABEL_LENGTH) or "无提问",
        status=form.TURN_STATUSES.get(status, status),
        question=one_line(question),
        answer=one_line(answer),
        changed=changed,
        files=files,
        tools="、".join(f"{name}×{count}" for name, count in tools),
        failures=failures,
    )
    return form.marked(id, text)


def _merge(placed: list[Row], others: list[Row]) -> Iterator[Row]:
    """The file's own order stands. Each other row goes before the first placed row that is later."""
    at = 0
    for row in placed:
        while at < len(others) and others[at].stamp < row.stamp:
            yield others[at]
            at += 1
        yield row
    yield from others[at:]


def _trim(rows: list[Row], limit: int) -> list[Row]:
    """The last `limit` turns, as many notes from their time, and everything that a person touched."""
    turns = [at for at, row in enumerate(rows) if row.is_turn]
    first = turns[-limit] if len(turns) > limit else 0
    notes = [at for at, row in enumerate(rows) if not row.is_turn and not row.pinned]
    first_note = max(first, notes[-limit] if len(notes) > limit else 0)
    return [row for at, row in enumerate(rows) if row.pinned or at >= (first if row.is_turn else first_note)]
