"""JSON whose shape is not known beforehand, read and written with orjson, the fastest library at that.

pydantic reads what has a model. `events/wire.py` says why DSH's events are read with msgspec instead.
"""

import json
from typing import Any

import orjson


def loads(raw: bytes | str) -> Any:
    """The value that JSON spells. It raises ValueError."""
    return orjson.loads(raw)


def dumps(value: Any, *, indent: bool = False) -> bytes:
    """A value as UTF-8 JSON, on one line unless it is indented."""
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 if indent else 0)


def loads_exactly(raw: bytes) -> Any:
    """`loads` for JSON that must be written back as it came. Only Python's own library keeps half an emoji."""
    return json.loads(raw)


def dumps_exactly(value: Any) -> bytes:
    """What `loads_exactly` gave, spelled as JavaScript would."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
