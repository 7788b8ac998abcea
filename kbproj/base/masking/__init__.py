"""Hiding credentials in all that kbproj generates, shows or indexes.

`labels` and `forms` find where a secret may stand, and `values` judges what stands there.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any

from kbproj.base import jsontext
from kbproj.base.masking import forms, labels
from kbproj.base.masking.labels import Span
from kbproj.base.masking.values import is_distinctive
from kbproj.base.patterns import compiled, finder
from kbproj.base.text import cut, one_line, printable

VERSION = 2
"""Raise it when the rules change. Checkpoints and indexes that hold masked text are then made again."""

MASK = "[REDACTED]"

# A hint, and later on its line, or on the next after a colon, a letter beside a digit or a symbol. It reads JSON too.
# All tool output passes through it. A hint with `.*` in it would make it several times slower.
_WORTH_READING = (
    rf"(?i)(?:{labels.HINT}|{forms.HINT})(?:[:：][ |>]*(?:\\r)?(?:\\n|\n))?"
    r"(?:[^\\\n]|\\[^n])*(?:[a-z][!@#$%^&*]?[0-9]|[0-9][a-z]|[a-z0-9][!@#$][a-z0-9])"
)
_LINE_END, _LINE_END_IN_JSON = re.compile(rb"\n"), re.compile(rb"\\n(?<!\\\\n)")
_SHORT = 2000
_JUDGED = 190
"""A long value is judged by about this much of its start, and then masked to its end."""


def _spans(text: str) -> list[Span]:
    """Where the secrets stand, in order and without overlap."""
    encoded = text.encode(errors="replace")
    found = list(forms.by_form(text, encoded))
    if finder(labels.LINE_HINT)(encoded):
        found += labels.labelled(text)
    joined: list[Span] = []
    for start, end in sorted(found):
        if end - start > _JUDGED and not (joined and end <= joined[-1][1]):
            rest = compiled(r"[\w+/=.~%-]*").match(text, end)
            end = rest.end() if rest else end
        if joined and start < joined[-1][1]:
            earlier_start, earlier_end = joined.pop()
            start, end = earlier_start, max(end, earlier_end)
        joined.append((start, end))
    return joined


def _without_colour(text: str) -> str:
    """A colour code may stand between a name and its value."""
    return printable(text) if "\x1b" in text else text


def _mask(text: str, key: str) -> str:
    label = f"{key}: " if key else ""
    whole = label + _without_colour(text)
    pieces = []
    done = len(label)
    for start, end in _spans(whole):
        if start >= done:
            pieces += [whole[done:start], MASK, "\n" * whole.count("\n", start, end)]
            done = end
    return "".join([*pieces, whole[done:]])


_mask_short = lru_cache(8192)(_mask)


def mask(text: str, *, key: str | None = None, known: Collection[str] = ()) -> str:
    """The text without its credentials. Every line keeps its number.

    `key` is the name that the text is stored under, and `known` are the secrets that its session has shown so far.
    """
    text = hide(text, known)
    if len(text) <= _SHORT:
        return _mask_short(text, key or "")
    return _mask(text, key or "")


def hide(text: str, known: Collection[str]) -> str:
    """The text without some secrets that are known already."""
    for secret in sorted((secret for secret in known if secret in text), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


def hide_all(value: Any, known: Collection[str]) -> Any:
    """`hide`, for every text in JSON data."""
    if isinstance(value, dict):
        return {name: hide_all(member, known) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(hide_all(member, known) for member in value)
    return hide(value, known) if isinstance(value, str) else value


def excerpt(text: str, limit: int, *, known: Collection[str] = ()) -> str:
    """One short line. It is masked first, because half a credential is no longer recognised."""
    return cut(one_line(mask(text, known=known)), limit)


def _decoded(text: str) -> dict[str, Any] | None:
    """The object that a text spells in JSON, as a tool call's arguments do."""
    if not text.startswith('{"'):
        return None
    try:
        decoded: dict[str, Any] = jsontext.loads(text)
    except ValueError:
        return None
    return decoded


def _key_of(name: object, fields: dict[Any, Any]) -> str:
    """A memory entry's text goes by the entry's key. Any other field goes by its own name."""
    key = fields.get("key")
    if name == "text" and isinstance(key, str):
        return key
    if name in ("key", "id"):
        return ""
    return str(name)


def mask_all(value: Any, *, key: str = "", known: Collection[str] = ()) -> Any:
    """A result as JSON data, with every text masked after decoding and together with its key."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        names = (mask(name, known=known) if isinstance(name, str) else name for name in value)
        members = (mask_all(member, key=_key_of(name, value), known=known) for name, member in value.items())
        return dict(zip(names, members, strict=True))
    if isinstance(value, list | tuple):
        return [mask_all(member, key=key, known=known) for member in value]
    if not isinstance(value, str):
        return value
    decoded = _decoded(value)
    if decoded is None:
        return mask(str(value), key=key, known=known)
    masked = mask_all(decoded, known=known)
    return value if masked == decoded else jsontext.dumps(masked).decode()


def may_hold_secret(raw: bytes) -> bool:
    """A quick first look at text or JSON, for what is too long to read closely as a matter of course."""
    return finder(_WORTH_READING)(raw)


def _telling_lines(raw: bytes, line_end: re.Pattern[bytes]) -> Iterator[bytes]:
    """The lines that may hold a secret. They are few, so they are found by halving and not line by line."""
    pending = [(0, len(raw))]
    while pending:
        start, end = pending.pop()
        if end - start <= 2 * _SHORT and not may_hold_secret(raw[start:end]):
            continue
        if cut := line_end.search(raw, (start + end) // 2, end) or line_end.search(raw, start, end):
            pending += [(cut.end(), end), (start, cut.start())]
        elif may_hold_secret(raw[start:end]):
            yield raw[start:end]


def worth_reading(quoted: bytes) -> bytes | None:
    """Of a JSON string, the part in which to look for secrets, as a JSON string. Of a long one, that is a few lines."""
    if len(quoted) <= 4 * _SHORT:  # It may be short in characters, and is then read as a whole.
        return quoted if may_hold_secret(quoted) else None
    lines = list(_telling_lines(quoted[1:-1], _LINE_END_IN_JSON))
    return b'"' + rb"\n".join(lines) + b'"' if lines else None


def secrets_in(value: Any, key: str = "") -> Iterator[str]:
    """The secrets in a text or in JSON data that should be hidden wherever they recur."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from secrets_in(member, _key_of(name, value))
    elif isinstance(value, list):
        for member in value:
            yield from secrets_in(member, key)
    elif isinstance(value, str):
        text = _without_colour(f"{key}: {value}")
        if len(text) > _SHORT:
            text = b"\n".join(_telling_lines(text.encode(errors="replace"), _LINE_END)).decode()
        found = (text[start:end] for start, end in _spans(text))
        yield from filter(is_distinctive, found)
