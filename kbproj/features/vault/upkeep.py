"""Keeps the vault's index current for as long as a host runs."""

import threading
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.upkeep import Upkeep
from kbproj.app.watch import watch
from kbproj.features.vault.check import stop_checks
from kbproj.features.vault.live import vault_index


class VaultUpkeep(Upkeep):
    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._stopping = threading.Event()

    def run(self) -> None:
        index = self.app.service(vault_index)
        if index is None:
            self.app.store.faults.clear("vault")
            return

        def rescan(paths: set[str]) -> None:
            for path in paths or [None]:  # Before the watch was up, anything may have changed.
                index.invalidate(path)
            index.overview(0)

        index.overview(0)
        watch([Path(index.root.path)], rescan, self._stopping, recursive=True)

    def stop(self) -> None:
        self._stopping.set()
        if self.app.settings.vault_root:
            stop_checks()


UPKEEP = VaultUpkeep
