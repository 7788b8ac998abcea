"""`dump`, `sessions` and `log`."""

import sys
from argparse import Namespace

from kbproj.app import browse
from kbproj.app.core import App, Outcome
from kbproj.base import clock
from kbproj.cli.output import conclude, emit, say, table, warn
from kbproj.events.lines import peek


def _faults(app: App) -> int:
    return conclude(Outcome(problems=[fault.message for fault in app.store.faults.recent.values()]))


def dump(app: App, args: Namespace) -> int:
    found = browse.dump(app, args.projection, args.session, args.workspace, args.at, args.scope)
    emit(found[0] if args.projection else found)
    return _faults(app)


def show_sessions(rows: list[dict[str, object]]) -> None:
    columns = ("id", "format", "updated", "turns", "events", "workspace", "question")
    table([column.upper() for column in columns], [[row[column] for column in columns] for row in rows])


def sessions(app: App, args: Namespace) -> int:
    rows = browse.sessions(app)
    if args.json:
        emit(rows)
    elif rows:
        show_sessions(rows)
    else:
        warn("The log has no sessions yet. `kbproj import` reads DSH's, and `kbproj install` logs new ones.")
    return _faults(app)


def log(app: App, args: Namespace) -> int:
    lines = browse.stored_lines(app, args.session)
    if args.json:
        sys.stdout.buffer.writelines(lines)
        return 0
    for raw in lines:
        start = peek(raw)
        seq, time, kind = (
            (int(start[2]), clock.minute(int(start[3]), app.zone), start[1].decode()) if start else ("?",) * 3
        )
        say(f"{seq:>6}  {time}  {kind:<24} {browse.gist(raw, 100)}")
    return 0
