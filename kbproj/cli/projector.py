"""`import`, `rebuild` and `render`."""

from argparse import Namespace

from kbproj.app.core import App, Outcome
from kbproj.cli.output import conclude, emit, plural, progress, say


def report_files(outcome: Outcome, args: Namespace) -> int:
    if args.json:
        emit(outcome)
    else:
        say("\n".join(f"wrote {path}" for path in outcome.written) or "No file needed writing.")
    return conclude(outcome)


def import_(app: App, args: Namespace) -> int:
    from kbproj.app.importing import import_logs

    with progress() as update:
        result = import_logs(app, args.paths or [app.home / "sessions"], progress=update)
    if args.json:
        emit(result)
    else:
        read, events = plural(len(result.sessions), "session"), plural(result.events, "new event")
        say(f"Read {read} with {events}; {result.unchanged:,} unchanged.")
        if result.events:
            say("Run `kbproj render` in a workspace to write its documents.")
    return conclude(result)


def rebuild(app: App, args: Namespace) -> int:
    from kbproj.app.rebuild import rebuild

    with progress() as update:
        result = rebuild(app, args.projections, check=args.check, jobs=args.jobs, progress=update)
    result.problems += result.behind
    if args.json:
        emit(result)
        return conclude(result)
    verb = "Compared" if args.check else "Refolded"
    say(f"{verb} {plural(result.streams, 'stream')}, {result.bytes / 2**20:,.1f} MB.")
    for name, reasons in sorted(result.refolded.items()):
        say(f"  {name}: " + "; ".join(f"{plural(count, 'stream')} ({reason})" for reason, count in reasons.items()))
    if args.check and not result.problems:
        say("Checkpoints and files agree with the log.")
    return conclude(result) if args.check else report_files(result, args)


def render(app: App, args: Namespace) -> int:
    from kbproj.app.render import render

    return report_files(render(app, app.workspace_at(args.workspace)), args)
