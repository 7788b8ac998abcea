"""An index's own records as MessagePack. There are hundreds of thousands, and msgspec reads them fastest."""

from collections.abc import Callable
from typing import TypeVar

import msgspec

T = TypeVar("T")


class Record(msgspec.Struct, array_like=True, gc=False):
    """A small record that is stored without its fields' names."""


def pack(value: object) -> bytes:
    """A record, or a collection of them."""
    return msgspec.msgpack.encode(value)


def unpacker(kind: type[T]) -> Callable[[bytes], T]:
    """What reads a packed value of a type. It raises ValueError."""
    return msgspec.msgpack.Decoder(kind).decode
