"""Current projection states on demand: from memory, else a checkpoint, else the log; then caught up."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from kbproj.base.errors import KbError
from kbproj.fold.checkpoints import Checkpoint, Checkpoints
from kbproj.fold.engine import Position, View, advance
from kbproj.fold.reducer import Reducer, S
from kbproj.log.store import Store
from kbproj.log.stream import Segment, Stream

T = TypeVar("T")

_STREAMS_IN_MEMORY = 256
_MIN_UNSAVED = 4 * 2**20


class _Saved(NamedTuple):
    """Where a view's checkpoint stands, and how large it is."""

    offset: int = 0
    size: int = 0


@dataclass
class _Open:
    """What is held in memory of one stream."""

    stream: Stream
    lock: threading.RLock = field(default_factory=threading.RLock)
    views: dict[str, View[Any]] = field(default_factory=dict)
    saved: dict[str, _Saved] = field(default_factory=dict)
    checked: dict[str, Segment] = field(default_factory=dict)
    """For each view, how the stream was when the view was last known to be of it."""
    derived: dict[object, tuple[Position, Any]] = field(default_factory=dict)


class Projector:
    """Gives the current state of any projection.

    Any thread may use it. A state changes in place, so iterate over one only inside `holding`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.checkpoints = Checkpoints(store.root / "checkpoints.sqlite")
        self._open: dict[str, _Open] = {}
        self._lock = threading.Lock()

    def _entry(self, stream: Stream) -> _Open:
        with self._lock:
            entry = self._open.pop(stream.name, None)
            if entry is None or entry.stream is not stream:
                entry = _Open(stream)
            self._open[stream.name] = entry  # The most recently used comes last.
            oldest = self._open.pop(next(iter(self._open))) if len(self._open) > _STREAMS_IN_MEMORY else None
        if oldest and oldest.lock.acquire(blocking=False):
            try:
                self._save(oldest)
            finally:
                oldest.lock.release()
        return entry

    def views(self, stream: Stream, reducers: Sequence[Reducer[Any]]) -> list[View[Any]]:
        """Several states, caught up with the stream. One without a usable checkpoint is folded from the start."""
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
        """One state, with its position."""
        return self.views(stream, [reducer])[0]

    def state(self, stream: Stream, reducer: Reducer[S]) -> S:
        """One state."""
        return self.view(stream, reducer).state

    @contextmanager
    def holding(self, stream: Stream, reducer: Reducer[S]) -> Iterator[S]:
        """The current state, which no other thread advances meanwhile."""
        with self._entry(stream).lock:
            yield self.state(stream, reducer)

    def derived(self, stream: Stream, reducer: Reducer[S], make: Callable[[S], T]) -> T:
        """What a function makes of a state, such as an order. It is made again only when the stream has moved on."""
        entry = self._entry(stream)
        with entry.lock:
            view = self.view(stream, reducer)
            if make not in entry.derived or entry.derived[make][0] != view.position:
                entry.derived[make] = view.position, make(view.state)
            made: T = entry.derived[make][1]
        return made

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
        is_unchanged = entry.checked.get(reducer.name) == segment
        entry.checked[reducer.name] = segment
        if view and view.reducer is reducer and (is_unchanged or view.position.is_in(entry.stream, segment)):
            return view
        view, entry.saved[reducer.name] = View.empty(reducer), _Saved()
        checkpoint = self.checkpoints.load(entry.stream, reducer) if entry.stream.on_disk else None
        if checkpoint and not checkpoint.stale(entry.stream, segment, reducer):
            entry.stream.was_synced(segment, checkpoint.position.offset)
            with suppress(ValidationError):
                view = checkpoint.view(reducer)
                entry.saved[reducer.name] = _Saved(checkpoint.position.offset, len(checkpoint.state))
        entry.views[reducer.name] = view
        return view

    @staticmethod
    def _overdue(entry: _Open, view: View[Any]) -> bool:
        offset, size = entry.saved[view.reducer.name]
        return view.position.offset - offset > max(_MIN_UNSAVED, 8 * size)

    def _save(self, entry: _Open) -> None:
        views = [view for name, view in entry.views.items() if view.position.offset != entry.saved[name].offset]
        if not views or not entry.stream.on_disk:
            return
        with suppress(OSError, KbError):
            segment = entry.stream.existing()
            # What was erased from the stream must not come back in a checkpoint.
            views = [view for view in views if view.position.generation == segment.generation]
            entry.stream.sync()  # The log leads.
            checkpoints = [Checkpoint.of(entry.stream, view) for view in views]
            self.checkpoints.save(checkpoints)
            entry.saved |= {saved.reducer: _Saved(saved.position.offset, len(saved.state)) for saved in checkpoints}

    def release(self, stream: Stream, *, save: bool = True) -> None:
        """Let go of a stream's states."""
        with self._lock:
            entry = self._open.pop(stream.name, None)
        if entry and save:
            with entry.lock:
                self._save(entry)

    def erase(self, streams: Sequence[Stream]) -> None:
        """Drop all that was folded from some streams, in memory and on disk."""
        for stream in streams:
            self.release(stream, save=False)
        self.checkpoints.erase(streams)

    def close(self) -> None:
        """Save every state, and let go of all."""
        for entry in list(self._open.values()):
            self.release(entry.stream)
        self.checkpoints.close()


def record_problems(store: Store, stream: Stream, problems: list[str], after_line: int) -> None:
    """One fault for each stretch that was folded, however many of its lines were passed over."""
    if problems:
        more = f" (and {len(problems) - 3} more; `kbproj verify` lists them)" if len(problems) > 3 else ""
        store.faults.record(f"{stream.name} fold {after_line}", "; ".join(problems[:3]) + more)
