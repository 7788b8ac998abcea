"""Writes all of a project's Markdown."""

from kbproj.app.app import App
from kbproj.app.outcome import Compared, Outcome
from kbproj.app.project import Project, Projects
from kbproj.app.upkeep import upkeeps
from kbproj.base.errors import KbError


def render(app: App, project: Project) -> Outcome:
    """Write the task documents, the index and the memory files, and maintain them from now on."""
    if app.service(Projects).is_off(project):
        raise KbError("kbproj is switched off in this project; `kbproj project on` switches it on")
    outcome = Outcome()
    for upkeep in reversed(upkeeps(app)):
        upkeep.render(project, outcome)
    return outcome


def refresh(app: App, project: Project | None, *, check: bool = False) -> Compared:
    """Bring the maintained files of a project (None: the user) up to date, or with `check` say which are behind."""
    result = Compared()
    if project and app.service(Projects).is_off(project):
        return result
    for upkeep in reversed(upkeeps(app)):
        if check:
            upkeep.compare(project, result)
        else:
            upkeep.refresh(project, result)
    return result
