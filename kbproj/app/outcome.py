"""How an operation reports on its work, while it runs and when it is done."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

Progress = Callable[[str, int, int], None]
"""Called with what is being done, how much is done, and the total."""


def no_progress(label: str, done: int, total: int) -> None:
    """For work that nobody watches."""


@dataclass(kw_only=True)
class Outcome:
    """What was written and what went wrong. `problems` make a command fail, and `notes` do not."""

    written: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def add(self, part: "Outcome") -> None:
        """Take in the lists and counts of a part of the work."""
        for name, value in vars(part).items():
            vars(self)[name] += value


@dataclass(kw_only=True)
class Compared(Outcome):
    """The outcome of comparing files with the log."""

    behind: list[str] = field(default_factory=list)

    def differs(self, path: Path, *, edited: bool) -> None:
        """Note a file that is not what the log gives."""
        if edited:
            self.notes.append(f"{path} has a hand edit that the next render will record")
        else:
            self.behind.append(f"{path} is behind the log; run `kbproj render`")
