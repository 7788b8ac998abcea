"""`kbproj install`, `uninstall`, `doctor` and `serve`."""

import os
from typing import Annotated

import typer

from kbproj.app import console
from kbproj.app.diagnostics import VERBOSE
from kbproj.app.options import Json, Yes, command_group, open_app, vault_folder

Profile = Annotated[str, typer.Option(metavar="NAME", help="The DSH profile.")]

commands = command_group()


def _warn_of_desktop(profile: str) -> None:
    if profile == "desktop":
        console.warn("Close DSH Desktop first: it manages this profile. If it is open now, close it and repeat this.")


@commands.command()
def install(
    profile: Profile = "web",
    vault: Annotated[str | None, typer.Option(metavar="DIR", help="A folder of notes to index and guard.")] = None,
    yes: Yes = False,
) -> None:
    """Install or upgrade the DSH plugin."""
    from kbproj.hosts.dsh import installer

    def replace(plugin: str) -> bool:
        return yes or console.confirm(
            f"{plugin} is enabled, and kbproj replaces it. Carry over its settings and disable it?"
        )

    _warn_of_desktop(profile)
    with open_app() as app:
        console.say("\n".join(installer.install(app, profile, None if vault is None else vault_folder(vault), replace)))
        console.say(
            "\nNext: restart DSH, send a message, and type /kb status. `kbproj import` brings in earlier sessions."
        )
        if not app.settings.vault_root:
            console.say("To guard a vault of notes, install again with --vault DIR.")


@commands.command()
def uninstall(profile: Profile = "web") -> None:
    """Remove the DSH plugin and keep the data."""
    from kbproj.hosts.dsh import installer

    _warn_of_desktop(profile)
    with open_app() as app:
        console.say("\n".join([*installer.uninstall(app, profile), "Restart DSH if it is running."]))


@commands.command()
def doctor(
    profile: Annotated[str | None, typer.Option(metavar="NAME", help="Default: each that has the plugin.")] = None,
    json: Json = False,
) -> None:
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
