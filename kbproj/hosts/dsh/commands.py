"""`kbproj install`, `uninstall`, `doctor` and `serve`."""

import os
import sys
from typing import Annotated

import typer

from kbproj.app import console
from kbproj.app.app import App
from kbproj.app.diagnostics import VERBOSE
from kbproj.app.options import Json, Yes, command_group, open_app, vault_folder
from kbproj.app.outcome import Outcome
from kbproj.base.errors import KbError, explain

EachWithPlugin = Annotated[str | None, typer.Option(metavar="NAME", help="Default: each that has the plugin.")]

commands = command_group()


def _warn_of_desktop(profile: str) -> None:
    if profile == "desktop":
        console.warn("Close DSH Desktop first: it manages this profile. If it is open now, close it and repeat this.")


def _offer_import(app: App, yes: bool) -> None:
    folders = [folder for folder in app.home.glob("sessions/*/*") if not app.store.session(folder.name).folder.is_dir()]
    if not folders:
        return
    earlier = console.plural(len(folders), "earlier session")
    if not (yes or (sys.stdin.isatty() and console.confirm(f"DSH has {earlier}. Import now, for recall?"))):
        console.say(f"`kbproj import` brings in DSH's {earlier}.")
        return
    from kbproj.features.care.importing import import_logs

    with console.progress() as progress:
        result = import_logs(app, [app.home / "sessions"], progress=progress)
    console.say(f"Imported {console.plural(len(result.sessions), 'session')}.")
    console.report(result)


@commands.command()
def install(
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Default: each of DSH's own that exists.")] = None,
    vault: Annotated[str | None, typer.Option(metavar="DIR", help="A folder of notes to index and guard.")] = None,
    yes: Yes = False,
) -> None:
    """Install or upgrade the DSH plugin."""
    from kbproj.hosts.dsh import installer
    from kbproj.hosts.dsh.bundle import Installation
    from kbproj.hosts.dsh.profile import existing, usual

    def replace(plugin: str) -> bool:
        question = f"{plugin} is enabled, and kbproj replaces it. Carry over its settings and disable it?"
        return yes or console.confirm(question)

    outcome, folder = Outcome(), None if vault is None else vault_folder(vault)
    with open_app() as app:
        names = usual(app.home) if profile is None else [profile]
        for name in names:
            _warn_of_desktop(name)
            try:
                console.say("\n".join(installer.install(app, name, folder, replace)))
            except KbError as error:  # The other profiles go on.
                outcome.problems.append(explain(error))
        console.conclude(outcome)
        if profile is None and (others := [name for name in existing(app.home) if name not in names]):
            console.say(f"Left alone: {', '.join(others)}. Name one with --profile to install there too.")
        if Installation.is_temporary():
            console.warn("This kbproj runs from a cache, and DSH loses it when that is cleaned. Use `uv tool install`.")
        _offer_import(app, yes)
        if not app.settings.vault_root:
            console.say("To guard a vault of notes, install again with --vault DIR.")
    console.say("\nNext: restart DSH, send any message, and open the Knowledge tab.")


@commands.command()
def uninstall(profile: EachWithPlugin = None) -> None:
    """Remove the DSH plugin and keep the data."""
    from kbproj.hosts.dsh import installer
    from kbproj.hosts.dsh.profile import with_plugin

    with open_app() as app:
        for name in [profile] if profile else with_plugin(app.home) or ["web"]:
            _warn_of_desktop(name)
            console.say("\n".join(installer.uninstall(app, name)))
    console.say("Restart DSH if it is running.")


@commands.command()
def doctor(profile: EachWithPlugin = None, json: Json = False) -> None:
    """Check the chain from DSH to the log, and name each fix."""
    from kbproj.hosts.dsh.doctor import examine

    with open_app() as app:
        findings = examine(app, profile)
    if json:
        console.emit(findings)
    else:
        for finding in findings:
            console.say(f"{'ok   ' if finding.ok else 'FAULT'} {finding.check}: {finding.detail}")
            if finding.fix:
                console.say(f"      fix: {finding.fix}")
    if not all(finding.ok for finding in findings):
        raise typer.Exit(1)


@commands.command()
def serve(verbose: Annotated[bool, typer.Option("--verbose", help="Show each request on stderr.")] = False) -> None:
    """Run the sidecar. The plugin starts it."""
    from kbproj.hosts.dsh import sidecar

    if verbose:
        os.environ[VERBOSE] = "1"
    with open_app() as app:
        sidecar.serve(app)
