"""`task …`, `memory …` and `watch`."""

from argparse import Namespace
from typing import Any

import orjson

from kbproj.app import tasks
from kbproj.app.core import App, Outcome
from kbproj.app.memory import Memory, scopes
from kbproj.base import clock
from kbproj.base.errors import KbError
from kbproj.base.masking import excerpt, mask_entry
from kbproj.cli.output import conclude, emit, say, table, warn
from kbproj.cli.projector import report_files
from kbproj.events.own import Entry


def _show(rows: list[dict[str, Any]], columns: str, args: Namespace, nothing: str) -> None:
    if args.json:
        emit(rows)
    elif rows:
        table(columns.upper().split(), [[row[column] for column in columns.split()] for row in rows])
    else:
        warn(nothing)


def task_list(app: App, args: Namespace) -> int:
    found = tasks.list_tasks(app, app.workspace_at(args.workspace))
    if args.json:
        emit(found)
    else:
        _show(found["tasks"], "name status updated file purpose", args, f"{found['folder']} has no tasks yet.")
    return conclude(
        Outcome(notes=[f"{name} is no task document" for name in found["foreign"]], problems=found["problems"])
    )


def task_show(app: App, args: Namespace) -> int:
    found = tasks.read_task(app, app.workspace_at(args.workspace), args.name)
    emit(found) if args.json else say(found["text"].rstrip("\n"))
    return 0


def task_history(app: App, args: Namespace) -> int:
    changes = list(tasks.task_history(app, app.workspace_at(args.workspace), args.name))
    if args.json:
        emit(changes)
        return 0
    for change in changes:
        origin = change.pop("origin", None)
        who = f" by session {origin['session']}, turn {origin['turn']}" if origin else ""
        say(f"#{change.pop('seq')} {change.pop('time')} {change.pop('type').removeprefix('task/')}{who}")
        for field, value in change.items():
            say(f"    {field}: {value if isinstance(value, str) else orjson.dumps(value).decode()}")
    return 0


def task_rename(app: App, args: Namespace) -> int:
    return report_files(tasks.rename_task(app, app.workspace_at(args.workspace), args.name, args.new_name), args)


def _scopes(app: App, args: Namespace, default: str | None = None) -> list[Memory]:
    return scopes(app, app.workspace_at(args.workspace), args.scope or default, Outcome())


def memory_list(app: App, args: Namespace) -> int:
    found = _scopes(app, args)
    _show(
        [entry for memory in found for entry in memory.entries()], "scope key src time text", args, "Memory is empty."
    )
    return conclude(found[0].outcome)


def memory_history(app: App, args: Namespace) -> int:
    found = _scopes(app, args)
    changes = [change for memory in found for change in memory.history(args.key)]
    for change in () if args.json else changes:
        change["action"] += "" if change["applied"] else " (overruled)"
    _show(changes, "scope seq time action src session turn key text", args, "There is no such history.")
    return conclude(found[0].outcome)


def _report(memory: Memory, args: Namespace, action: str, entries: list[Entry]) -> int:
    texts = [excerpt(mask_entry(entry.key, entry.text), 500) for entry in entries]
    if args.json:
        emit({"scope": memory.scope, action: texts} | vars(memory.outcome))
    else:
        say("\n".join(f"{action}: {text}" for text in texts) or f"Saved to {memory.scope} memory.")
    return conclude(memory.outcome)


def memory_set(app: App, args: Namespace) -> int:
    [memory] = _scopes(app, args, "project")
    with memory.editing():
        old = memory.set(args.key, args.text, None, clock.now())
    return _report(memory, args, "replaced", [old] if old else [])


def memory_forget(app: App, args: Namespace) -> int:
    [memory] = _scopes(app, args, "project")
    with memory.editing():
        gone = memory.forget(args.key, args.query, None, clock.now())
    if not gone:
        raise KbError(f"{memory.scope} memory has no such entry; see `kbproj memory list`, and --scope and --query")
    return _report(memory, args, "forgot", gone)


def memory_restore(app: App, args: Namespace) -> int:
    [memory] = _scopes(app, args, "project")
    return _report(memory, args, "restored", [memory.restore(args.key, args.seq)])


def watch(app: App, args: Namespace) -> int:
    from kbproj.app.watch import watch_workspace

    workspace = app.workspace_at(args.workspace)
    warn(f"Recording hand edits to the task documents and memory of {workspace}. Ctrl+C stops.")
    watch_workspace(app, workspace, conclude)
    return 0
