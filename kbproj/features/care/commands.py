"""The commands that fill, rebuild, show and mend the log. Each imports its operation only when it runs."""

import sys
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from kbproj.app import console
from kbproj.app.console import plural, say
from kbproj.app.options import At, Json, Session, Workspace, Yes, command_group, open_app, open_project, path_of
from kbproj.app.outcome import Outcome
from kbproj.base import clock, jsontext
from kbproj.base.errors import KbError
from kbproj.base.text import cut
from kbproj.events.lines import peek
from kbproj.features.care import browse

if TYPE_CHECKING:
    from kbproj.app.app import App
    from kbproj.features.care.timeline import Row

_SESSION_COLUMNS = "id format updated turns events workspace question"

commands = command_group()


def _conclude_with_faults(app: "App") -> None:
    console.conclude(Outcome(problems=[fault.message for fault in app.store.faults.recent.values()]))


@commands.command()
def replay(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="A log, a folder of logs or a DSH home.")],
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Render the Markdown under this folder.")] = None,
    until: Annotated[int | None, typer.Option(metavar="SEQ", min=0, help="Stop after this event.")] = None,
    trace: Annotated[bool, typer.Option("--trace", help="Show what each event changed.")] = False,
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Write a report to open in a browser.")] = None,
    json: Json = False,
) -> None:
    """Fold logs in a throwaway store and summarise them."""
    from kbproj.features.care.replay import replayed, write_out
    from kbproj.features.care.report import write_report
    from kbproj.features.care.timeline import timeline

    given, rows = [path_of(path) for path in paths], list["Row"]()
    with (
        open_app() as home,
        console.progress() as progress,
        replayed(home.home, given, until, progress) as (app, result),
    ):
        if trace:
            timeline(app, result.sessions, rows.append if json else _show_row)
        if out is not None:
            write_out(app, path_of(out), result)
        if html is not None and result.sessions:
            write_report(app, result, path_of(html))
        summaries = [browse.summary(app, session) for session in result.sessions]
    if json:
        console.emit(vars(result) | {"sessions": summaries} | ({"trace": rows} if trace else {}))
    elif summaries:
        console.table(summaries, _SESSION_COLUMNS)
        turns = plural(sum(summary.turns for summary in summaries), "turn")
        events = plural(sum(summary.events for summary in summaries), "event")
        lines = plural(result.events, "log line")  # The oldest logs pack several events into one.
        say(f"\nReplayed {plural(len(summaries), 'session')}, {turns}, {events}, from {lines}.")
        if out:
            say(f"Wrote {plural(len(result.written), 'file')} under {out}.")
        if html:
            say(f"Wrote the report {html}.")
    console.conclude(result)


def _show_row(row: "Row") -> None:
    if row.changes or row.mark:
        mark = f"  [{row.mark}] {cut(row.gist, 100)}" if row.mark else ""
        say(f"{row.stream} #{row.seq} {row.type}{mark}" if row.seq >= 0 else f"{row.stream} header")
    for change in row.changes:
        before, after = (cut(jsontext.dumps(value).decode(), 160) for value in (change.before, change.after))
        say(f"    {change.projection}: {change.path}: {before} → {after}")


@commands.command("import")
def import_sessions(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[PATH]...", help="Default: $DSH_HOME/sessions.")] = None,
    json: Json = False,
) -> None:
    """Append DSH's logs to the log and fold them."""
    from kbproj.features.care.importing import import_logs

    with open_app() as app, console.progress() as progress:
        result = import_logs(app, [path_of(path) for path in paths or ()] or [app.home / "sessions"], progress=progress)
    if json:
        console.emit(result)
    else:
        read, events = plural(len(result.sessions), "session"), plural(result.events, "new log line")
        say(f"Read {read} with {events}; {result.unchanged:,} unchanged.")
        if result.events:
            say("Run `kbproj render` in a workspace to write its documents.")
    console.conclude(result)


@commands.command()
def dump(
    projection: Annotated[str | None, typer.Argument(help="contract, context, journal, tasks or memory.")] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="For the projections of one session.")] = None,
    scope: Annotated[Literal["project", "user"] | None, typer.Option(help="Which memory.")] = None,
    at: At = None,
    json: Json = False,
    workspace: Workspace = None,
) -> None:
    """Print the state of one projection, or of all, as JSON."""
    with open_app() as app:
        found = browse.dump(app, projection, session, workspace, at, scope)
    console.emit(found[0] if projection else found)
    _conclude_with_faults(app)


@commands.command()
def rebuild(
    projections: Annotated[list[str] | None, typer.Argument(metavar="[PROJECTION]...", help="Default: all.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Only compare.")] = False,
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Processes. Default: one a core.")] = None,
    json: Json = False,
) -> None:
    """Refold from the log and refresh the maintained files."""
    from kbproj.features.care.rebuild import rebuild as refold

    with open_app() as app, console.progress() as progress:
        result = refold(app, projections or [], check=check, jobs=jobs, progress=progress)
    result.problems += result.behind
    if not json:
        say(
            f"{'Compared' if check else 'Refolded'} {plural(result.streams, 'stream')}, {result.bytes / 2**20:,.1f} MB."
        )
        for name, reasons in sorted(result.refolded.items()):
            say(f"  {name}: " + "; ".join(f"{plural(count, 'stream')} ({why})" for why, count in reasons.items()))
    if json or not check:
        console.conclude_files(result, as_json=json)
        return
    if not result.problems:
        say("Checkpoints and files agree with the log.")
    console.conclude(result)


@commands.command()
def render(json: Json = False, workspace: Workspace = None) -> None:
    """Write a project's documents, index and memory."""
    from kbproj.features.care.render import render as write_all

    with open_project(workspace) as (app, project):
        console.conclude_files(write_all(app, project), as_json=json)


@commands.command()
def sessions(json: Json = False) -> None:
    """List the sessions in the log."""
    with open_app() as app:
        rows = browse.sessions(app)
    nothing = "The log has no sessions yet. `kbproj import` reads DSH's, and `kbproj install` logs new ones."
    console.listing(rows, _SESSION_COLUMNS, as_json=json, if_empty=nothing)
    _conclude_with_faults(app)


@commands.command()
def log(session: Session, json: Json = False) -> None:
    """Show a session's events. With --json they come as stored, unmasked."""
    with open_app() as app:
        lines = browse.stored_lines(app, session)
        if json:
            sys.stdout.buffer.writelines(lines)
            return
        secrets = browse.secrets_of(app, session)
        for raw in lines:
            envelope = peek(raw)
            start = (
                f"{envelope.seq:>6}  {clock.minute(envelope.time, app.zone)}  {envelope.type:<24}"
                if envelope
                else "     ?"
            )
            say(f"{start} {browse.gist(raw, 100, secrets)}")


@commands.command()
def verify(
    repair: Annotated[bool, typer.Option("--repair", help="Mend damaged streams, keeping every good event.")] = False,
    json: Json = False,
) -> None:
    """Check every line, checkpoint and file, and name each fix."""
    from kbproj.features.care.repair import repair as mend
    from kbproj.features.care.verify import verify as check

    with open_app() as app, console.progress() as progress:
        mended = mend(app) if repair else Outcome()
        result = check(app, progress)
    result.add(mended)
    if json:
        console.emit(result)
    else:
        checked = f"Checked {plural(result.lines, 'line')} in {plural(result.streams, 'stream')}"
        say(f"{checked}: {plural(len(set(result.problems)), 'fault')}.")
    console.conclude(result)


@commands.command()
def compact(json: Json = False) -> None:
    """Compress the streams of sessions that are not open."""
    from kbproj.features.care.compact import compact as compress

    with open_app() as app, console.progress() as progress:
        result = compress(app, progress=progress)
    if json:
        console.emit(result)
    else:
        sizes = f"{result.before / 2**20:,.1f} MB to {result.after / 2**20:,.1f} MB"
        say(f"Compacted {plural(result.sessions, 'session')}, from {sizes}.")
    console.conclude(result)


@commands.command()
def purge(session: Session, yes: Yes = False, json: Json = False) -> None:
    """Erase a session from the store and the documents for good."""
    from kbproj.features.care.purge import project_of
    from kbproj.features.care.purge import purge as erase

    with open_app() as app:
        project_of(app, session)  # It refuses an unknown one before the question is asked.
        if not (yes or console.confirm(f"Erase session {session} from kbproj's log? This cannot be undone.")):
            raise KbError("nothing was erased; answer y, or pass --yes")
        result = erase(app, session)
    if json:
        console.emit(result)
    else:
        say("\n  ".join([f"Erased session {session}. These copies remain:", *(result.remaining or ["none"])]))
    console.conclude(result)
