"""Regular expressions that cost nothing until they are used."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from pydantic_core import SchemaValidator, core_schema


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A pattern in which only ASCII letters and digits are word characters, so that Chinese ends a word."""
    return re.compile(pattern, re.ASCII)


@cache
def finder(pattern: str) -> Callable[[bytes], bool]:
    """A test for whether UTF-8 text holds a match.

    It borrows pydantic's regex engine, which looks for many words at once, several times faster than `re` or `in`.
    """
    pattern = pattern.replace(r"\b", r"(?-u:\b)")  # As in `compiled`. A Unicode one makes it a hundred times slower.
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python


def matches(pattern: str, text: str, *hints: str) -> Iterator[re.Match[str]]:
    """The matches that lie within a line. Only lines with all `hints`, which a `finder` looks for, are tried."""
    first, *others = map(finder, hints)
    start = 0
    for line in text.split("\n"):
        end = start + len(line) + 1
        encoded = line.encode(errors="replace")
        if first(encoded) and all(has_hint(encoded) for has_hint in others):
            yield from compiled(pattern).finditer(text, start, end)
        start = end
