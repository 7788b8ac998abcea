"""Event by event: which projection changed, and how."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from kbproj.fold.engine import Step, View, advance
from kbproj.fold.reducer import Reducer
from kbproj.log.stream import Stream


class Change(NamedTuple):
    projection: str
    path: str
    before: Any
    after: Any


def trace(stream: Stream, reducers: Sequence[Reducer[Any]], report: Callable[[Step, list[Change]], None]) -> None:
    views = [View.empty(reducer) for reducer in reducers]
    copies = [deepcopy(vars(view.state)) for view in views]

    def observe(step: Step) -> None:
        changes = []
        for view, copy in zip(views, copies, strict=True):
            if any(type(event) in view.reducer.rules for event in step.events):
                fields = vars(view.state)
                changes += [Change(view.reducer.name, *change) for change in _follow(copy, fields, "")]
                fields |= {name: _watched(value) for name, value in fields.items()}
        report(step, changes)

    advance(stream, stream.existing(), views, observe=observe)


def _watching(container: Any, by_key: str, harmless: str) -> Any:
    """A list or dict type that notes the keys that a rule touched, so that a step costs no more as a state grows."""

    def spy(name: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any, **named: Any) -> Any:
            if name not in by_key.split() or isinstance(args[0], slice):
                self.touched = None
            elif self.touched is not None:
                self.touched.append(args[0] % (len(self) or 1) if container is list else args[0])
            return getattr(container, name)(self, *args, **named)

        return method

    spied = set(vars(container)) - set(vars(object)) - {"__len__", "__class_getitem__", *harmless.split()}
    return type(container.__name__, (container,), {name: spy(name) for name in spied} | {"touched": None})


_WATCHING: dict[type, Any] = {
    list: _watching(list, "__getitem__ __setitem__", "append extend"),
    dict: _watching(dict, "__getitem__ __setitem__ __delitem__ get pop setdefault", "__contains__"),
}


def _watched(value: Any) -> Any:
    if type(value) in _WATCHING:
        value = _WATCHING[type(value)](value)
    if hasattr(value, "touched"):
        value.touched = []
    return value


def _follow(copy: Any, state: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Yield the differences between two dicts or two lists, and bring `copy` up to date as they are found."""
    touched = getattr(state, "touched", None)
    if isinstance(state, dict):
        keys = list(dict.fromkeys([*copy, *state] if touched is None else touched))
        pairs = [(f"{path}.{key}".lstrip("."), key, copy.get(key), state.get(key)) for key in keys]
        for key in keys:
            if key not in state:
                copy.pop(key, None)
    else:
        while len(copy) > len(state):
            yield f"{path}[{len(copy) - 1}]", to_jsonable_python(copy.pop()), None
        keys = sorted({*(range(len(copy)) if touched is None else touched), *range(len(copy), len(state))})
        copy += [None] * (len(state) - len(copy))
        pairs = [(f"{path}[{key}]", key, copy[key], state[key]) for key in keys if key < len(state)]
    for where, key, old, new in pairs:
        if isinstance(old, BaseModel) and type(old) is type(new):
            yield from _follow(vars(old), vars(new), where)
        elif isinstance(old, dict | list) and isinstance(new, type(old)):
            yield from _follow(old, new, where)
        elif old != new:
            yield where, to_jsonable_python(old), to_jsonable_python(new)
            if isinstance(state, list) or key in state:
                copy[key] = deepcopy(new)
