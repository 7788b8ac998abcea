"""What a projection is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel

S = TypeVar("S", bound=BaseModel)
E = TypeVar("E")

StreamKind = Literal["session", "workspace", "user"]


@dataclass(eq=False)
class Reducer(Generic[S]):
    """A name, a version, a state, and one rule for each event type that it reads.

    Rules change the state in place, and use no clock, disk or settings. Raise the version whenever a rule or the
    state changes: old checkpoints are then refolded.
    """

    name: str
    version: int
    state: type[S]
    streams: tuple[StreamKind, ...] = ("session",)
    rules: dict[type, Callable[[S, Any], None]] = field(default_factory=dict)
    settle: Callable[[S], None] = lambda state: None
    """Runs after each batch, for work that only the last of several events needs. Batch sizes must not show."""

    def on(self, event: type[E]) -> Callable[[Callable[[S, E], None]], Callable[[S, E], None]]:
        """A decorator that makes a function the rule for a type of event."""

        def register(rule: Callable[[S, E], None]) -> Callable[[S, E], None]:
            if event in self.rules:
                raise ValueError(f"the {self.name} reducer already has a rule for {event.__name__}")
            self.rules[event] = rule
            return rule

        return register

    def fold(self, *events: object, state: S | None = None) -> S:
        """The state after some events, from an empty one or from `state`. Tests use it."""
        state = self.state() if state is None else state
        for event in events:
            if rule := self.rules.get(type(event)):
                rule(state, event)
        self.settle(state)
        return state
