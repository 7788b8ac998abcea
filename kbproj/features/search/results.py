"""What a search and an update of the index give."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Hit:
    path: str
    """Relative to the workspace, or absolute if the file is only in the vault."""
    line: int
    text: str
    trail: list[str]
    kind: Literal["document", "conversation"]
    root: str
    score: float


@dataclass
class Root:
    """A folder that is searched."""

    root: str
    files: int
    passages: int
    built: bool
    skipped: dict[str, int]


@dataclass(kw_only=True)
class IndexState:
    """`updated` and `stale` count the files that were added, changed and removed."""

    roots: list[Root] = field(default_factory=list)
    updated: dict[str, int] | None = None
    stale: dict[str, int] | None = None
    partial: bool = False
    notes: list[str] = field(default_factory=list)


@dataclass
class Answer(IndexState):
    verdict: Literal["found", "weak", "none"]
    hits: list[Hit]
    searched: list[str]
    missing: list[str]
    """The words of the query that the best passage lacks."""
    wording: str | None = None
    """Of several, the one that earned the verdict."""
    left_out: list[str] = field(default_factory=list)
    """Unless the answer was found, what was not searched."""
