"""The data behind the Knowledge tab. A request names a session; documents go by ids that only a listing gives."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import orjson
from pydantic import ConfigDict, Field

from kbproj.app import status, tasks
from kbproj.app.calls import ScopeName
from kbproj.app.memory import scopes
from kbproj.app.task_book import TaskBook
from kbproj.base import clock
from kbproj.base.errors import KbError, explain
from kbproj.base.masking import mask
from kbproj.base.model import Model
from kbproj.base.paths import short_hash
from kbproj.documents import disk
from kbproj.documents.html import pages, to_html
from kbproj.dsh.tools import Caller


class TabRequest(Model):
    model_config = ConfigDict(extra="forbid")

    view: Literal["tasks", "document", "memory", "history", "forget", "restore", "search", "session"]
    id: str = ""
    page: int = Field(0, ge=0)
    scope: ScopeName = "project"
    seq: int | None = None
    query: str = ""
    known: str = ""
    """The `tag` of the answer that the tab already shows."""


def _documents(caller: Caller) -> tuple[str, list[dict[str, Any]], list[str]]:
    found = tasks.list_tasks(caller.app, caller.workspace)
    mine = TaskBook(caller.app, caller.workspace).current(caller.tap.id)
    rows = [
        task | {"id": short_hash(task["id"], 16), "task": task["id"], "mine": task["id"] == mine}
        for task in found["tasks"]
    ]
    rows += [
        {"id": short_hash(f"/{name}", 16), "name": name, "file": name, "foreign": True} for name in found["foreign"]
    ]
    return found["folder"], rows, found["problems"]


def _tasks(caller: Caller, request: TabRequest) -> dict[str, Any]:
    folder, rows, problems = _documents(caller)
    size = caller.app.settings.max_docs
    count = sum("task" in row for row in rows)
    updated = rows[0]["updated"] if count else None
    rows.sort(key=lambda row: not row.get("mine"))
    shown = [
        {key: row.get(key) for key in ("id", "purpose", "status", "updated", "mine", "foreign")}
        | {"name": mask(row["name"])}
        for row in rows[request.page * size :][:size]
    ]
    return {
        "folder": folder,
        "count": count,
        "updated": updated,
        "documents": shown,
        "pages": -(-len(rows) // size),
        "problems": problems,
    }


def _document(caller: Caller, request: TabRequest) -> dict[str, Any]:
    folder, rows, _ = _documents(caller)
    if (row := next((row for row in rows if row["id"] == request.id), None)) is None:
        raise KbError("there is no such document")
    if "task" in row:
        text = tasks.task_text(caller.app, caller.workspace, row["task"])
    else:
        path = Path(folder, row["file"])
        saved = None if path.is_symlink() else disk.read(path)  # A link could lead to any file.
        text = mask(saved.text) if saved else ""
    parts = pages(text, caller.app.settings.max_doc_chars)
    part = "".join(parts[request.page : request.page + 1])
    return {"text": part, "html": to_html(part), "pages": len(parts)}


def _memory(caller: Caller, request: TabRequest) -> dict[str, Any]:
    found = scopes(caller.app, caller.workspace)
    return {
        "scopes": [
            {"scope": s.scope, "path": str(s.path), "entries": s.entries(), "forgotten": s.forgotten()}
            for s in found[::-1]
        ]
    }


def _history(caller: Caller, request: TabRequest) -> dict[str, Any]:
    return {"changes": scopes(caller.app, caller.workspace, request.scope)[0].history(request.id)}


def _change_memory(caller: Caller, request: TabRequest) -> dict[str, Any]:
    [scope] = scopes(caller.app, caller.workspace, request.scope)
    if request.view == "restore":
        scope.restore(request.id, request.seq)
    else:
        with scope.editing():
            scope.forget(request.id, None, None, clock.now())
    return {"problems": scope.outcome.problems}


def _search(caller: Caller, request: TabRequest) -> dict[str, Any]:
    return asdict(caller.library().search(request.query))


def _session(caller: Caller, request: TabRequest) -> dict[str, Any]:
    faults = status.status(caller.app, None)["faults"]
    return status.session_status(caller.app, caller.tap.guard) | {"health": caller.health, "faults": faults[:20]}


_VIEWS: dict[str, Callable[[Caller, TabRequest], dict[str, Any]]] = {
    "tasks": _tasks,
    "document": _document,
    "memory": _memory,
    "history": _history,
    "forget": _change_memory,
    "restore": _change_memory,
    "search": _search,
    "session": _session,
}


def answer(caller: Caller, body: object) -> dict[str, Any]:
    try:
        request = TabRequest.model_validate(body)
        data = _VIEWS[request.view](caller, request)
    except (KbError, ValueError, OSError) as error:
        return {"error": mask(explain(error))}
    tag = short_hash(orjson.dumps(data).decode(), 16)
    return {"tag": tag} if tag == request.known else {"tag": tag, "data": data}
