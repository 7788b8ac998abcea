"""`install`, `uninstall`, `doctor` and `serve`."""

from argparse import Namespace

from kbproj.app.core import App
from kbproj.cli.output import confirm, emit, say, warn


def _desktop(args: Namespace) -> None:
    if args.profile == "desktop":
        warn("Close DSH Desktop first: it manages this profile. If it is open now, close it and repeat this.")


def install(app: App, args: Namespace) -> int:
    from kbproj.dsh import installer

    def replace(plugin: str) -> bool:
        return bool(args.yes) or confirm(
            f"{plugin} is enabled, and kbproj replaces it. Carry over its settings and disable it?"
        )

    _desktop(args)
    say("\n".join(installer.install(app, args.profile, args.vault, replace)))
    say("\nNext: restart DSH, and type /kb status in a session. `kbproj import` brings in your earlier sessions.")
    if not app.settings.vault_root:
        say("To guard a vault of notes, install again with --vault DIR.")
    return 0


def uninstall(app: App, args: Namespace) -> int:
    from kbproj.dsh import installer

    _desktop(args)
    say("\n".join([*installer.uninstall(app, args.profile), "Restart DSH if it is running."]))
    return 0


def doctor(app: App, args: Namespace) -> int:
    from kbproj.dsh.doctor import examine

    findings = examine(app, args.profile)
    if args.json:
        emit([finding._asdict() for finding in findings])
    for finding in () if args.json else findings:
        say(f"{'ok   ' if finding.ok else 'FAULT'} {finding.check}: {finding.detail}")
        if finding.fix:
            say(f"      fix: {finding.fix}")
    return 0 if all(finding.ok for finding in findings) else 1


def serve(app: App, args: Namespace) -> int:
    from kbproj.dsh.sidecar import serve

    serve(app)
    return 0
