"""Our own events as lines, and back. An old version is upcast on reading and never rewritten."""

from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from typing import Any

from kbproj.base import jsontext, masking
from kbproj.events import own, wire
from kbproj.events.lines import BadLine, loads
from kbproj.events.own import OwnEvent

Data = dict[str, Any]

EVENTS: dict[str, type[OwnEvent]] = {
    kind.type: kind
    for kind in vars(own).values()
    if isinstance(kind, type) and issubclass(kind, OwnEvent) and "type" in vars(kind)
}


def _status_as_code(data: Data) -> Data:
    codes = {"进行中": "active", "已完成": "done", "受阻": "blocked"}
    status = data.get("status")
    return data | {"status": codes.get(status or "", status)}


def _in_chinese(data: Data) -> Data:
    """Version 1 wrote every file in Chinese."""
    return data | {"language": "zh"}


def _who_named(data: Data) -> Data:
    return _in_chinese(data) | {"by": "kbproj" if data.get("auto") else "model"}


def _unknown_target_as_none(data: Data) -> Data:
    return data | {"target": None} if data["target"] == "（无法确定的位置）" else data


def _edit_with_plain_names(data: Data) -> Data:
    return _status_as_code(data) | {"deleted": data.get("struck", [])}


def _only_new_defaults(data: Data) -> Data:
    """The next version adds fields, whose defaults mean what this version meant."""
    return data


UPCASTERS: dict[tuple[str, int], Callable[[Data], Data]] = {
    ("guard/denied", 1): _unknown_target_as_none,
    ("task/named", 1): _who_named,
    ("task/written", 1): _status_as_code,
    ("task/edited", 1): _edit_with_plain_names,
    ("task/turns-filed", 1): _only_new_defaults,
    ("task/shown", 1): _only_new_defaults,
    ("task/deleted", 1): _only_new_defaults,
    ("memory/set", 1): _in_chinese,
    ("memory/forgotten", 1): _only_new_defaults,
    ("memory/edited", 1): _only_new_defaults,
}
"""For an event type and version, what turns its `data` into that of the next version."""


class TooNew(BadLine):
    """The line is sound, but only a later kbproj can read it."""


def encode(event: OwnEvent, seq: int) -> bytes:
    """An event as a line of its stream."""
    data = event.model_dump(exclude={"seq", "time"}, exclude_defaults=True)
    line = {"type": event.type, "seq": seq, "time": event.time, "version": event.version, "data": data}
    return jsontext.dumps(line) + b"\n"


def decode(kind: type[OwnEvent], raw: bytes, seq: int, time: int) -> OwnEvent:
    """The event in a line, in its present version."""
    line = loads(raw)
    version, data = line["version"], line["data"]
    if version > kind.version:
        raise TooNew(f"{kind.type} version {version} was written by a newer kbproj; upgrade it")
    for old in range(version, kind.version):
        data = UPCASTERS[kind.type, old](data)
    return kind.model_validate({**data, "seq": seq, "time": time})


def _events_in(kind: type[OwnEvent], raw: bytes, seq: int, time: int) -> Sequence[object]:
    return [decode(kind, raw, seq, time)]


class OwnTranslator(wire.Fields):
    """Reads workspace and user streams. It has nothing to remember between lines."""

    @staticmethod
    @cache
    def fingerprint() -> str:
        """The events that this version knows. A fold that passed over a newer one is of no use to newer code."""
        versions = ", ".join(f"{name} {kind.version}" for name, kind in EVENTS.items())
        return f"{versions}, masking {masking.VERSION}"

    def start(self, raw: bytes) -> Sequence[object]:
        """The header of these streams is no event."""
        return []

    def handlers(self, wanted: Collection[type]) -> dict[bytes, Callable[[bytes, int, int], Sequence[object]]]:
        """What to call for each type of line."""
        return {name.encode(): partial(_events_in, kind) for name, kind in EVENTS.items() if kind in wanted}
