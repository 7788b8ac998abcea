"""`kbproj memory …`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kbproj.app import console
from kbproj.app.options import Json, Workspace, command_group, open_project
from kbproj.app.outcome import Outcome
from kbproj.base.errors import KbError, UsageError
from kbproj.base.masking import MASK, excerpt, mask
from kbproj.features.memory import history as past
from kbproj.features.memory.file import ScopeName
from kbproj.features.memory.scope import Memory, ShownEntry
from kbproj.features.memory.scopes import scope_named, scopes

if TYPE_CHECKING:
    from kbproj.features.memory.seen import Seen

Scopes = Annotated[ScopeName | None, typer.Option(help="Which memory. Default: all.")]
Scope = Annotated[ScopeName | None, typer.Option(help="Which memory. Default: project.")]

memory = command_group("Read and change long-term memory.")
commands = command_group()
commands.add_typer(memory, name="memory")


def _report(scope: Memory, action: str, entries: list[ShownEntry], json: bool, **more: Any) -> None:
    texts = [excerpt(entry.text, 500) for entry in entries]
    if json:
        console.emit({"scope": scope.scope, action: texts, **more} | vars(scope.outcome))
    else:
        console.say("\n".join(f"{action}: {text}" for text in texts) or f"Saved to {scope.scope} memory.")
    console.conclude(scope.outcome)


def _flagged(entry: ShownEntry) -> ShownEntry:
    flags = [flag for flag in ("pinned", "disputed") if getattr(entry, flag)]
    return replace(entry, src=", ".join([entry.src, *flags]))


@memory.command("list")
def list_entries(json: Json = False, workspace: Workspace = None, scope: Scopes = None) -> None:
    """List the entries."""
    outcome = Outcome()
    with open_project(workspace) as (app, project):
        entries = [entry for found in scopes(app, project, scope, outcome) for entry in found.entries()]
    shown = entries if json else [_flagged(entry) for entry in entries]
    console.listing(shown, "scope key src time text", as_json=json, if_empty="Memory is empty.")
    console.conclude(outcome)


@memory.command("set")
def set_entry(key: str, text: str, json: Json = False, workspace: Workspace = None, scope: Scope = None) -> None:
    """Add or replace an entry."""
    with open_project(workspace) as (app, project):
        found = scope_named(app, project, scope)
        with found.editing():
            old = found.set(key, text)
    if mask(text, key=key) != text:
        found.outcome.notes.append(f"a credential in the text is written and shown as {MASK}")
    _report(found, "replaced", [old] if old else [], json)


@memory.command()
def forget(
    key: Annotated[str | None, typer.Argument()] = None,
    query: Annotated[str | None, typer.Option(metavar="TEXT", help="Every entry that holds these words.")] = None,
    erase: Annotated[bool, typer.Option("--erase", help="Also erase every value that it has had.")] = False,
    json: Json = False,
    workspace: Workspace = None,
    scope: Scope = None,
) -> None:
    """Forget an entry. It stays in the history unless it is erased."""
    if (key is None) == (query is None) or (erase and key is None):
        raise UsageError("give either a key or --query; --erase takes a key")
    with open_project(workspace) as (app, project):
        found = scope_named(app, project, scope)
        if key is not None and erase:
            _report_erased(found, past.erase(found, key), json)
            return
        with found.editing():
            gone = found.forget(found.matching(query or "") if key is None else [found.require(key)])
    if not gone:
        raise KbError(f"no entry of {found.scope} memory holds these as whole words; see `kbproj memory list`")
    _report(found, "forgot", gone, json)


def _report_erased(scope: Memory, erased: past.Erased, json: bool) -> None:
    if json:
        console.emit({"scope": scope.scope} | vars(erased) | vars(scope.outcome))
    else:
        console.say(f"Erased {console.plural(erased.values, 'value')} from {scope.scope} memory and its history.")
        if erased.sessions:
            console.say("These sessions' logs, and the turns shown from them, hold one (`kbproj purge --session ID`):")
            console.say("\n".join(f"  {session}" for session in erased.sessions))
    console.conclude(scope.outcome)


def _show_seen(changes: list[past.ShownChange], sightings: list[list["Seen"]], json: bool) -> None:
    if json:
        console.emit([vars(change) | {"seen": seen} for change, seen in zip(changes, sightings, strict=True)])
        return
    for change, sessions in zip(changes, sightings, strict=True):
        console.say(f"{change.time}  {change.action}  {change.key or '-'}: {excerpt(change.text, 200)}")
        for seen in sessions:
            changed = ", ".join(seen.changed) or "nothing"
            console.say(f"    given to {seen.session} in turn {seen.turn} ({seen.time}), which then changed {changed}")


@memory.command()
def history(
    key: Annotated[str | None, typer.Argument()] = None,
    json: Json = False,
    workspace: Workspace = None,
    scope: Scopes = None,
    seen: Annotated[bool, typer.Option("--seen", help="Also who was given each value, and what they changed.")] = False,
) -> None:
    """Show who set each value and when."""
    outcome = Outcome()
    with open_project(workspace) as (app, project):
        logged = [found for found in scopes(app, project, scope, outcome) if scope or found.scope != "team"]
        changes = [change for found in logged for change in past.history(found, key)]
        if seen:
            from kbproj.features.memory.seen import seen_by

            _show_seen(changes, seen_by(app, project, changes), json)
            console.conclude(outcome)
            return
    columns = "scope seq time action applied src session turn key text"
    console.listing(changes, columns, as_json=json, if_empty="There is no such history.")
    console.conclude(outcome)


@memory.command()
def restore(
    key: str,
    seq: Annotated[int | None, typer.Option(min=0, help="The value of this change, as `history` numbers them.")] = None,
    json: Json = False,
    workspace: Workspace = None,
    scope: Scope = None,
) -> None:
    """Bring back an earlier value."""
    with open_project(workspace) as (app, project):
        found = scope_named(app, project, scope)
        _report(found, "restored", [past.restore(found, key, seq)], json)


def _set_pin(key: str, pinned: bool, json: bool, workspace: str | None, scope: ScopeName | None) -> None:
    with open_project(workspace) as (app, project):
        found = scope_named(app, project, scope)
        with found.editing():
            entry = found.pin(key, pinned)
    _report(found, "pinned" if pinned else "unpinned", [entry], json)


@memory.command()
def pin(key: str, json: Json = False, workspace: Workspace = None, scope: Scope = None) -> None:
    """Send an entry to every session, however many newer ones there are."""
    _set_pin(key, True, json, workspace, scope)


@memory.command()
def unpin(key: str, json: Json = False, workspace: Workspace = None, scope: Scope = None) -> None:
    """Let an entry take its turn with the others again."""
    _set_pin(key, False, json, workspace, scope)
