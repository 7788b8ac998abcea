"""One turn as section 8 shows it: a digest, not a transcript."""

import re
from collections.abc import Iterator, Sequence

from kbproj.base import clock, sentences
from kbproj.base.text import cut, one_line
from kbproj.features.tasks.document import format as form
from kbproj.features.tasks.document.automatic import failure
from kbproj.features.tasks.document.words import Words
from kbproj.features.tasks.handoff import FiledTurn
from kbproj.features.tasks.names import shortened
from kbproj.markdown.inline import code, inline
from kbproj.projections.journal import Quote

_NOT_IN_LABEL = re.compile(r"[*`#·\\]")
_SAID_LENGTH = 600
_OPENING_LENGTH = 400
_MOST_FILES = 20
_MOST_FAILURES = 3
_SESSION_ID = re.compile(r"(?:session-)?([0-9a-f]{8})-[0-9a-f-]{27}")


def _files(paths: Sequence[str], words: Words) -> str:
    listed = words.comma.join([code(path) for path in paths[:_MOST_FILES]])
    if len(paths) > _MOST_FILES:
        return listed + words.automatic["and more"].format(count=len(paths))
    return listed


def _said(message: str, rules: list[Quote]) -> str:
    """The start of a message, and any rule that stands further on in it."""
    start = cut(one_line(message), _SAID_LENGTH)
    return inline(" ".join([start, *(rule.text for rule in rules if rule.text.rstrip("…") not in start)]))


def _fields(filed: FiledTurn, words: Words) -> Iterator[tuple[str, str]]:
    turn = filed.turn
    remarked = {remark.seq for remark in turn.remarks}
    yield "question", _said(turn.asked, [rule for rule in turn.rules if rule.seq not in remarked])
    for remark in turn.remarks:
        yield "remark", _said(remark.text, [rule for rule in turn.rules if rule.seq == remark.seq])
    yield "attachments", _files(turn.attachments, words)
    if turn.goal and turn.goal.phase == "active":
        yield "goal", inline(one_line(turn.goal.objective))
    if turn.plan:
        yield "plan", inline(sentences.opening(turn.plan.text, _OPENING_LENGTH))
    yield "answer", inline(sentences.opening(turn.answer, _OPENING_LENGTH))
    yield ("changed", _files(filed.changed, words)) if filed.changed else ("read", _files(turn.read, words))
    yield "delivered", _files(turn.delivered, words)
    failed = {command.text: command for command in turn.commands if command.failed}
    for command in list(failed.values())[-_MOST_FAILURES:]:
        yield "command", failure(command, words)
    yield "tools", inline(words.comma.join([f"{name}×{count}" for name, count in turn.tools.items()]))
    yield "failures", str(turn.failures or "")
    # It comes last and is like no other turn's. Git would otherwise share a last line between two people's turns.
    short = _SESSION_ID.fullmatch(filed.session)
    yield "session", f"{code(short[1] if short else filed.session)} #{turn.turn}"


def turn_text(filed: FiledTurn, words: Words, zone: clock.Zone) -> str:
    """The marked list item."""
    turn = filed.turn
    first_line = (turn.question or turn.answer).partition("\n")[0]
    label = shortened(one_line(_NOT_IN_LABEL.sub("", first_line)), "…")
    if turn.is_goal_round or not label:
        label = words.automatic["round" if turn.is_goal_round else "no question"]
    time = clock.minute(turn.started, zone).partition(" ")[2]
    ending = words.endings.get(turn.status) or inline(turn.status)
    lines = [f"- **{time} · {words.turn} {turn.turn} · {inline(label)} · {ending}**\n"]
    lines += [f"  - {words.fields[name]}{words.colon}{text}\n" for name, text in _fields(filed, words) if text]
    return form.marked(filed.id.chunk, "".join(lines))
