"""The comment by which a file names the render that it descends from."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from kbproj.base.paths import short_hash
from kbproj.markdown.blocks import Line, heading, scan, text_of

_MARK = re.compile(r"\s*<!--\s*kbproj:(?P<kind>render|8)\s+(?P<names>[\w\s]*?)\s*-->\s*")


class Marks(NamedTuple):
    renders: list[str]
    """The renders that the file descends from. Git leaves two where it has merged two people's."""
    after: list[str]
    """Renders from other stores that those had taken in."""
    is_format_1: bool
    """The file has no mark, or only the one with which format 1 named a task's turns."""


@lru_cache(2)
def take_marks(text: str) -> tuple[str, Marks]:
    """The text without its marks, and what they say. A file that has none descends from the render ""."""
    renders: list[str] = []
    after: list[str] = []
    is_format_1 = True
    kept: list[Line] = []
    for line in scan(text):
        found = None if line.literal or "kbproj:" not in line.text else _MARK.fullmatch(line.text)
        if found is None:
            kept.append(line)
            continue
        names = [name for name in found["names"].split() if name != "after"]
        renders += names[:1]
        after += names[1:]
        is_format_1 = is_format_1 and found["kind"] == "8"
    return text_of(kept), Marks(renders or [""], after, is_format_1)


def render_name(text: str) -> str:
    """What a render is called: the hash of its text as kbproj spells it."""
    return short_hash(text)


def with_mark(text: str, render: str | None = None, after: Sequence[str] = ()) -> str:
    """The text with a mark under its title, or at its end if it has no title."""
    names = " ".join([render or render_name(text), *(["after", *after] if after else [])])
    lines = scan(text[:20_000])
    title = next((at for at, line in enumerate(lines[:-1]) if heading(line)), None)
    end = len(text) if title is None else len(text_of(lines[: title + 1]))
    return f"{text[:end]}<!-- kbproj:render {names} -->\n{text[end:]}"
