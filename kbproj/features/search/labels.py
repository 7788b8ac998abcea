"""What a passage is filed under besides its words: its note's names, its folders and its tags."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from kbproj.index.passages import Passage, is_markdown
from kbproj.index.scripts import fold
from kbproj.markdown.notes import aliases_of, tags_of

NAMES = ("title", "alias", "heading", "definition")
"""The kinds of name, the surest first."""


def label(kind: str, text: str) -> str:
    """A label as the index holds it."""
    if kind == "definition":  # `get_name` is `getName`.
        text = text.replace("_", "")
    return f"{kind} {' '.join(fold(text).casefold().split())}"


def _with_parents(kind: str, path: str) -> Iterator[str]:
    parts = path.split("/")
    return (label(kind, "/".join(parts[:end])) for end in range(1, len(parts) + 1))


def of_every_passage(path: str, text: str) -> list[str]:
    """A file's folders and tags. `a/b` counts as `a` too."""
    tags = tags_of(text) if is_markdown(path) else []
    return [*_with_parents("folder", path), *(found for tag in tags for found in _with_parents("tag", tag))]


def of_opening(path: str, text: str, opening: Passage) -> list[str]:
    """The names by which a search leads to the start of a note."""
    names = [label("title", PurePosixPath(path).stem), *(label("alias", alias) for alias in aliases_of(text))]
    return names + [label("heading", heading) for heading in opening.trail[:1]]


def of_code(passage: Passage) -> list[str]:
    """The name that a passage defines. It is what a search for that name wants, more than its many uses."""
    return [label("definition", head.split()[-1]) for head in passage.trail[-1:] if head in passage.text]
