"""Our own events as lines, and back. An old version is upcast on reading and never rewritten."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import msgspec
import orjson

from kbproj.events import own
from kbproj.events.lines import BadLine, loads
from kbproj.events.own import OwnEvent

EVENTS: list[type[OwnEvent]] = [
    found for found in vars(own).values() if isinstance(found, type) and issubclass(found, OwnEvent)
    if "type" in vars(found)
]  # fmt: skip

UPCASTERS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}
"""For an event type and version, what turns its `data` into that of the next version."""


def encode(event: OwnEvent, seq: int) -> bytes:
    data = event.model_dump(exclude={"seq", "time"}, exclude_defaults=True)
    line = {"type": event.type, "seq": seq, "time": event.time, "version": event.version, "data": data}
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def decode(kind: type[OwnEvent], raw: bytes, seq: int, time: int) -> OwnEvent:
    line = loads(raw)
    version, data = line["version"], line["data"]
    if version > kind.version:
        raise BadLine(f"{kind.type} version {version} was written by a newer kbproj; upgrade it")
    for old in range(version, kind.version):
        data = UPCASTERS[kind.type, old](data)
    return kind.model_validate({**data, "seq": seq, "time": time})


class OwnTranslator(msgspec.Struct):
    """Reads workspace and user streams. It has nothing to remember between lines."""

    @staticmethod
    def version() -> int:
        return 1

    def start(self, raw: bytes) -> None:
        return None

    def handlers(self, wanted: Collection[type]) -> dict[bytes, Callable[[bytes, int, int], object]]:
        return {kind.type.encode(): partial(decode, kind) for kind in EVENTS if kind in wanted}
