"""The fold itself: several reducers moving through one stream in a single pass."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from kbproj.base.errors import explain
from kbproj.base.model import Model
from kbproj.events.codec import OwnTranslator
from kbproj.events.lines import MAX_LINE, BadLine, check, peek
from kbproj.events.translate import Translator
from kbproj.fold.reducer import Reducer, S
from kbproj.log.stream import Segment, Stream

E = TypeVar("E")


class Position(NamedTuple):
    generation: str = ""
    offset: int = 0
    line: int = 0
    seq: int = -1
    memo: bytes = b"{}"
    """What the translator remembers at this point."""


@dataclass
class View(Generic[S]):
    """A reducer's state at a position."""

    reducer: Reducer[S]
    state: S
    position: Position = Position()  # noqa: RUF009 - immutable

    @classmethod
    def empty(cls, reducer: Reducer[S]) -> "View[S]":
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
    return Translator if stream.kind == "session" else OwnTranslator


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
    _, offset, number, seq, memo = views[0].position
    translator: Translator | OwnTranslator = msgspec.json.decode(memo, type=translator_type(stream))
    rules = defaultdict(list)
    for view in views:
        for kind, rule in view.reducer.rules.items():
            rules[kind].append((rule, view.state, view.reducer.name))
    handler_for = translator.handlers(rules).get
    problems: list[str] = []

    def fail(message: str) -> str:
        problems.append(f"{stream.name}, line {number}: {message}")
        return message

    with closing(stream.lines(segment, offset)) as lines:
        for raw in lines:
            if raw[-1] != 10 and len(raw) <= MAX_LINE:
                break
            size, start, error = len(raw), peek(raw), None
            if start is None and offset and not raw.isspace():
                try:
                    start = peek(raw := check(raw).data)
                except BadLine as bad:
                    error = str(bad)
            if start:
                if until is not None and int(start[2]) > until:
                    break
                seq = int(start[2])
            number += 1
            produced: Any = None
            try:
                if start is None:
                    produced = None if offset else translator.start(raw)
                elif handler := handler_for(start[1]):
                    produced = handler(raw, seq, int(start[3]))
            except Exception as bad:
                error = f"seq {seq}: {bad if isinstance(bad, BadLine) else explain(bad)}"
            offset += size
            if error:
                fail(error)
            events = () if produced is None else produced if isinstance(produced, list) else (produced,)
            for event in events:
                for rule, state, name in rules.get(type(event), ()):
                    try:
                        rule(state, event)
                    except Exception as bad:
                        error = fail(f"seq {seq}: the {name} reducer failed: {explain(bad)}")
            if observe:
                _settle(views)
                time, kind_name = (int(start[3]), start[1].decode()) if start else (0, "header" if number == 1 else "?")
                observe(Step(seq, time, kind_name, raw, events, error))

    _settle(views)
    position = Position(segment.generation, offset, number, seq, msgspec.json.encode(translator))
    for view in views:
        view.position = position
    return problems


def _settle(views: Sequence[View[Any]]) -> None:
    for view in views:
        view.reducer.settle(view.state)


def events_of(stream: Stream, kinds: Collection[type[E]]) -> list[E]:
    """The events of some types, for questions about history that no projection keeps."""
    found: list[E] = []
    collector = Reducer("history", 0, Model, rules=dict.fromkeys(kinds, lambda _, event: found.append(event)))
    if segment := stream.current():
        advance(stream, segment, [View.empty(collector)])
    return found
