"""What the model's tools and `/kb` do and say."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from kbproj.app import status, tasks
from kbproj.app.calls import MemoryCall, TaskCall
from kbproj.app.core import App, Outcome
from kbproj.app.memory import scopes
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.masking import mask
from kbproj.documents.markdown import macro
from kbproj.documents.task_format import SECTIONS
from kbproj.dsh.declarations import TOOLS, CheckCall, MemorySearchCall, NoArguments, SearchCall
from kbproj.dsh.tap import Tap
from kbproj.vault.live import LiveIndex

if TYPE_CHECKING:
    from kbproj.app.searching import Library


@dataclass
class Caller:
    """A session's request, and what the sidecar has for answering it."""

    app: App
    tap: Tap
    vault: LiveIndex | None
    library: Callable[[], "Library"]
    health: dict[str, Any]
    """The plugin's view of the tap."""
    call: str = ""

    @property
    def workspace(self) -> str:
        if not self.tap.workspace:
            raise KbError("this session has no workspace")
        return self.tap.workspace


def _say(reply: str, **values: Any) -> str:
    return mask(macro("kbproj.dsh", "replies.j2", reply)(**values)).strip()


def knowledge_base(caller: Caller, call: TaskCall) -> str:
    app, workspace = caller.app, caller.workspace
    if call.action == "list":
        return _say("task_list", found=tasks.list_tasks(app, workspace))
    if call.action == "read":
        return _say("task", found=tasks.read_task(app, workspace, call.task, caller.tap.id))
    origin, started = caller.tap.origin(caller.call)
    written = tasks.write_task(app, workspace, call, origin, started or clock.now())
    return _say("task_written", written=written, titles=SECTIONS)


def memory(caller: Caller, call: MemoryCall) -> str:
    outcome = Outcome()
    if call.action == "read":
        found = scopes(caller.app, caller.workspace, call.scope, outcome)
        entries = [entry for scope in found for entry in scope.entries(call.key)]
        return _say("entries", entries=entries, notes=outcome.problems)
    from kbproj.app.searching import near_duplicates

    [scope] = scopes(caller.app, caller.workspace, call.scope or "project", outcome)
    origin, started = caller.tap.origin(caller.call)
    with scope.editing():
        old = [scope.describe("", entry) for entry in scope.apply(call, origin, started or clock.now())]
    if call.action == "forget":
        return _say("forgotten", entries=old, notes=outcome.problems)
    written = scope.id_of(call.key, call.text or "")
    similar = near_duplicates([entry for entry in scope.entries() if entry["id"] != written], call.text or "")
    return _say("remembered", scope=scope.scope, replaced=old, similar=similar, notes=outcome.problems)


def memory_search(caller: Caller, call: MemorySearchCall) -> str:
    from kbproj.app.searching import search_memory

    found = search_memory(caller.app, scopes(caller.app, caller.workspace, call.scope), call.query)
    return _say("entries", entries=found["entries"], notes=found["notes"], verdict=found["verdict"])


def kb_search(caller: Caller, call: SearchCall) -> str:
    return _say("search", answer=caller.library().search(call.query, call.max_passages))


def kb_index(caller: Caller, call: NoArguments) -> str:
    return _say("index", found=caller.library().index())


def kb_stats(caller: Caller, call: NoArguments) -> str:
    return _say("index", found=caller.library().stats())


def kb_status(caller: Caller, call: NoArguments | None = None) -> str:
    found, session = status.status(caller.app, caller.vault), status.session_status(caller.app, caller.tap.guard)
    return _say("status", found=found, session=session, health=caller.health, settings=caller.app.settings)


def kb_check(caller: Caller, call: CheckCall) -> str:
    from kbproj.vault.check import run_check

    if not caller.app.settings.vault_root:
        return _say("no_vault")
    return _say("check", result=run_check(caller.app.settings, bool(call.strict)))


_HANDLERS: list[Callable[[Caller, Any], str]] = [
    knowledge_base, memory, memory_search, kb_search, kb_index, kb_stats, kb_status, kb_check
]  # fmt: skip
WRITERS = ("knowledge_base", "memory")
"""These wait their turn behind the workspace's other writes."""


def run_tool(caller: Caller, name: str, arguments: object) -> str:
    handler = next(handler for handler in _HANDLERS if handler.__name__ == name)
    return handler(caller, TOOLS[name][0].model_validate(arguments))


def run_command(caller: Caller, line: str) -> str:
    """`refresh` and `forget` take effect through DSH's own record of the command, which the reducers read."""
    match line.lower().split():
        case [] | ["status"]:
            return kb_status(caller)
        case ["check", *options] if set(options) <= {"strict", "--strict"}:
            return kb_check(caller, CheckCall(strict=bool(options)))
        case ["refresh"]:
            if caller.vault:
                caller.vault.invalidate()
            return _say("refreshed")
        case ["contract" | "forget" as action]:
            session = status.session_status(caller.app, caller.tap.guard)
            return _say("contract", found=session["contract"], forgot=action == "forget")
    raise KbError(_say("usage"))
