"""`replay`."""

from argparse import Namespace

import orjson

from kbproj.app import browse
from kbproj.app.core import App
from kbproj.app.replay import replayed, write_out
from kbproj.app.timeline import Row, timeline
from kbproj.base.masking import cut
from kbproj.cli.browse import show_sessions
from kbproj.cli.output import conclude, emit, plural, progress, say


def replay(home: App, args: Namespace) -> int:
    with progress() as update, replayed(home.home, args.paths, args.until, update) as (app, result):
        rows: list[Row] = []
        if args.trace:
            timeline(app, result.sessions, rows.append if args.json else _show)
        if args.out:
            write_out(app, args.out, result)
        if args.html and result.sessions:
            from kbproj.app.report import write_report

            write_report(app, result, args.html)
        sessions = [browse.summary(app, session) for session in result.sessions]
    if args.json:
        emit(vars(result) | {"sessions": sessions} | ({"trace": rows} if args.trace else {}))
    elif sessions:
        show_sessions(sessions)
        turns = sum(session["turns"] for session in sessions)
        say(
            f"\nReplayed {plural(len(sessions), 'session')}, {plural(turns, 'turn')}, {plural(result.events, 'event')}."
        )
        if args.out:
            say(f"Wrote {plural(len(result.written), 'file')} under {args.out}.")
        if args.html:
            say(f"Wrote the report {args.html}.")
    return conclude(result)


def _show(row: Row) -> None:
    if row.changes or row.mark:
        mark = f"  [{row.mark}] {cut(row.gist, 100)}" if row.mark else ""
        say(f"{row.stream} #{row.seq} {row.type}{mark}" if row.seq >= 0 else f"{row.stream} header")
    for change in row.changes:
        before, after = (cut(orjson.dumps(change[side]).decode(), 160) for side in ("before", "after"))
        say(f"    {change['projection']}: {change['path']}: {before} → {after}")
