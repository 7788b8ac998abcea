"""The fold itself: several reducers moving through one stream in a single pass."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from kbproj.base.errors import explain
from kbproj.base.model import Model
from kbproj.events import wire
from kbproj.events.codec import OwnTranslator
from kbproj.events.lines import ENVELOPE, MAX_LINE, BadLine, check, peek
from kbproj.events.translate import Translator
from kbproj.fold.reducer import Reducer, S
from kbproj.log.stream import Segment, Stream

E = TypeVar("E")

_TELLING_BYTES = 64
"""A line starts with its type, seq and time, which no other line has."""


class Position(NamedTuple):
    """How far a fold has come in a stream."""

    generation: str = ""
    offset: int = 0
    line: int = 0
    seq: int = -1
    memo: bytes = b"{}"
    """What the translator remembers at this point."""
    last_offset: int = 0
    last_start: bytes = b""
    """Where the last line was, and how it began."""

    def is_in(self, stream: Stream, segment: Segment) -> bool:
        """Whether the stream still holds what was folded. A restored backup has the same generation, but may not."""
        if self.generation != segment.generation or self.offset > segment.size:
            return False
        if segment.compressed and self.offset == segment.size:
            return True  # Looking would mean decompressing all of it.
        return stream.read_at(segment, self.last_offset, len(self.last_start)) == self.last_start


@dataclass
class View(Generic[S]):
    """A reducer's state at a position."""

    reducer: Reducer[S]
    state: S
    position: Position = field(default_factory=Position)

    @classmethod
    def empty(cls, reducer: Reducer[S]) -> "View[S]":
        """The state before a stream's first line."""
        return cls(reducer, reducer.state())


class Step(NamedTuple):
    """One line, as an observer sees it after the reducers have."""

    seq: int
    time: int
    type: str
    raw: bytes
    events: Sequence[Any]
    error: str | None


def translator_type(stream: Stream) -> type[Translator] | type[OwnTranslator]:
    """What turns the lines of a stream into events."""
    return Translator if stream.kind == "session" else OwnTranslator


class _Pass:
    """One pass of some views through a stream."""

    def __init__(self, stream: Stream, views: Sequence[View[Any]]) -> None:
        self.stream = stream
        self.views = views
        self.line = views[0].position.line
        self.seq = views[0].position.seq
        self.problems: list[str] = []
        self.error: str | None = None
        """What went wrong with the present line."""
        self.translator: Translator | OwnTranslator = wire.restore(views[0].position.memo, translator_type(stream))
        self.rules = defaultdict(list)
        for view in views:
            for kind, rule in view.reducer.rules.items():
                self.rules[kind].append((rule, view))
        self.handlers = self.translator.handlers(self.rules)

    def fail(self, message: str) -> None:
        self.error = message
        self.problems.append(f"{self.stream.name}, line {self.line}: {message}")

    def translate_unusual(self, raw: bytes) -> Sequence[Any]:
        """The events in a line without the usual envelope: the header, a blank or damaged line, or a respelled one."""
        if self.line == 1:
            return self.translator.start(raw)
        if raw.isspace():
            return []
        raw = check(raw).data
        envelope = peek(raw)
        assert envelope, "a checked line has one"
        self.seq = envelope.seq
        handler = self.handlers.get(envelope.type.encode())
        return handler(raw, envelope.seq, envelope.time) if handler else []

    def apply(self, events: Sequence[Any]) -> None:
        for event in events:
            for rule, view in self.rules.get(type(event), ()):
                try:
                    rule(view.state, event)
                except Exception as error:
                    self.fail(f"seq {self.seq}: the {view.reducer.name} reducer failed: {explain(error)}")

    def settle(self) -> None:
        for view in self.views:
            view.reducer.settle(view.state)

    def step(self, raw: bytes, events: Sequence[Any]) -> Step:
        self.settle()
        error, self.error = self.error, None
        if envelope := peek(raw):
            return Step(self.seq, envelope.time, envelope.type, raw, events, error)
        return Step(self.seq, 0, "header" if self.line == 1 else "?", raw, events, error)


def advance(
    stream: Stream,
    segment: Segment,
    views: Sequence[View[Any]],
    *,
    until: int | None = None,
    observe: Callable[[Step], None] | None = None,
) -> list[str]:
    """Fold views that share a position to the end of the stream, or through seq `until`.

    A line that cannot be read, or that a rule throws on, is passed over. The result has a message for each.
    """
    start = views[0].position
    fold = _Pass(stream, views)
    offset, last_offset, last_line = start.offset, start.last_offset, start.last_start
    with closing(stream.lines(segment, offset)) as lines:
        for raw in lines:
            if not raw.endswith(b"\n") and len(raw) <= MAX_LINE:  # It is still being written.
                break
            envelope = ENVELOPE.match(raw)  # `peek` would be plainer, but this runs for every line of the log.
            if envelope:
                kind, seq, time = envelope.groups()
                if until is not None and int(seq) > until:
                    break
                fold.seq = int(seq)
            fold.line += 1
            events: Sequence[Any] = ()
            try:
                if envelope is None:
                    events = fold.translate_unusual(raw)
                elif kind in fold.handlers:
                    events = fold.handlers[kind](raw, fold.seq, int(time))
            except Exception as error:
                cause = str(error) if isinstance(error, BadLine) else explain(error)
                fold.fail(f"seq {fold.seq}: {cause}" if envelope else cause)
            if events:
                fold.apply(events)
            last_offset, last_line = offset, raw
            offset += len(raw)
            if observe:
                observe(fold.step(raw, events))
    fold.settle()
    memo = wire.remember(fold.translator)
    end = Position(segment.generation, offset, fold.line, fold.seq, memo, last_offset, last_line[:_TELLING_BYTES])
    for view in views:
        view.position = end
    return fold.problems


def events_of(stream: Stream, kinds: Collection[type[E]]) -> list[E]:
    """The events of some types, for questions about history that no projection keeps."""
    found: list[E] = []
    collector = Reducer("history", 0, Model, rules=dict.fromkeys(kinds, lambda _, event: found.append(event)))
    if segment := stream.current():
        advance(stream, segment, [View.empty(collector)])
    return found
