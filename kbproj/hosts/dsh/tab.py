"""The data behind the Knowledge tab. A request names a session; documents go by ids that only a listing gives."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from kbproj.app.outcome import Outcome
from kbproj.app.tool import Caller
from kbproj.base import jsontext
from kbproj.base.errors import KbError, explain
from kbproj.base.languages import Language, Message, translate
from kbproj.base.masking import mask, mask_all
from kbproj.base.model import Model
from kbproj.base.paths import short_hash
from kbproj.features.memory import history
from kbproj.features.memory.file import ScopeName
from kbproj.features.memory.scope import ShownEntry
from kbproj.features.memory.scopes import scope_named
from kbproj.features.search.tools import library_of
from kbproj.features.tasks import operations
from kbproj.features.tasks.book import TaskBook, public_id
from kbproj.features.vault import status
from kbproj.hosts.dsh.protocol import TabAnswer
from kbproj.markdown import disk
from kbproj.markdown.html import pages, to_html


class TabRequest(Model):
    model_config = ConfigDict(extra="forbid")

    view: Literal["tasks", "document", "memory", "history", "forget", "restore", "search", "session"]
    id: str = ""
    page: int = Field(0, ge=0)
    scope: ScopeName = "project"
    seq: int | None = None
    """For `restore`, the change whose value was shown."""
    shown: str | None = None
    """For `forget`, the text that was shown."""
    query: str = ""
    known: str = ""
    """The `tag` of the answer that the tab already shows."""


@dataclass
class Listed:
    id: str
    name: str
    purpose: str = ""
    status: str = "foreign"
    updated: str = ""
    mine: bool = False
    missing: bool = False


@dataclass
class Tasks:
    folder: str
    count: int
    updated: str | None
    documents: list[Listed]
    pages: int
    problems: list[str]


@dataclass
class Page:
    text: str
    html: str
    pages: int


@dataclass
class Scope:
    scope: ScopeName
    path: str
    entries: list[ShownEntry]
    forgotten: list[history.ShownChange]
    problems: list[str]


def _foreign_id(name: str) -> str:
    return public_id(f"/{name}")


def _tasks(caller: Caller, request: TabRequest) -> Tasks:
    found = operations.list_tasks(caller.app, caller.project)
    mine = TaskBook(caller.app, caller.project).current(caller.session.id)
    rows = [
        Listed(public_id(t.id), t.name, t.purpose, t.state, t.updated, t.id == mine, t.missing) for t in found.tasks
    ]
    rows.sort(key=lambda row: not row.mine)
    rows += [Listed(_foreign_id(name), name) for name in found.foreign]
    size = caller.app.settings.max_docs
    latest = max((task.updated for task in found.tasks), default=None)
    starts = range(0, len(rows), size)
    return Tasks(
        found.folder, len(found.tasks), latest, rows[request.page * size :][:size], len(starts), found.problems
    )


def _document_text(caller: Caller, wanted: str) -> str:
    for id in list(TaskBook(caller.app, caller.project).state.tasks):
        if public_id(id) == wanted:
            return operations.as_file(caller.app, caller.project, id)
    found = operations.list_tasks(caller.app, caller.project)
    for name in found.foreign:
        path = Path(found.folder, name)
        if _foreign_id(name) == wanted:
            saved = None if path.is_symlink() else disk.read(path)  # A link could lead to any file.
            return mask(saved.text) if saved else ""
    raise KbError(Message("there is no such document"))


def _document(caller: Caller, request: TabRequest) -> Page:
    parts = pages(_document_text(caller, request.id), caller.app.settings.max_doc_chars)
    part = "".join(parts[request.page : request.page + 1])
    return Page(part, to_html(part), len(parts))


def _memory(caller: Caller, request: TabRequest) -> list[Scope]:
    names: list[ScopeName] = ["project", "user", "team"]
    scopes = [scope_named(caller.app, caller.project, name) for name in names]
    found = [Scope(s.scope, str(s.path), s.entries(), history.forgotten(s), s.outcome.problems) for s in scopes]
    return [scope for scope in found if scope.scope != "team" or scope.entries or scope.problems]


def _history(caller: Caller, request: TabRequest) -> list[history.ShownChange]:
    return history.history(scope_named(caller.app, caller.project, request.scope), request.id)


def _forget(caller: Caller, request: TabRequest) -> Outcome:
    """Only the value that was shown goes, so a second click does nothing."""
    scope = scope_named(caller.app, caller.project, request.scope)
    with scope.editing():
        values = [entry.text for entry in scope.entries() if entry.id == request.id]
        if values and request.shown not in values:
            raise KbError(Message("the entry has changed since it was shown, so nothing was forgotten"))
        scope.forget([request.id] if values else [])
    return scope.outcome


def _restore(caller: Caller, request: TabRequest) -> Outcome:
    """The value that was shown comes back, so a second click does nothing."""
    if request.seq is None:
        raise KbError("restoring needs the seq of the value that was shown")
    scope = scope_named(caller.app, caller.project, request.scope)
    history.restore(scope, request.id, request.seq)
    return scope.outcome


_VIEWS: dict[str, Callable[[Caller, TabRequest], object]] = {
    "tasks": _tasks,
    "document": _document,
    "memory": _memory,
    "history": _history,
    "forget": _forget,
    "restore": _restore,
    "search": lambda caller, request: library_of(caller).search(request.query),
    "session": lambda caller, request: status.session_status(caller),
}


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
    """What the tab asked for, masked; or only its tag, if the tab shows just that already."""
    try:
        request = TabRequest.model_validate(body)
        result = _VIEWS[request.view](caller, request)
    except (KbError, ValueError, OSError) as error:
        return TabAnswer(error=mask(translate(explain(error), language)))
    data = _translated(result, language)
    tag = short_hash(jsontext.dumps(data).decode(), 16)
    if tag == request.known:
        return TabAnswer(tag=tag)
    is_masked_html = isinstance(result, Page)  # Masking it again could cut into its tags.
    return TabAnswer(tag=tag, data=data if is_masked_html else mask_all(data))
