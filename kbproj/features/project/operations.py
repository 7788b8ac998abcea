"""What can be done with a project as a whole."""

import os
from dataclasses import dataclass, replace

from kbproj.app.app import App
from kbproj.app.outcome import Outcome
from kbproj.app.placements import folder_key
from kbproj.app.project import Project, Projects
from kbproj.app.upkeep import upkeeps
from kbproj.base import clock, folders, paths
from kbproj.base.errors import KbError
from kbproj.events.own import OwnEvent, ProjectJoined, ProjectPlaced, ProjectSwitched


@dataclass
class Description:
    """What a folder resolves to, and why."""

    folder: str
    id: str
    root: str
    why: str
    documents: str
    off: bool


def describe(app: App, project: Project) -> Description:
    """A project, for a person."""
    documents = os.path.join(project.root, app.settings.dir)
    is_off = app.service(Projects).is_off(project)
    return Description(project.folder, project.id, project.root, project.why, documents, is_off)


def switch(app: App, project: Project, *, off: bool) -> None:
    """Stop or resume logging, injection and files in a project."""
    app.service(Projects).settle(project)
    app.store.append(app.store.user, [ProjectSwitched(project=project.id, off=off, time=clock.now())])


def _other_project(projects: Projects, here: Project, given: str) -> Project:
    """The project that is at a path, or else the last one before this that was."""
    path = given if paths.is_windows(given) else os.path.abspath(os.path.expanduser(given))
    earlier = [placed.project for placed in reversed(projects.known.history.get(folder_key(path), []))]
    candidates = [projects.of_folder(path), *map(projects.by_id, [*earlier, path])]
    known = [found for found in candidates if projects.has_data(found.id) or found.id in projects.known.roots]
    other = next((found for found in known if found.id != here.id), None)
    if other is None and os.path.isdir(path) and candidates[0].id != here.id:
        return candidates[0]
    if other is None and known:
        raise KbError(f"this folder already belongs to the project at {path}")
    if other is None:
        raise KbError(f"no project is or was at {path}")
    return other


def link(app: App, here: Project, given: str) -> Outcome:
    """Join a folder's project, with its memory and tasks, to the one that is or was at a path."""
    projects, outcome, now = app.service(Projects), Outcome(), clock.now()
    if not here.is_here:
        raise KbError(f"{here.folder} is no folder")
    if projects.is_off(here):
        raise KbError("kbproj is switched off here, and linking would switch it on; run `kbproj project on` first")
    other = _other_project(projects, here, given)
    projects.settle(here)
    projects.settle(other)
    takes_over = not other.is_here
    if takes_over:
        other = replace(other, root=here.root, checkout=here.checkout)
    for upkeep in upkeeps(app):
        upkeep.join(here, other)
    placed = {"project": other.id, "folder": here.root, "identity": folders.identity(here.root), "time": now}
    events: list[OwnEvent] = [
        ProjectJoined(project=here.id, into=other.id, time=now),
        ProjectPlaced.model_validate(placed | {"role": "root" if takes_over else "linked"}),
    ]
    app.store.workspace(other.id).sync()
    app.store.append(app.store.user, events)
    for upkeep in upkeeps(app):
        upkeep.render(other, outcome)
    if not takes_over and os.path.isdir(os.path.join(here.root, app.settings.dir)):
        outcome.notes.append(f"task documents are now kept under {other.root}; the ones here were copied, and can go")
    return outcome
