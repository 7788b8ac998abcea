"""Work in one lane runs in order. Lanes do not wait for each other."""

import threading
import traceback
from collections.abc import Callable
from queue import Empty, SimpleQueue

_LINGER_SECONDS = 30


class Lanes:
    """A lane's thread ends when it has been idle for a while. Jobs handle their own errors."""

    def __init__(self) -> None:
        self._queues: dict[object, SimpleQueue[tuple[Callable[[], object], bool]]] = {}
        self._unfinished = 0
        self._changed = threading.Condition()

    def run(self, lane: object, job: Callable[[], object], *, needed: bool = True) -> None:
        """Add a job to a lane. `drain` waits only for jobs that are `needed`."""
        with self._changed:
            self._unfinished += needed
            if lane not in self._queues:
                self._queues[lane] = SimpleQueue()
                threading.Thread(target=self._work, args=(lane, self._queues[lane]), daemon=True).start()
            self._queues[lane].put((job, needed))

    def _work(self, lane: object, queue: SimpleQueue[tuple[Callable[[], object], bool]]) -> None:
        while True:
            try:
                job, needed = queue.get(timeout=_LINGER_SECONDS)
            except Empty:
                with self._changed:
                    if queue.empty():
                        del self._queues[lane]
                        return
                continue
            try:
                job()
            except BaseException:  # such as a panic in native code; the lane must outlive it
                traceback.print_exc()
            del job
            with self._changed:
                self._unfinished -= needed
                self._changed.notify_all()

    def wait_for(self, lane: object, seconds: float) -> None:
        """Wait a while for the jobs that a lane has now."""
        done = threading.Event()
        self.run(lane, done.set, needed=False)
        done.wait(max(seconds, 0))

    def drain(self, seconds: float) -> bool:
        """Wait a while for every job that is needed, and say whether they are done."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._unfinished, seconds)
