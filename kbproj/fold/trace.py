"""Event by event: which projection changed, and how."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from kbproj.fold.engine import Step, View, advance
from kbproj.fold.reducer import Reducer
from kbproj.fold.watched import watched
from kbproj.log.stream import Stream


class Change(NamedTuple):
    """A value in a projection's state that an event changed."""

    projection: str
    path: str
    before: Any
    after: Any


def trace(stream: Stream, reducers: Sequence[Reducer[Any]], report: Callable[[Step, list[Change]], None]) -> None:
    """Fold a stream, and report each line with the changes that it made."""
    views = [View.empty(reducer) for reducer in reducers]
    copies = [deepcopy(view.state) for view in views]

    def observe(step: Step) -> None:
        changes: list[Change] = []
        for view, copy in zip(views, copies, strict=True):
            if any(type(event) in view.reducer.rules for event in step.events):
                changes += _Comparison(view.reducer).of_models(copy, view.state, "")
                fields = vars(view.state)
                fields.update({name: watched(value) for name, value in fields.items()})
        report(step, changes)

    advance(stream, stream.existing(), views, observe=observe)


class _Comparison:
    """Finds where a state differs from a copy of it, and brings the copy up to date as it goes."""

    def __init__(self, reducer: Reducer[Any]) -> None:
        self.reducer = reducer

    def of_models(self, copy: BaseModel, state: BaseModel, path: str) -> Iterator[Change]:
        for name, field in type(state).model_fields.items():
            if field.repr:
                yield from self.of_member(vars(copy), name, vars(copy)[name], vars(state)[name], f"{path}.{name}")

    def of_dicts(self, copy: dict[Any, Any], state: dict[Any, Any], path: str) -> Iterator[Change]:
        reached = getattr(state, "reached", None)
        if reached is None or len(state) < len(copy):
            reached = [*copy, *state]
        for key in dict.fromkeys(reached):
            if key in state:
                yield from self.of_member(copy, key, copy.get(key), state[key], f"{path}.{key}")
            elif key in copy:
                yield self.change(f"{path}.{key}", copy.pop(key), None)

    def of_lists(self, copy: list[Any], state: list[Any], path: str) -> Iterator[Change]:
        reached = getattr(state, "reached", None)
        if reached is None or len(state) < len(copy):
            reached = range(len(state))
        places = sorted({*reached, *range(len(copy), len(state))})
        while len(copy) > len(state):
            yield self.change(f"{path}[{len(copy) - 1}]", copy.pop(), None)
        copy += [None] * (len(state) - len(copy))
        for at in places:
            yield from self.of_member(copy, at, copy[at], state[at], f"{path}[{at}]")

    def of_member(self, copy: Any, key: Any, old: Any, new: Any, path: str) -> Iterator[Change]:
        if isinstance(old, list) and isinstance(new, list):
            yield from self.of_lists(old, new, path)
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from self.of_dicts(old, new, path)
        elif isinstance(old, BaseModel) and type(old) is type(new):
            yield from self.of_models(old, new, path)
        elif old != new:
            yield self.change(path, old, new)
            copy[key] = deepcopy(new)

    def change(self, path: str, before: Any, after: Any) -> Change:
        return Change(self.reducer.name, path.lstrip("."), to_jsonable_python(before), to_jsonable_python(after))
