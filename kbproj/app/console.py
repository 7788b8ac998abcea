"""What commands print. Data goes to stdout and all else to stderr, and every text is masked on its way out."""

import re
import sys
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

from kbproj.app.outcome import Outcome, Progress
from kbproj.base import jsontext
from kbproj.base.masking import mask, mask_all

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 1.0


def _safe(text: str) -> str:
    """Text from a log must not drive the terminal."""
    return _CONTROL.sub("\ufffd", mask(text))


def say(text: str = "") -> None:
    """Print a result for a person."""
    print(_safe(text))


def warn(text: str) -> None:
    """Print what is no result."""
    print(_safe(text), file=sys.stderr)


def emit(value: Any, *, indent: bool = True) -> None:
    """Print a result as JSON."""
    print(jsontext.dumps(mask_all(value), indent=indent).decode())


def table(rows: Sequence[Any], columns: str) -> None:
    """Print some fields of each result, under their names. Cells are masked one by one, not for their neighbours."""
    names = columns.split()
    cells = [[name.upper() for name in names], *([_cell(getattr(row, name)) for name in names] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip())


def listing(rows: Sequence[Any], columns: str, *, as_json: bool, if_empty: str) -> None:
    """Print results as JSON or as a table."""
    if as_json:
        emit(rows)
    elif rows:
        table(rows, columns)
    else:
        warn(if_empty)


def _cell(value: object) -> str:
    return "-" if value is None else _safe(" ".join(str(value).split()))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)


def report(outcome: Outcome) -> None:
    """Print the notes and the problems."""
    for note in dict.fromkeys(outcome.notes):
        warn(f"note: {note}")
    for problem in dict.fromkeys(outcome.problems):
        warn(f"error: {problem}")


def conclude(outcome: Outcome) -> None:
    """Print the notes and the problems, and fail if there are problems."""
    report(outcome)
    if outcome.problems:
        raise typer.Exit(1)


def conclude_files(outcome: Outcome, *, as_json: bool) -> None:
    """`conclude`, for a command whose result is the files that it wrote."""
    if as_json:
        emit(outcome)
    else:
        say("\n".join(f"wrote {path}" for path in outcome.written) or "No file needed writing.")
    conclude(outcome)


def plural(count: int, noun: str) -> str:
    """Such as `1 turn` and `2,000 turns`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


class _ProgressDisplay(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.due = time.monotonic() + _QUIET_SECONDS
        self.bar: Any = None

    def update(self, label: str, done: int, total: int) -> None:
        if time.monotonic() < self.due:
            return
        if not sys.stderr.isatty():
            warn(f"{label}: {done / max(total, 1):.0%}")
            self.due = time.monotonic() + 5 * _QUIET_SECONDS
            return
        if self.bar is None:
            from rich.console import Console
            from rich.progress import Progress as Bar

            self.bar = self.enter_context(Bar(console=Console(stderr=True), transient=True, redirect_stdout=False))
            self.bar.add_task(label)
        self.bar.update(self.bar.task_ids[0], description=label, completed=done, total=total)


@contextmanager
def progress() -> Iterator[Progress]:
    """Shows work that has taken a second: as a bar on a terminal, and otherwise as a line now and then."""
    with _ProgressDisplay() as display:
        yield display.update


def confirm(question: str) -> bool:
    """Ask the person. No answer, as in a script, is no."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes", "是")
