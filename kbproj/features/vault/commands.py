"""`kbproj status`, `check` and `why`."""

from typing import Annotated

import typer

from kbproj.app import console
from kbproj.app.options import At, Json, Session, Vault, command_group, open_app
from kbproj.base.errors import KbError
from kbproj.features.vault import status as standing
from kbproj.features.vault.check import run_check

commands = command_group()


@commands.command()
def status(
    clear: Annotated[bool, typer.Option("--clear", help="Dismiss the faults recorded so far.")] = False,
    json: Json = False,
    vault: Vault = None,
) -> None:
    """Show the vault's index and any recorded faults."""
    with open_app(vault) as app:
        if clear:
            app.store.faults.clear_under("")
        found = standing.status(app)
        has_vault = bool(app.settings.vault_root)
    if json:
        console.emit(found)
    else:
        _show_status(found, has_vault)
    if found.faults:
        raise typer.Exit(1)


def _show_status(found: standing.Status, has_vault: bool) -> None:
    console.say(f"Store: {found.store}")
    if found.vault:
        console.say(f"Vault: {console.plural(found.vault.notes, 'note')}. The model is told:\n\n{found.vault.index}\n")
        if found.vault.warning:
            console.say(found.vault.warning)
    else:
        console.say("Vault: unreadable" if has_vault else "Vault: none; see `kbproj install --vault DIR`")
    console.say(f"Faults: {len(found.faults)}" + ("; `kbproj status --clear` dismisses them" if found.faults else ""))
    for fault in found.faults:
        console.say(f"  {fault.time}  {fault.message}")


@commands.command()
def check(
    strict: Annotated[bool, typer.Option("--strict", help="Let warnings fail too.")] = False,
    json: Json = False,
    vault: Vault = None,
) -> None:
    """Run the vault's own check script."""
    with open_app(vault) as app:
        if not app.settings.vault_root:
            raise KbError("no vault is set; pass --vault DIR, or run `kbproj install --vault DIR`")
        result = run_check(app.settings, strict)
    if json:
        console.emit(result)
    elif result.message:
        console.say(f"{result.verdict}: {result.message}")
    else:
        counts = ", ".join(f"{kind}: {count}" for kind, count in result.counts.items())
        console.say(f"{result.verdict} (files: {'?' if result.scanned is None else result.scanned}, {counts})")
        for kind, details in result.details.items():
            console.say("\n  ".join([f"{kind}:", *details]))
    if result.verdict != "passed":
        raise typer.Exit(1)


@commands.command()
def why(session: Session, at: At = None, json: Json = False, vault: Vault = None) -> None:
    """Explain a session's guard and context from the log."""
    from kbproj.features.vault.why import why as explain

    with open_app(vault) as app:
        found = explain(app, session, at)
    if json:
        console.emit(found)
        return
    console.say(f"Session {found.session} after event {found.seq}\n")
    console.say(f"The guard is {'open' if found.guard.open else 'shut'}: {found.guard.en}.")
    for cause in found.guard.events:
        console.say(f"  #{cause.seq} {cause.what}")
    console.say("\n" + "\n".join(f"<{tag}>: {reason}." for tag, reason in found.context.blocks.items()))
    for cause in found.context.events:
        console.say(f"  #{cause.seq} {cause.what}")
