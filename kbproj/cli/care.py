"""`verify`, `compact` and `purge`."""

from argparse import Namespace

from kbproj.app import care
from kbproj.app.core import App
from kbproj.base.errors import KbError
from kbproj.cli.output import conclude, confirm, emit, plural, progress, say


def verify(app: App, args: Namespace) -> int:
    with progress() as update:
        result = care.verify(app, update)
    checked = f"Checked {plural(result.lines, 'line')} in {plural(result.streams, 'stream')}"
    emit(result) if args.json else say(f"{checked}: {plural(len(set(result.problems)), 'fault')}.")
    return conclude(result)


def compact(app: App, args: Namespace) -> int:
    with progress() as update:
        result = care.compact(app, progress=update)
    sizes = f"{result.before / 2**20:,.1f} MB to {result.after / 2**20:,.1f} MB"
    emit(result) if args.json else say(f"Compacted {plural(result.sessions, 'session')}, from {sizes}.")
    return conclude(result)


def purge(app: App, args: Namespace) -> int:
    if not app.store.is_purged(args.session):
        app.session(args.session)
    if not (args.yes or confirm(f"Erase session {args.session} from kbproj's log? This cannot be undone.")):
        raise KbError("nothing was erased; answer y, or pass --yes")
    result = care.purge(app, args.session)
    if args.json:
        emit(result)
    else:
        say("\n  ".join([f"Erased session {args.session}. These copies remain:", *(result.remaining or ["none"])]))
    return conclude(result)
