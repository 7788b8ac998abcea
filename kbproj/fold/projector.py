"""Current projection states on demand: from memory, else a checkpoint, else the log; then caught up."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from kbproj.fold.checkpoints import Checkpoint, Checkpoints
from kbproj.fold.engine import Position, View, advance
from kbproj.fold.reducer import Reducer, S
from kbproj.log.store import Store
from kbproj.log.stream import Segment, Stream

_STREAMS_IN_MEMORY = 256
_MIN_UNSAVED = 4 * 2**20


@dataclass
class _Open:
    stream: Stream
    lock: threading.RLock = field(default_factory=threading.RLock)
    views: dict[str, View[Any]] = field(default_factory=dict)
    saved: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each view, the offset and the size of its checkpoint."""


class Projector:
    """Safe to use from several threads. A state changes in place, so iterate over one only inside `holding`."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.checkpoints = Checkpoints(store.root / "checkpoints.sqlite")
        self._open: dict[str, _Open] = {}
        self._lock = threading.Lock()

    def _entry(self, stream: Stream) -> _Open:
        with self._lock:
            entry = self._open.pop(stream.name) if stream.name in self._open else _Open(stream)
            self._open[stream.name] = entry
            oldest = self._open.pop(next(iter(self._open))) if len(self._open) > _STREAMS_IN_MEMORY else None
        if oldest and oldest.lock.acquire(blocking=False):
            try:
                self._save(oldest)
            finally:
                oldest.lock.release()
        return entry

    def views(self, stream: Stream, reducers: Sequence[Reducer[Any]]) -> list[View[Any]]:
        """Catch up. Only a reducer without a usable checkpoint is folded from the start."""
        entry = self._entry(stream)
        with entry.lock:
            segment = stream.current()
            if segment is None:
                entry.views.clear()
                return [View.empty(reducer) for reducer in reducers]
            views = [self._view(entry, segment, reducer) for reducer in reducers]
            behind: dict[Position, list[View[Any]]] = defaultdict(list)
            for view in views:
                if view.position.offset < segment.size:
                    behind[view.position].append(view)
            for position, group in behind.items():
                try:
                    record_problems(self.store, stream, advance(stream, segment, group), position.line)
                except BaseException:
                    entry.views.clear()  # They are part-way, and their positions do not say so.
                    raise
            # Saving costs as much as the state is large, so a large state is saved less often.
            if behind and any(self._overdue(entry, view) for view in views):
                self._save(entry)
            return views

    def view(self, stream: Stream, reducer: Reducer[S]) -> View[S]:
        return self.views(stream, [reducer])[0]

    def state(self, stream: Stream, reducer: Reducer[S]) -> S:
        return self.view(stream, reducer).state

    @contextmanager
    def holding(self, stream: Stream, reducer: Reducer[S]) -> Iterator[S]:
        """The current state, which no other thread advances meanwhile."""
        with self._entry(stream).lock:
            yield self.state(stream, reducer)

    def at(self, stream: Stream, reducers: Sequence[Reducer[Any]], seq: int | None) -> list[View[Any]]:
        """The states as they were after `seq`, or as they are."""
        if seq is None:
            return self.views(stream, reducers)
        views = [View.empty(reducer) for reducer in reducers]
        if segment := stream.current():
            advance(stream, segment, views, until=seq)
        return views

    def _view(self, entry: _Open, segment: Segment, reducer: Reducer[Any]) -> View[Any]:
        view = entry.views.get(reducer.name)
        if view and view.reducer is reducer and view.position.generation == segment.generation:
            return view
        view, entry.saved[reducer.name] = View.empty(reducer), (0, 0)
        checkpoint = self.checkpoints.load(entry.stream, reducer)
        if checkpoint and not checkpoint.stale(entry.stream, segment, reducer):
            entry.stream.was_synced(segment, checkpoint.offset)
            with suppress(ValidationError):
                view = checkpoint.view(reducer)
                entry.saved[reducer.name] = checkpoint.offset, len(checkpoint.state)
        entry.views[reducer.name] = view
        return view

    @staticmethod
    def _overdue(entry: _Open, view: View[Any]) -> bool:
        offset, size = entry.saved[view.reducer.name]
        return view.position.offset - offset > max(_MIN_UNSAVED, 8 * size)

    def _save(self, entry: _Open) -> None:
        views = [view for name, view in entry.views.items() if view.position.offset != entry.saved[name][0]]
        if not views:
            return
        with suppress(OSError):
            if entry.stream.current() is None:  # purged
                return
            entry.stream.sync()  # The log leads.
            checkpoints = [Checkpoint.of(entry.stream, view) for view in views]
            self.checkpoints.save(checkpoints)
            entry.saved |= {saved.reducer: (saved.offset, len(saved.state)) for saved in checkpoints}

    def release(self, stream: Stream, *, save: bool = True) -> None:
        """Let go of a stream's states."""
        with self._lock:
            entry = self._open.pop(stream.name, None)
        if entry and save:
            with entry.lock:
                self._save(entry)

    def close(self) -> None:
        for entry in list(self._open.values()):
            self.release(entry.stream)
        self.checkpoints.close()


def record_problems(store: Store, stream: Stream, problems: list[str], after_line: int) -> None:
    """One fault for each stretch that was folded, however many of its lines were passed over."""
    if problems:
        more = f" (and {len(problems) - 3} more; `kbproj verify` lists them)" if len(problems) > 3 else ""
        store.faults.record(f"{stream.name} fold {after_line}", "; ".join(problems[:3]) + more)
