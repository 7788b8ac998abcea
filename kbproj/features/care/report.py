"""The replay report: one page that needs nothing else."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.secrets import known_secrets
from kbproj.base import files, jsontext
from kbproj.base.errors import KbError
from kbproj.base.masking import mask_all
from kbproj.base.templates import template
from kbproj.features.care import browse
from kbproj.features.care.importing import Imported
from kbproj.features.care.timeline import Row, timeline
from kbproj.projections.journal import journal

_CHUNKS = "token chunks"
_SIGNATURE = b'<meta name="generator" content="kbproj">'


def write_report(app: App, imported: Imported, path: Path) -> None:
    """Write the report of a replay. It replaces no file but an earlier report."""
    if path.is_dir():
        raise KbError(f"{path} is a folder; --html takes the name of a file")
    if path.is_file() and path.stat().st_size:
        with open(path, "rb") as old:
            if _SIGNATURE not in old.read(1024):
                raise KbError(f"{path} exists and is no kbproj report; choose another name")
    rows: list[Row] = []
    timeline(app, imported.sessions, rows.append)
    sessions = [vars(browse.summary(app, id)) | {"turns": _turns(app, id)} for id in imported.sessions]
    data = {"sessions": sessions, "rows": _without_chunks(rows), "problems": mask_all(imported.problems)}
    # With `<` escaped, no text from a log can end the script element that holds it.
    text = jsontext.dumps(data).decode().replace("<", "\\u003c")
    page = template(Path(__file__).with_name("report.html.j2").read_text("utf-8"), html=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write(path, page.render(data=text).encode())


def _turns(app: App, session: str) -> list[dict[str, object]]:
    state = app.projector.state(app.store.session(session), journal)
    turns = [
        {
            **turn.model_dump(include={"turn", "status", "started", "question", "answer", "changed"}),
            "failed": [f"{command.text} → {command.error}" for command in turn.commands if command.failed],
        }
        for turn in state.turns
    ]
    masked: list[dict[str, object]] = mask_all(turns, known=known_secrets(app, state))
    return masked


def _without_chunks(rows: list[Row]) -> list[Row]:
    """Each run of token chunks as one row. The message that follows them has their text."""
    kept = []
    for is_chunk, run in groupby(rows, key=lambda row: row.gist == browse.TOKEN_CHUNK and not row.changes):
        first, *rest = run
        kept += [replace(first, type=_CHUNKS, gist=f"Lines: {len(rest) + 1}")] if is_chunk else [first, *rest]
    return kept
