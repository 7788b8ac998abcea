"""Answers a request of the tab: in DSH's language, masked, and only if the answer is news."""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel

from kbproj.app.tool import Caller
from kbproj.base import jsontext
from kbproj.base.errors import KbError, explain
from kbproj.base.languages import Language, translate
from kbproj.base.masking import mask, mask_all
from kbproj.base.paths import short_hash
from kbproj.hosts.dsh.protocol import TabAnswer
from kbproj.hosts.dsh.tab import memory, session, tasks
from kbproj.hosts.dsh.tab.request import TabRequest

View = Callable[[Caller, TabRequest], object]

SEARCHING = ("search", "excerpt", "turns", "turn")
"""These views load the text engine, and only when they are asked for."""

_VIEWS: dict[str, View] = {
    "tasks": tasks.listed,
    "task": tasks.one,
    "document": tasks.document,
    "source": tasks.source,
    "set-status": tasks.set_status,
    "memory": memory.listed,
    "values": memory.values,
    "save": memory.save,
    "pin": memory.pin,
    "forget": memory.forget,
    "restore": memory.restore,
    "session": session.overview,
    "dismiss": session.dismiss,
}


def _view(name: str) -> View:
    if name in _VIEWS:
        return _VIEWS[name]
    from kbproj.hosts.dsh.tab import history, search

    views: dict[str, View] = {
        "search": search.hits,
        "excerpt": search.excerpt,
        "turns": history.turns,
        "turn": history.turn,
    }
    if name not in views:
        raise KbError(f"there is no view {name!r}")
    return views[name]


def _translated(value: Any, language: Language) -> Any:
    """A result as JSON data, with each message in DSH's language."""
    if is_dataclass(value) or isinstance(value, BaseModel):
        value = vars(value)
    if isinstance(value, dict):
        return {name: _translated(member, language) for name, member in value.items()}
    if isinstance(value, list):
        return [_translated(member, language) for member in value]
    return translate(value, language)


def answer(caller: Caller, body: object, language: Language) -> TabAnswer:
    """What the tab asked for; or only its tag, if the tab shows just that already."""
    try:
        request = TabRequest.model_validate(body)
        result = _view(request.view)(caller, request)
    except (KbError, ValueError, OSError) as error:
        return TabAnswer(error=mask(translate(explain(error), language)))
    data = _translated(result, language)
    tag = short_hash(jsontext.dumps(data).decode(), 16)
    if tag == request.known:
        return TabAnswer(tag=tag)
    is_masked_html = isinstance(result, tasks.Page)  # Masking it again could cut into its tags.
    return TabAnswer(tag=tag, data=data if is_masked_html else mask_all(data))
