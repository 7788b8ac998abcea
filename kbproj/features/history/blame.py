"""Which turns changed a file or wrote one of its lines, what had been asked, and what the model said as it did so."""

import re
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from kbproj.app.secrets import known_secrets
from kbproj.base import paths
from kbproj.base.errors import KbError
from kbproj.base.masking import excerpt
from kbproj.features.history.recall import Cited, History, full_turns
from kbproj.features.history.transcript import FileChange, FullTurn
from kbproj.features.history.turn_index import in_project
from kbproj.projections.journal import journal

_TELLING_LENGTH = 8
"""A shorter line, such as a closing brace, could be anyone's, and is known by its neighbours."""
_TELLING_PART = 3
_MOST_PLACES = 200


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


class _Line:
    """A line of a file as it is now."""

    def __init__(self, file: Path, number: int) -> None:
        try:
            lines = file.read_text("utf-8-sig", errors="replace").split("\n")
        except FileNotFoundError:
            raise KbError(f"{file} does not exist, so it has no line {number}") from None
        if not 1 <= number <= len(lines):
            raise KbError(f"{file} has no line {number}")
        self._file = "\n".join(_lines("\n".join(lines)))
        before = _lines("\n".join(lines[: number - 1]))
        self._at = len(before)
        self.text = "".join(lines[number - 1].split())
        self._known_by = [*before[-1:], self.text] if len(self.text) < _TELLING_LENGTH else [self.text]

    def is_in(self, text: str) -> bool:
        """Whether a text has this line."""
        return bool(self.text) and "\n".join(["", *self._known_by, ""]) in "\n".join(["", *_lines(text), ""])

    def was_written_by(self, change: FileChange, was_there: bool) -> bool:
        """Writing a file anew does not write the lines that it already had. An edit may replace only part of a line."""
        if change.removed is None or not self.text:
            return self.is_in(change.written) and not was_there
        written, removed = _lines(change.written), _lines(change.removed)
        starts = [found.start() for found in re.finditer(re.escape("\n".join(written)), self._file)] if written else []
        if not starts:  # What it wrote has been changed since, perhaps not in this line.
            return self.is_in(change.written) and not self.is_in(change.removed)
        offsets = (self._at - self._file.count("\n", 0, start) for start in starts[:_MOST_PLACES])
        parts = [written[offset] for offset in offsets if 0 <= offset < len(written)]
        return any(
            written.count(part) > removed.count(part) and (len(starts) == 1 or len(part) >= _TELLING_PART)
            for part in parts
        )


def blame(history: History, target: str) -> Blamed:
    """`target` is `PATH` or `PATH:LINE`."""
    app, project = history.app, history.project
    given = re.fullmatch(r"(?s)(?P<path>.*?)(?::(?P<line>\d{1,9}))?", target)
    assert given, "any text matches"
    result = Blamed(history.relative(given["path"]), int(given["line"]) if given["line"] else None)
    wanted = None if result.line is None else _Line(Path(project.checkout, result.path), result.line)
    turns_of, by_shell = cache(partial(full_turns, app)), set(history.shell_changes(result.path))
    was_there = False
    for stored in reversed(history.touching(result.path)):
        state = app.projector.state(app.store.session(stored.session), journal)
        turn: FullTurn = next(turn for turn in turns_of(stored.session) if turn.turn == stored.turn)
        reasons = []
        for change in turn.changes:
            if paths.fold_case(in_project(project, state.workspace, change.path)) != paths.fold_case(result.path):
                continue
            if wanted is None or wanted.was_written_by(change, was_there):
                reasons.append(change.reason)
            if wanted is not None:
                was_there = wanted.is_in(change.written) or (was_there and change.removed is not None)
        commands = "".join(_lines("\n".join(text for kind, text in turn.pieces if kind == "command")))
        if (stored.session, stored.turn) in by_shell and (wanted is None or (wanted.text and wanted.text in commands)):
            reasons.append("")
        if reasons:
            asked = next((text for kind, text in turn.pieces if kind == "question"), "")
            said, secrets = next(filter(None, reasons), turn.last("answer")), known_secrets(app, state)
            question, reason = excerpt(asked, 300, known=secrets), excerpt(said, 300, known=secrets)
            cited = history.cite(stored.session, stored.turn, stored.time)
            result.changes.insert(0, Change(**vars(cited), question=question, reason=reason))
    if not result.changes:
        result.notes.append("no logged turn changed this file" if wanted is None else "no logged turn wrote this line")
    return result
