"""Which turns changed a file or wrote one of its lines, what had been asked, and what the model said as it did so."""

import re
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from kbproj.base import paths
from kbproj.base.errors import KbError
from kbproj.base.masking import excerpt
from kbproj.features.history.recall import Cited, History, full_turns
from kbproj.features.history.transcript import FileChange, FullTurn
from kbproj.features.history.turn_index import in_project
from kbproj.projections.journal import journal

_TELLING_LENGTH = 8
"""A shorter line, such as a closing brace, could be anyone's, and is known by its neighbours."""


@dataclass
class Change(Cited):
    question: str
    reason: str


@dataclass
class Blamed:
    """The newest change comes first."""

    path: str
    line: int | None
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _lines(text: str) -> list[str]:
    """Without the white space that a formatter or a move to another block changes."""
    return ["".join(line.split()) for line in text.splitlines() if line.strip()]


def _wanted_lines(file: Path, number: int) -> list[str]:
    """The line as it is now, with the one before it if it says too little alone."""
    try:
        lines = file.read_text("utf-8-sig", errors="replace").split("\n")
    except FileNotFoundError:
        raise KbError(f"{file} does not exist, so it has no line {number}") from None
    if not 1 <= number <= len(lines):
        raise KbError(f"{file} has no line {number}")
    line = _lines(lines[number - 1])
    if line and len(line[0]) < _TELLING_LENGTH:
        return [*_lines("\n".join(lines[: number - 1]))[-1:], *line]
    return line


def _holds(text: str, wanted: list[str]) -> bool:
    return bool(wanted) and "\n".join(["", *wanted, ""]) in "\n".join(["", *_lines(text), ""])


def _wrote(change: FileChange, wanted: list[str], was_there: bool) -> bool:
    """Writing a file anew does not write the lines that it already had. An edit may replace only part of a line."""
    if change.removed is None:
        return _holds(change.written, wanted) and not was_there
    if _holds(change.written, wanted):
        return not _holds(change.removed, wanted)
    new_parts = set(_lines(change.written)) - set(_lines(change.removed))
    is_one_part = len(_lines(change.written)) == 1
    return is_one_part and any(len(part) >= 3 and part in line for part in new_parts for line in wanted[-1:])


def blame(history: History, target: str) -> Blamed:
    """`target` is `PATH` or `PATH:LINE`."""
    app, project = history.app, history.project
    given = re.fullmatch(r"(?s)(?P<path>.*?)(?::(?P<line>\d{1,9}))?", target)
    assert given, "any text matches"
    result = Blamed(history.relative(given["path"]), int(given["line"]) if given["line"] else None)
    wanted = None if result.line is None else _wanted_lines(Path(project.checkout, result.path), result.line)
    turns_of, by_shell = cache(partial(full_turns, app)), set(history.shell_changes(result.path))
    was_there = False
    for stored in reversed(history.touching(result.path)):
        state = app.projector.state(app.store.session(stored.session), journal)
        turn: FullTurn = next(turn for turn in turns_of(stored.session) if turn.turn == stored.turn)
        reasons = []
        for change in turn.changes:
            if paths.fold_case(in_project(project, state.workspace, change.path)) != paths.fold_case(result.path):
                continue
            if wanted is None or _wrote(change, wanted, was_there):
                reasons.append(change.reason)
            if wanted is not None:
                was_there = _holds(change.written, wanted) or (was_there and change.removed is not None)
        commands = "".join(_lines("\n".join(text for kind, text in turn.pieces if kind == "command")))
        if (stored.session, stored.turn) in by_shell and (wanted is None or (wanted and wanted[-1] in commands)):
            reasons.append("")
        if reasons:
            asked = next((text for kind, text in turn.pieces if kind == "question"), "")
            question, reason = (
                excerpt(t, 300, known=state.secrets) for t in (asked, reasons[0] or turn.last("answer"))
            )
            cited = history.cite(stored.session, stored.turn, stored.time)
            result.changes.insert(0, Change(**vars(cited), question=question, reason=reason))
    if not result.changes:
        result.notes.append("no logged turn changed this file" if wanted is None else "no logged turn wrote this line")
    return result
