"""Lets a feature keep an object alive with the app or with a session, without either knowing of it."""

import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar

T = TypeVar("T")


class HasServices:
    """Holds one object of each kind, made on first use."""

    def __init__(self) -> None:
        self._services: dict[object, Any] = {}
        self._making = threading.RLock()

    def service(self, kind: Callable[[Self], T]) -> T:
        """The one `kind(self)`."""
        with self._making:
            if kind not in self._services:
                self._services[kind] = kind(self)
            service: T = self._services[kind]
        return service
