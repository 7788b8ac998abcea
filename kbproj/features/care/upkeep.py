"""Compacts idle sessions for as long as a host runs."""

import threading

from kbproj.app.app import App
from kbproj.app.diagnostics import Diagnostics
from kbproj.app.upkeep import Upkeep

_IDLE_SECONDS = 7 * 24 * 3600
_QUIET_START_SECONDS = 3
_PAUSE_SECONDS = 6 * 3600


class CareUpkeep(Upkeep):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._stopping = threading.Event()

    def run(self) -> None:
        pause = _QUIET_START_SECONDS
        while not self._stopping.wait(pause):
            from kbproj.features.care.compact import compact

            result = compact(self.app, _IDLE_SECONDS, jobs=1)
            if result.sessions or result.problems:
                self.app.service(Diagnostics).log("compacted", **vars(result))
            pause = _PAUSE_SECONDS

    def stop(self) -> None:
        self._stopping.set()


UPKEEP = CareUpkeep
