"""The replay report: one page that needs nothing else."""

from pathlib import Path

import orjson

from kbproj.app import browse
from kbproj.app.core import App
from kbproj.app.importing import Imported
from kbproj.app.timeline import Row, timeline
from kbproj.base import files
from kbproj.base.errors import KbError
from kbproj.base.masking import mask_all
from kbproj.documents.markdown import environment
from kbproj.projections.journal import journal

_SIGNATURE = b'<meta name="generator" content="kbproj">'


def write_report(app: App, imported: Imported, path: Path) -> None:
    if path.is_dir():
        raise KbError(f"{path} is a folder; --html takes the name of a file")
    if path.is_file() and path.stat().st_size:
        with open(path, "rb") as old:
            if _SIGNATURE not in old.read(1024):
                raise KbError(f"{path} exists and is no kbproj report; choose another name")
    rows: list[Row] = []
    timeline(app, imported.sessions, rows.append)
    sessions = [
        browse.summary(app, session)
        | {
            "turns": [
                turn.model_dump(include={"turn", "status", "question"})
                for turn in app.projector.state(app.store.session(session), journal).turns
            ]
        }
        for session in imported.sessions
    ]
    data = {"sessions": sessions, "rows": rows, "problems": mask_all(imported.problems)}
    # With `<` escaped, no text from a log can end the script element that holds it.
    text = orjson.dumps(data).decode().replace("<", "\\u003c")
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write(path, environment("kbproj.app").get_template("report.html.j2").render(data=text).encode())
