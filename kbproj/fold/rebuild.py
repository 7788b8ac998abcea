"""Refolding one stream from its first line, and comparing the result with its checkpoints."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kbproj.fold.checkpoints import Checkpoint, Checkpoints
from kbproj.fold.engine import View, advance
from kbproj.fold.reducer import Reducer
from kbproj.log.stream import Stream


class Refold(NamedTuple):
    stream: str
    size: int
    checkpoints: list[Checkpoint]
    reasons: dict[str, str]
    """For each reducer, why it was refolded."""
    differing: list[str]
    """Reducers whose checkpoint was usable, yet led to another state."""
    problems: list[str]


def refold(stream: Stream, reducers: Sequence[Reducer[Any]], cache: Checkpoints) -> Refold:
    """Fold a stream from its first line. Nothing is stored."""
    # Checkpoints are read before the stream, so that a live session cannot put them ahead of the refold.
    stored = [cache.load(stream, reducer) for reducer in reducers]
    segment = stream.existing()
    views = [View.empty(reducer) for reducer in reducers]
    problems = advance(stream, segment, views)
    for checkpoint in filter(None, stored):
        if checkpoint.position.is_in(stream, segment):
            stream.was_synced(segment, checkpoint.position.offset)
    stream.sync()
    fresh = [Checkpoint.of(stream, view) for view in views]
    reasons, differing = {}, []
    for reducer, old, new in zip(reducers, stored, fresh, strict=True):
        reason = old.stale(stream, segment, reducer) if old else "no readable checkpoint"
        if old and not reason and not _leads_to(stream, reducer, old, new):
            reason = "its checkpoint differed from the log"
            differing.append(reducer.name)
        reasons[reducer.name] = reason or "on request"
    return Refold(stream.name, segment.size, fresh, reasons, differing, problems)


def _leads_to(stream: Stream, reducer: Reducer[Any], old: Checkpoint, new: Checkpoint) -> bool:
    if old.position.offset == new.position.offset:
        return old.state == new.state
    try:
        view = old.view(reducer)
    except ValueError:
        return False
    advance(stream, stream.existing(), [view], until=new.position.seq)
    return Checkpoint.of(stream, view).state == new.state
