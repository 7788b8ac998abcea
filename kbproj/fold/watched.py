"""A list and a dict that note which members a rule has reached, so that a trace need compare only those."""

from collections.abc import Iterator
from typing import Any


class WatchedDict(dict[Any, Any]):
    """`reached` holds the keys that were looked up or set. It is None if any member may have changed."""

    reached: list[Any] | None = None

    def _reach(self, key: Any) -> None:
        if self.reached is not None:
            self.reached.append(key)

    def __getitem__(self, key: Any) -> Any:
        self._reach(key)
        return super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._reach(key)
        super().__setitem__(key, value)

    def get(self, key: Any, default: Any = None) -> Any:
        self._reach(key)
        return super().get(key, default)

    def setdefault(self, key: Any, default: Any = None) -> Any:
        self._reach(key)
        return super().setdefault(key, default)

    def pop(self, key: Any, *default: Any) -> Any:
        self._reach(key)
        return super().pop(key, *default)

    def __delitem__(self, key: Any) -> None:
        self._reach(key)
        super().__delitem__(key)

    def __ior__(self, other: Any) -> "WatchedDict":  # type: ignore[misc]
        self.update(other)
        return self

    def update(self, *others: Any, **named: Any) -> None:
        self.reached = None
        super().update(*others, **named)

    def values(self) -> Any:
        self.reached = None
        return super().values()

    def items(self) -> Any:
        self.reached = None
        return super().items()


class WatchedList(list[Any]):
    """`reached` holds the places that were looked up or set. It is None if any member may have changed."""

    reached: list[Any] | None = None

    def _reach(self, at: Any) -> None:
        if isinstance(at, slice):
            self.reached = None
        elif self.reached is not None and self:
            self.reached.append(at % len(self))

    def __getitem__(self, at: Any) -> Any:
        self._reach(at)
        return super().__getitem__(at)

    def __setitem__(self, at: Any, value: Any) -> None:
        self._reach(at)
        super().__setitem__(at, value)

    def __iter__(self) -> Iterator[Any]:
        self.reached = None
        return super().__iter__()

    def __reversed__(self) -> Iterator[Any]:
        self.reached = None
        return super().__reversed__()

    def insert(self, at: Any, value: Any) -> None:
        self.reached = None
        super().insert(at, value)

    def sort(self, **how: Any) -> None:
        self.reached = None
        super().sort(**how)


def watched(value: Any) -> Any:
    """A list or a dict as one that has not been reached yet. Any other value as it is."""
    if type(value) is dict:
        value = WatchedDict(value)
    elif type(value) is list:
        value = WatchedList(value)
    if isinstance(value, WatchedDict | WatchedList):
        value.reached = []
    return value
