"""The structure of a task document and the marks in it, shared by its reader and its writer."""

import html
import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote, unquote

from kbproj.base.paths import short_hash
from kbproj.features.tasks.document.words import CHINESE, WORDS, Words

HEAD, LOG, TAIL = "head", "log", "tail"
"""The text before the first section, section 8, and any headings of a person's own that follow it."""
PARTS = list(CHINESE.sections)
SECTIONS = [part for part in PARTS if part != LOG]
"""Those that hold lists, numbered 1 to 7."""


def either(word: Callable[[Words], str]) -> str:
    """A pattern for a fixed word in any language and letter case."""
    return f"(?i:{'|'.join(re.escape(word(words)) for words in WORDS.values())})"


def head_field(name: str) -> str:
    """A pattern for a label in the head, with its colon."""
    return rf"{either(lambda words: words.head[name])}\s?[：:][ \t]?"


# Each of these has a `label`, which stays, and a `value`.
TITLE = re.compile(
    rf"^(?P<label> {{0,3}}#[ \t\xa0\u3000]+(?P<word>{either(lambda words: words.title)})\s?[·•・‧][ \t\xa0\u3000]*)"
    r"(?P<value>.*)",
    re.MULTILINE,
)
STATUS_LINE = rf"^ {{0,3}}>\s?{head_field('status')}"
_WRAP = r"(?:.|\n>)*?"  # A formatter may have wrapped the line.
STATUS = re.compile(rf"(?P<label>{STATUS_LINE})(?P<value>[^·•・\n]*?)(?= ?[·•・]|$)", re.MULTILINE)
UPDATED = re.compile(
    rf"(?P<label>{STATUS_LINE}{_WRAP}[·•・](?:\s|\n> )?{head_field('updated')})(?P<value>[\d-]*(?: \d\d[:：]\d\d)?)",
    re.MULTILINE,
)
SOURCES = re.compile(
    rf"(?P<label>{STATUS_LINE}{_WRAP}{head_field('sources')})(?P<value>(?:\\?[\w.%-]|[、,，](?: |\n> )?(?=[\w%]))*)",
    re.MULTILINE,
)
WORKSPACE = re.compile(rf"(?P<label>^ {{0,3}}>.*?{head_field('workspace')})(?P<value>(`+).+?\3)", re.MULTILINE)
USAGE = re.compile(rf" {{0,3}}>\s?{head_field('usage')}")

MARK = re.compile(
    r"\s*<!--\s+kbproj\s+(?:session=(?P<session>\S+)\s+turn=(?P<turn>\d+)|note=(?P<note>\w+)|(?P<auto>auto))"
    r"\s+sum=(?P<sum>\w+)\s+-->"
)
"""Stands in each generated item."""

AUTOMATIC = "auto"
"""The id of every line that kbproj writes into sections 1 and 7."""

_EMPTY = {words.empty.strip("（）()") for words in WORDS.values()}


class TurnId(NamedTuple):
    session: str
    turn: int

    @property
    def chunk(self) -> str:
        """The id of the turn's chunk in section 8."""
        return f"turn:{self.turn}:{self.session}"


def turn_of(chunk_id: str) -> TurnId | None:
    """The turn that a chunk is, if it is one."""
    kind, _, rest = chunk_id.partition(":")
    turn, _, session = rest.partition(":")
    return TurnId(session, int(turn)) if kind == "turn" and turn.isdigit() else None


def is_placeholder(text: str) -> bool:
    """Whether an item only says that its section is empty."""
    return text.strip().strip("（）()").lower() in _EMPTY


def session_text(session: str) -> str:
    """A session id with nothing in it that could end a comment or a list of ids."""
    return re.sub(r"[^\w.-]+", lambda odd: quote(odd[0], safe=""), session).replace("--", "-%2D")


def _checksum(text: str) -> str:
    """Only letters and digits count, which no formatter changes."""
    return short_hash(re.sub(r"[\W_]+", "", html.unescape(text)), 4)


def _format_1_checksum(text: str) -> str:
    return short_hash("".join([line.lstrip(" \t-*+").rstrip() for line in text.split("\n")]), 4)


def marked(id: str, text: str) -> str:
    """A generated item with its mark. The checksum lets a file say by itself whether a person changed the item."""
    turn = turn_of(id)
    name = f"session={session_text(turn.session)} turn={turn.turn}" if turn else id.replace(":", "=")
    first, rest = text.split("\n", 1)
    return f"{first} <!-- kbproj {name} sum={_checksum(text)} -->\n{rest}"


class Mark(NamedTuple):
    id: str
    is_intact: bool
    """Nobody has changed the item."""


def mark_of(raw: str) -> Mark | None:
    """What a list item's mark says, if it has one."""
    found = MARK.search(raw) if "kbproj" in raw else None
    if found is None:
        return None
    unmarked = raw[: found.start()] + raw[found.end() :]
    is_intact = found["sum"] in (_checksum(unmarked), _format_1_checksum(unmarked))
    if found["auto"]:
        return Mark(AUTOMATIC, is_intact)
    if found["note"]:
        return Mark(f"note:{found['note']}", is_intact)
    return Mark(TurnId(unquote(found["session"]), int(found["turn"][:15])).chunk, is_intact)


def is_automatic(raw: str) -> bool:
    """Whether a list item is one that kbproj wrote into section 1 or 7. Once a person changes it, it is theirs."""
    return mark_of(raw) == Mark(AUTOMATIC, True)
