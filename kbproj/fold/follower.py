"""Reads a stream onward from a saved position, for an index that is kept outside the checkpoints."""

from dataclasses import dataclass
from typing import Generic

from kbproj.fold.engine import Position, View, advance
from kbproj.fold.reducer import Reducer, S
from kbproj.log.stream import Segment, Stream


@dataclass(frozen=True)
class Follower(Generic[S]):
    """Its reducer collects what is new, starting empty each time. The index saves the position with what it stored."""

    reducer: Reducer[S]

    def read(self, stream: Stream, segment: Segment, start: Position, until: int | None = None) -> tuple[S, Position]:
        """What follows `start`, through seq `until`, and the position after it. The journal reports bad lines."""
        view = View(self.reducer, self.reducer.state(), start)
        advance(stream, segment, [view], until=until)
        return view.state, view.position
