"""`search` and `index`."""

import sys
from argparse import Namespace
from textwrap import indent

from kbproj.app.core import App
from kbproj.app.searching import Answer, Library
from kbproj.cli.output import emit, plural, progress, say, warn


def _changes(counts: dict[str, int]) -> str:
    return ", ".join(f"{plural(count, 'file')} {kind}" for kind, count in counts.items() if count)


def _show(answer: Answer) -> None:
    if answer.updated:
        warn(f"note: updated the index first: {_changes(answer.updated)}")
    if answer.stale:
        warn(f"note: the index is stale ({_changes(answer.stale)}); run `kbproj index`")
    for note in answer.notes:
        warn(f"note: {note}")
    lacking = f"; searched for {' '.join(answer.searched) or 'no word'}; not matched: {' '.join(answer.missing) or '-'}"
    say(f"verdict: {answer.verdict}{'' if answer.verdict == 'found' else lacking}")
    for hit in answer.hits:
        label = "  [conversation, not evidence]" if hit.kind == "conversation" else ""
        say(f"\n{hit.path}:{hit.line}  {' › '.join(hit.trail)}{label}".rstrip())
        say(indent(hit.text, "    "))


def search(app: App, args: Namespace) -> int:
    many = args.query == ["-"]
    with progress() as update:
        library = Library(app, app.workspace_at(args.workspace), progress=update)
        for query in sys.stdin if many else [" ".join(args.query)]:
            # Each line of input gets its line of output, so that a script can pair them.
            query = query.lstrip("\ufeff")
            answer = Answer("none", [], [], []) if many and not query.strip() else library.search(query, args.limit)
            emit(answer, indent=not many) if args.json else _show(answer)
            sys.stdout.flush()
    return 0


def index(app: App, args: Namespace) -> int:
    with progress() as update:
        library = Library(app, app.workspace_at(args.workspace), progress=update)
        found = library.stats() if args.stats else library.index(rebuild=args.rebuild)
    if args.json:
        emit(found)
        return 0
    for root in found["roots"]:
        say(f"{root['root']}: {plural(root['files'], 'file')}, {plural(root['passages'], 'passage')}")
        for reason, count in sorted(root.get("skipped", {}).items()):
            say(f"  left out, {reason}: {count:,}")
    changes = found["stale" if args.stats else "updated"]
    say(f"{'Stale' if args.stats else 'Updated'}: {_changes(changes)}." if changes else "The index is up to date.")
    for note in found["notes"]:
        warn(f"note: {note}")
    return 0
