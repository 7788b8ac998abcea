"""Finishes, from DSH's own files, the streams that a crash left open."""

from contextlib import nullcontext

from kbproj.app.app import App
from kbproj.app.project import Projects
from kbproj.app.upkeep import upkeeps
from kbproj.base.errors import KbError, explain
from kbproj.events.header import read_header
from kbproj.features.care.importing import import_logs, own_folders
from kbproj.log.compaction import if_closed


def recover(app: App, named: list[str]) -> None:
    """Recover the sessions that still have a marker, and those that the plugin has `named`."""
    markers = {path.read_text("utf-8", "replace"): path for path in (app.store.root / "live").glob("*")}
    problems = []
    for session in filter(None, dict.fromkeys([*named, *markers])):
        stream = app.store.session(session)
        try:
            with if_closed(stream) if stream.folder.is_dir() else nullcontext(True) as closed:
                if not closed:
                    continue
                # With the lock held here, `import` leaves alone any events that DSH has yet to flush.
                problems += import_logs(app, own_folders(app, session)).problems
                _finish_last_turn(app, session)
                if session in markers:
                    markers[session].unlink(missing_ok=True)
        except (KbError, OSError) as error:
            problems.append(explain(error))
    if problems:
        raise KbError("; ".join(problems[:3]))


def _finish_last_turn(app: App, session: str) -> None:
    stream, projects = app.store.session(session), app.service(Projects)
    if stream.current() is None:
        return
    header = read_header(stream.header())
    project = projects.of_session(header.cwd or "", header.created_at)
    if not projects.is_off(project):
        for upkeep in upkeeps(app):
            upkeep.turn_ended(project, session, cut_short=True)
