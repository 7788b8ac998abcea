"""The envelope that every line of every stream shares: `{"type":…,"seq":…,"time":…,"data":…}`."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import msgspec

from kbproj.base import jsontext

T = TypeVar("T")

MAX_LINE = 64 * 2**20
"""Bytes in one event."""

ENVELOPE = re.compile(rb'\{"type":"([^"\\]*)","seq0?":(\d{1,16}),"time0?":(\d{1,16})[,}]')
"""How a stored line starts: its type, seq and time."""

_ESCAPES = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


class BadLine(ValueError):
    """A line that is no event."""


class Line(NamedTuple):
    """A checked event. A packed row of format 0 stands for the events `seq` to `last`."""

    seq: int
    last: int
    data: bytes


class Envelope(NamedTuple):
    type: str
    seq: int
    time: int


def peek(raw: bytes) -> Envelope | None:
    """What a stored line is, without decoding it. None for a header or a damaged line."""
    found = ENVELOPE.match(raw)
    if found is None:
        return None
    kind, seq, time = found.groups()
    return Envelope(kind.decode(errors="replace"), int(seq), int(time))


class _Anything(msgspec.Struct):
    pass


_well_formed = msgspec.json.Decoder(_Anything).decode


def decode(decoder: Callable[[Any], T], raw: bytes | msgspec.Raw) -> T:
    """Decode JSON in which DSH may have cut an emoji in half. The half becomes U+FFFD."""
    try:
        try:
            return decoder(raw)
        except ValueError:
            return decoder(_ESCAPES.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], bytes(raw)))
    except RecursionError:
        raise BadLine("the JSON is nested too deeply") from None
    except ValueError as error:
        raise BadLine(f"unreadable JSON ({error})") from None


def loads(raw: bytes) -> Any:
    """The whole of a line, as plain data."""
    return decode(jsontext.loads, raw)


def respell(raw: bytes, first: tuple[str, ...] = ("type", "seq", "seq0", "time", "time0")) -> bytes:
    """A JSON object as DSH spells it: compact, with the envelope first, and a half emoji still escaped."""
    value = decode(jsontext.loads_exactly, raw)
    if not isinstance(value, dict):
        raise BadLine("not a JSON object")
    ordered = {key: value[key] for key in first if key in value} | value
    return jsontext.dumps_exactly(ordered) + b"\n"


def check(raw: bytes) -> Line:
    """Check one line, and give it in the form that streams store."""
    if len(raw) > MAX_LINE:
        raise BadLine(f"the line is longer than {MAX_LINE >> 20} MB")
    if not raw.endswith(b"}\n"):
        raw = raw.strip() + b"\n"
    envelope = ENVELOPE.match(raw)
    if envelope is None:
        raw = respell(raw)
        envelope = ENVELOPE.match(raw)
    if envelope is None:
        raise BadLine('not an event: it needs "type", "seq" and "time"')
    decode(_well_formed, raw)
    try:
        raw.decode()
    except UnicodeDecodeError:
        raise BadLine("not UTF-8") from None
    kind, digits, _ = envelope.groups()
    seq = int(digits)
    if kind.endswith(b"-chunks"):
        return Line(seq, seq + _packed(raw), raw)
    return Line(seq, seq, raw)


def _packed(raw: bytes) -> int:
    """How many events a packed row holds after its first: it lists the time gaps between them."""
    match loads(raw):
        case {"data": {"dt": [*gaps]}}:
            return len(gaps)
    return 0


def same(one: bytes, other: bytes) -> bool:
    """Whether two lines hold the same event, however it is spelled."""
    try:
        return one == other or bool(loads(one) == loads(other))
    except BadLine:
        return False
