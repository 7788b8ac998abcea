"""What the log knows of projects: which folders belong to which, and which are switched off."""

import math

from kbproj.base import paths
from kbproj.base.model import Model
from kbproj.events.own import ProjectJoined, ProjectPlaced, ProjectSwitched
from kbproj.fold.reducer import Reducer


def folder_key(folder: str) -> str:
    """Equal for all spellings of one path."""
    path = paths.join(folder, ".")
    return path.lower() if paths.is_windows(path) else path


class Placements(Model):
    history: dict[str, list[ProjectPlaced]] = {}
    """For each folder, the projects that it has belonged to, oldest first."""
    roots: dict[str, ProjectPlaced] = {}
    """Where each project is now."""
    joined: dict[str, str] = {}
    switches: list[ProjectSwitched] = []

    def current(self, project: str) -> str:
        """The project itself, or the one that it has joined."""
        return self.joined.get(project, project)

    def is_off(self, project: str, at: float = math.inf) -> bool:
        """Whether a project is switched off, or was at some time."""
        earlier = [one for one in self.switches if one.project == self.current(project) and one.time <= at]
        return bool(earlier) and earlier[-1].off

    def latest(self, folder: str) -> ProjectPlaced | None:
        """What a folder was last known to belong to."""
        history = self.history.get(folder_key(folder))
        return history[-1] if history else None

    def at(self, folder: str, time: int) -> ProjectPlaced | None:
        """What a folder belonged to at some time. Before its first placement, that one holds."""
        history = self.history.get(folder_key(folder), [])
        earlier = [placed for placed in history if placed.time <= time] or history[:1]
        return earlier[-1] if earlier else None


placements = Reducer("placements", version=2, state=Placements, streams=("user",))


@placements.on(ProjectPlaced)
def place(state: Placements, event: ProjectPlaced) -> None:
    state.history.setdefault(folder_key(event.folder), []).append(event)
    if event.role == "root":
        state.roots[event.project] = event


@placements.on(ProjectJoined)
def join(state: Placements, event: ProjectJoined) -> None:
    state.joined = {project: event.into if into == event.project else into for project, into in state.joined.items()}
    state.joined[event.project] = event.into
    state.roots.pop(event.project, None)


@placements.on(ProjectSwitched)
def switch(state: Placements, event: ProjectSwitched) -> None:
    state.switches.append(event)
