"""Work on one DSH home, shared out among processes."""

import gc
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Self, TypeVar

from kbproj.app.app import App

A = TypeVar("A")
R = TypeVar("R")

_WORTH_A_PROCESS = 32 * 2**20
_MOST = 61  # on Windows


class Workers:
    """As many as `jobs`, or else as the cores and the items' `sizes` in bytes warrant. One is this process itself."""

    def __init__(self, app: App, sizes: Collection[int], jobs: int | None = None) -> None:
        warranted = min(os.cpu_count() or 1, 1 + sum(sizes) // _WORTH_A_PROCESS, 16)
        count = min(jobs or warranted, len(sizes), _MOST)
        self._app, self._count, self._pool = app, count, None
        if count > 1:
            from concurrent.futures import ProcessPoolExecutor

            app.projector.close()  # A SQLite connection must not cross a fork.
            self._pool = ProcessPoolExecutor(count, initializer=_start, initargs=gc.get_threshold())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[App, A], R], items: Sequence[A]) -> Iterator[R]:
        """The result of `work` for each item, in order."""
        if self._pool is None:
            return (work(self._app, item) for item in items)
        chunk = 1 + len(items) // (32 * self._count)
        return self._pool.map(partial(_in_worker, self._app.home, work), items, chunksize=chunk)


def _start(*thresholds: int) -> None:
    import multiprocessing
    import threading

    def end_with_parent() -> None:
        """A worker would otherwise wait for ever after the command was killed."""
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(*thresholds)
    threading.Thread(target=end_with_parent, daemon=True).start()


_worker_app = cache(App)


def _in_worker(home: Path, work: Callable[[App, A], R], item: A) -> R:
    return work(_worker_app(home), item)
