"""`kbproj recall` and `kbproj blame`."""

import os
import sys
from textwrap import indent
from typing import Annotated

import typer

from kbproj.app import console
from kbproj.app.options import Json, Workspace, command_group, open_project
from kbproj.app.outcome import Outcome
from kbproj.base.errors import UsageError
from kbproj.features.history import blame as blaming
from kbproj.features.history.recall import Cited, History, Question, Recalled, every_history, open_turn, recall_in

Day = Annotated[str | None, typer.Option(metavar="DATE", help="Such as 2026-11-10, yesterday or 上周.")]

commands = command_group()


def _heading(cited: Cited) -> str:
    when = cited.time[:16].replace("T", " ")
    return f"{when}  {cited.task or '-'}  (--session {cited.session} --turn {cited.turn})"


def _show(found: Recalled, *, with_project: bool) -> None:
    console.report(Outcome(notes=found.notes))
    console.say(f"verdict: {found.verdict}")
    if found.verdict != "found" and found.missing:
        console.say(f"not matched: {' '.join(found.missing)}")
    for hit in found.hits:
        console.say(f"\n{_heading(hit)}" + (f"  {hit.project}" if with_project else ""))
        console.say(f"    {hit.kind}: {hit.text}")


def _show_turn(history: History, session: str, turn: int, json: bool) -> None:
    whole = open_turn(history, session, turn)
    if json:
        console.emit(whole)
        return
    console.say(_heading(whole))
    for piece in whole.pieces:
        console.say(f"\n{piece['kind']}:\n{indent(piece['text'], '    ')}")


def _from_here(path: str, workspace: str | None) -> str:
    """A path that exists from the folder which was asked about, in full. Any other may be the end of one."""
    whole = os.path.abspath(os.path.join(workspace or ".", os.path.expanduser(path)))
    return whole if os.path.exists(whole) or os.path.exists(whole.rpartition(":")[0]) else path


@commands.command()
def recall(
    query: Annotated[list[str] | None, typer.Argument(help="Plain text. `-` answers each line of stdin.")] = None,
    since: Day = None,
    until: Day = None,
    file: Annotated[str | None, typer.Option(metavar="PATH", help="Only turns that read or changed it.")] = None,
    failed: Annotated[bool, typer.Option("--failed", help="Only turns in which something failed.")] = False,
    everywhere: Annotated[bool, typer.Option("--all", help="Every project.")] = False,
    limit: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Hits. Default: 6, or 30 with no query.")
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="ID", help="With --turn, print one whole turn.")] = None,
    turn: Annotated[int | None, typer.Option(metavar="N")] = None,
    json: Json = False,
    workspace: Workspace = None,
) -> None:
    """Search the project's past turns."""
    if (session is None) != (turn is None):
        raise UsageError("--session and --turn go together")
    from_stdin = query == ["-"]
    with open_project(workspace) as (app, project):
        with console.progress() as progress:
            histories = every_history(app, progress) if everywhere else [History(app, project, progress)]
        if session is not None and turn is not None:
            holding = [history for history in histories if session in history.sessions]
            _show_turn(holding[0] if holding else History(app, project), session, turn, json)
            return
        lines = sys.stdin if from_stdin else [" ".join(query or ())]
        for line in lines:
            text = line.lstrip("\N{BYTE ORDER MARK}").strip()
            question = Question(
                text, since, until, file and _from_here(file, workspace), failed, limit or (6 if text else 30)
            )
            found = Recalled("none", []) if from_stdin and not text else recall_in(histories, question)
            if json:
                console.emit(found, indent=not from_stdin)
            else:
                _show(found, with_project=everywhere)
            sys.stdout.flush()


@commands.command()
def blame(
    target: Annotated[str, typer.Argument(metavar="PATH[:LINE]")], json: Json = False, workspace: Workspace = None
) -> None:
    """Show the turns that changed a file or wrote a line, newest first."""
    with open_project(workspace) as (app, project), console.progress() as progress:
        blamed = blaming.blame(History(app, project, progress), _from_here(target, workspace))
    if json:
        console.emit(blamed)
        return
    for note in blamed.notes:
        console.say(f"{note.capitalize()}.")
    for change in blamed.changes:
        console.say(f"{_heading(change)}\n    asked: {change.question}\n    the model said: {change.reason}\n")
