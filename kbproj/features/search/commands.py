"""`kbproj search` and `index`."""

import sys
from textwrap import indent
from typing import Annotated

import typer

from kbproj.app import console
from kbproj.app.options import Json, Vault, Workspace, command_group, open_project
from kbproj.base.errors import UsageError
from kbproj.features.search.library import Library, Within
from kbproj.features.search.results import Answer

commands = command_group()


def _changes(counts: dict[str, int]) -> str:
    return ", ".join(f"{console.plural(count, 'file')} {kind}" for kind, count in counts.items() if count)


def _show(answer: Answer) -> None:
    if answer.updated:
        console.warn(f"note: updated the index first: {_changes(answer.updated)}")
    if answer.stale:
        console.warn(f"note: the index is stale ({_changes(answer.stale)}); run `kbproj index`")
    for note in answer.notes:
        console.warn(f"note: {note}")
    verdict = f"verdict: {answer.verdict}"
    if answer.verdict != "found":
        verdict += f"; searched for {' '.join(answer.searched) or 'no word'}"
        verdict += f"; not matched: {' '.join(answer.missing) or '-'}"
    console.say(verdict + (f"; for: {answer.wording}" if answer.wording else ""))
    for left_out in answer.left_out:
        console.say(f"not searched: {left_out}")
    for hit in answer.hits:
        label = "  [conversation, not evidence]" if hit.kind == "conversation" else ""
        console.say(f"\n{hit.path}:{hit.line}  {' › '.join(hit.trail)}{label}".rstrip())
        console.say(indent(hit.text, "    "))


@commands.command()
def search(
    query: Annotated[list[str], typer.Argument(help="Plain text. `-` answers one query for each line of stdin.")],
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Passages. Default: maxPassages.")] = None,
    also: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Another wording. Repeatable.")] = None,
    folder: Annotated[str | None, typer.Option(metavar="DIR", help="Only below this folder.")] = None,
    tag: Annotated[str | None, typer.Option(help="Only notes with this tag.")] = None,
    json: Json = False,
    workspace: Workspace = None,
    vault: Vault = None,
) -> None:
    """Search the workspace and the vault."""
    from_stdin = query == ["-"]
    with open_project(workspace, vault) as (app, project), console.progress() as progress:
        library = Library(app, project.folder, progress=progress)
        lines = sys.stdin if from_stdin else [" ".join(query)]
        for line in lines:
            text = line.lstrip("\N{BYTE ORDER MARK}")
            is_blank = from_stdin and not text.strip()  # It gets an answer too, so that a script can pair them.
            answer = (
                Answer(verdict="none", hits=[], searched=[], missing=[])
                if is_blank
                else library.search(text, limit, also=also or (), within=Within(folder, tag))
            )
            if json:
                console.emit(answer, indent=not from_stdin)
            else:
                _show(answer)
            sys.stdout.flush()


@commands.command()
def index(
    stats: Annotated[bool, typer.Option("--stats", help="Only report what is indexed, left out and stale.")] = False,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Start from nothing.")] = False,
    json: Json = False,
    workspace: Workspace = None,
    vault: Vault = None,
) -> None:
    """Bring the search index up to date."""
    if stats and rebuild:
        raise UsageError("--stats and --rebuild exclude each other")
    with open_project(workspace, vault) as (app, project), console.progress() as progress:
        library = Library(app, project.folder, progress=progress)
        found = library.stats() if stats else library.index(rebuild=rebuild)
    if json:
        console.emit(found)
        return
    for root in found.roots:
        console.say(f"{root.root}: {console.plural(root.files, 'file')}, {console.plural(root.passages, 'passage')}")
        for reason, count in sorted(root.skipped.items()):
            console.say(f"  left out, {reason}: {count:,}")
    if found.stale:
        console.say(f"Stale: {_changes(found.stale)}.")
    elif found.updated:
        console.say(f"Updated: {_changes(found.updated)}.")
    else:
        console.say("The index is up to date.")
    for note in found.notes:
        console.warn(f"note: {note}")
