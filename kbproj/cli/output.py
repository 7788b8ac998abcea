"""Data to stdout, everything else to stderr, in UTF-8 whatever the console's code page."""

import re
import sys
import time
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import orjson

from kbproj.app.core import Outcome, Progress
from kbproj.base.masking import mask

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 1.0


def say(text: str = "") -> None:
    """Text from a log must not drive the terminal."""
    print(_CONTROL.sub("\ufffd", text))


def warn(text: str) -> None:
    print(_CONTROL.sub("\ufffd", mask(text)), file=sys.stderr)


def emit(value: Any, *, indent: bool = True) -> None:
    print(orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0).decode())


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(header), *([" ".join(str("-" if cell is None else cell).split()) for cell in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip())


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def conclude(outcome: Outcome) -> int:
    """Print the notes and the problems, and give the exit code."""
    for note in dict.fromkeys(outcome.notes):
        warn(f"note: {note}")
    for problem in dict.fromkeys(outcome.problems):
        warn(f"error: {problem}")
    return 1 if outcome.problems else 0


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress() -> Iterator[Progress]:
    """Once work has taken a second: a bar on a terminal, and otherwise a line now and then."""
    due = time.monotonic() + _QUIET_SECONDS
    bar: Any = None

    def update(label: str, done: int, total: int) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        if not sys.stderr.isatty():
            warn(f"{label}: {done / max(total, 1):.0%}")
            due = time.monotonic() + 5 * _QUIET_SECONDS
            return
        if bar is None:
            from rich.console import Console
            from rich.progress import Progress as Bar

            bar = stack.enter_context(Bar(console=Console(stderr=True), transient=True, redirect_stdout=False))
            bar.add_task(label)
        bar.update(bar.task_ids[0], description=label, completed=done, total=total)

    with ExitStack() as stack:
        yield update


def confirm(question: str) -> bool:
    """No answer, as in a script, is no."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes", "是")
