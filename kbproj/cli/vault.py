"""`status`, `check` and `why`."""

from argparse import Namespace

from kbproj.app import status as standing
from kbproj.app.core import App
from kbproj.base.errors import KbError
from kbproj.cli.output import emit, say


def status(app: App, args: Namespace) -> int:
    if args.clear:
        app.store.faults.clear_under("")
    if args.vault and not args.vault.is_dir():
        raise KbError(f"--vault: {args.vault} is no folder")
    found = standing.status(app, standing.vault_index(app))
    if args.json:
        emit(found)
    else:
        say(f"Store: {found['store']}")
        if found["vault"]:
            say(f"Vault: {found['vault']['notes']:,} notes. The model is told:\n\n{found['vault']['index']}\n")
        else:
            say("Vault: " + ("unreadable" if app.settings.vault_root else "none; see `kbproj install --vault DIR`"))
        say(f"Faults: {len(found['faults'])}" + ("; `kbproj status --clear` dismisses them" if found["faults"] else ""))
        for fault in found["faults"]:
            say(f"  {fault['time']}  {fault['message']}")
    return 1 if found["faults"] else 0


def check(app: App, args: Namespace) -> int:
    from kbproj.vault.check import run_check

    if not app.settings.vault_root:
        raise KbError("no vault is set; pass --vault DIR, or run `kbproj install --vault DIR`")
    result = run_check(app.settings, args.strict)
    if args.json:
        emit(result)
    elif result.message:
        say(f"{result.verdict}: {result.message}")
    else:
        counts = ", ".join(f"{kind}: {count}" for kind, count in result.counts.items())
        say(f"{result.verdict} (files: {'?' if result.scanned is None else result.scanned}, {counts})")
        for kind, details in result.details.items():
            say("\n  ".join([f"{kind}:", *details]))
    return 0 if result.verdict == "passed" else 1


def why(app: App, args: Namespace) -> int:
    found = standing.why(app, args.session, args.at)
    if args.json:
        emit(found)
        return 0
    guard, context = found["guard"], found["context"]
    say(f"Session {found['session']} after event {found['seq']}\n")
    say(f"The guard is {'open' if guard['open'] else 'shut'}: {guard['en']}.")
    for event in guard["events"]:
        say(f"  #{event['seq']} {event['what']}")
    say("\n" + "\n".join(f"<{tag}>: {reason}." for tag, reason in context["blocks"].items()))
    for event in context["events"]:
        say(f"  #{event['seq']} {event['what']}")
    return 0
