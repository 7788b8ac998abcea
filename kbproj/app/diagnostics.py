"""kbproj's log of its own work, through structlog: `sidecar.log`, and with `--verbose` the terminal."""

import os
import sys
from collections.abc import MutableMapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from kbproj.app.app import App
from kbproj.base import files
from kbproj.base.masking import mask_all

VERBOSE = "KBPROJ_VERBOSE"
"""The environment variable behind `--verbose`. Set for DSH, it reaches the sidecar."""

_FILE_BYTES = 2**20


def is_verbose() -> bool:
    """Whether every request is logged, and not only faults."""
    return os.environ.get(VERBOSE, "") not in ("", "0")


def bound(**context: object) -> AbstractContextManager[None]:
    """Add fields, such as the session, to all that this thread logs meanwhile."""
    import structlog

    return structlog.contextvars.bound_contextvars(**context)


def _masked(logger: object, level: str, fields: MutableMapping[str, Any]) -> Any:
    return mask_all(dict(fields))


class Diagnostics:
    """One JSON object a line. Writing never raises."""

    def __init__(self, app: App) -> None:
        self.app = app

    @cached_property
    def _logger(self) -> Any:
        import logging
        from logging.handlers import RotatingFileHandler

        import structlog

        logging.raiseExceptions = False  # On Windows, a second sidecar can keep the file from being rotated.
        output = logging.Logger("kbproj")
        if is_verbose():
            output.addHandler(logging.StreamHandler(sys.stderr))
        try:
            files.make_private(self.app.store.root)
            path = self.app.store.root / "sidecar.log"
            output.addHandler(RotatingFileHandler(path, "a", _FILE_BYTES, 1, "utf-8", errors="replace"))
        except OSError:
            output.addHandler(logging.NullHandler())
        steps: list[Any] = [
            structlog.contextvars.merge_contextvars,
            _masked,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.JSONRenderer(ensure_ascii=False),
        ]
        return structlog.wrap_logger(output, steps)

    def log(self, event: str, **values: object) -> None:
        """Note something that happened."""
        self._logger.info(event, **values)
