"""What memory, tasks and history belong to, and how a folder leads to it.

A project's id is the path at which it began, which names its stream and its memory file for good. Where it is now is
another matter: it is followed by the folder's identity on disk, or else by the task documents in it.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

from kbproj.app.app import App
from kbproj.app.placements import Placements, folder_key, placements
from kbproj.base import clock, folders, git, paths
from kbproj.base.errors import KbError
from kbproj.events.own import ProjectPlaced
from kbproj.markdown import disk, versions

NO_WORKSPACE = "no-workspace"
"""The project of sessions that ran in no folder."""

_DOCUMENTS_COMPARED = 20


@dataclass(frozen=True)
class Project:
    id: str
    root: str
    """Where its task documents are. It is "" if something else has taken its place."""
    checkout: str
    """The top of the working copy that was asked about, which holds team memory. In a worktree it is not the root."""
    folder: str
    """The folder that was asked about."""
    why: str = ""
    """How that folder leads to this project."""

    @property
    def is_here(self) -> bool:
        """Whether its root is a folder on this machine, and can be reached now."""
        return os.path.isabs(self.root) and os.path.isdir(self.root)


class Projects:
    """Finds projects. Finding writes nothing; `settle` logs what was found."""

    def __init__(self, app: App) -> None:
        self.app = app

    @property
    def known(self) -> Placements:
        """What the log says."""
        return self.app.projector.state(self.app.store.user, placements)

    def is_off(self, project: Project) -> bool:
        """Whether someone has switched kbproj off there."""
        return self.known.is_off(project.id)

    def by_id(self, id: str) -> Project:
        """A project, at the place where it was last seen."""
        id = self.known.current(id)
        placed = self.known.roots.get(id)
        if placed is None and self._was_replaced(id):
            return Project(id, "", "", "")
        root = placed.folder if placed else id
        if placed and not self.app.offline and os.path.isdir(root) and not self._is_at(id, Path(root)):
            root = ""  # Something else has taken its place, and must not get its documents.
        return Project(id, root, root, root)

    def as_stored(self, id: str) -> Project:
        """Like `by_id`, but a project that has joined another is still itself, with any folder that it has left."""
        present = self.by_id(id)
        if present.id == id:
            return present
        places = [placed for history in self.known.history.values() for placed in history if placed.project == id]
        last = max((placed for placed in places if placed.role == "root"), key=lambda placed: placed.seq, default=None)
        root = last.folder if last and last.folder != present.root else ""
        return Project(id, root, root, root)

    def _was_replaced(self, id: str) -> bool:
        """Store format 1 did not log which folder a project was. One that is younger than its last file is another."""
        if self.app.offline or id in self.known.roots:
            return False
        placed = self.known.latest(id)
        if placed and placed.role == "root":
            return True
        if os.path.isdir(os.path.join(id, self.app.settings.dir)):
            return False
        last_seen = versions.last_use(self.app.store.workspace(id).folder) if os.path.isdir(id) else None
        return last_seen is not None and folders.created(id) > last_seen

    def all(self) -> list[Project]:
        """Every project that has a stream, and has not joined another."""
        return [self.by_id(id) for id in self.app.store.workspaces() if id not in self.known.joined]

    def of_session(self, workspace: str, began: int) -> Project:
        """The project of a logged session. Its folder may have moved since, or belong to another project by now."""
        if placed := self.known.at(workspace, began):
            return replace(self.by_id(placed.project), folder=workspace)
        return self.of_folder(workspace)

    def named(self, given: str | None) -> Project:
        """The project of a folder that the user named, or of the current one."""
        if given and paths.is_windows(given) and os.name != "nt":
            folder = given
        else:
            folder = os.path.abspath(os.path.expanduser(given or "."))
        # DSH may know the folder by another spelling than the shell's.
        folder = next((path for path in (folder, os.path.realpath(folder)) if self._was_used(path)), folder)
        if not os.path.isdir(folder) and not self._was_used(folder):
            raise KbError(f"{folder}: no such folder, and no workspace in the log")
        return self.of_folder(folder)

    def of_folder(self, folder: str) -> Project:
        """The project that a folder belongs to now."""
        if self.app.offline or not os.path.isabs(folder) or not os.path.isdir(folder):
            placed = self.known.latest(folder)
            project = self.by_id(placed.project if placed else folder or NO_WORKSPACE)
            return replace(project, folder=folder, why="the log places this folder there")
        while True:  # If another process logs a place meanwhile, its project must not be taken for a stranger.
            before = self._last_seq()
            project = replace(self._of_existing(Path(folder)), folder=folder)
            if self._last_seq() == before:
                return project

    def _last_seq(self) -> int:
        return self.app.projector.view(self.app.store.user, placements).position.seq

    def _of_existing(self, start: Path) -> Project:
        found = self._at_or_above(start)
        if found is None and start.resolve() != start:  # It may be a link into a project.
            found = self._at_or_above(start.resolve())
        return found or self._new(start, "no folder above it is a project or a git repository")

    def _at_or_above(self, start: Path) -> Project | None:
        for top in (start, *start.parents):
            if top != start and folders.holds_everything(top):
                break
            if own := self._rooted_at(top):
                return own
            if (top / ".git").exists():
                return self._of_worktree(top, start) or self._new(top, f"{top} is the top of a git repository")
            if (top / self.app.settings.dir / "index.md").is_file():
                return self._new(top, f"{top} holds task documents")
        return None

    def _of_worktree(self, top: Path, start: Path) -> Project | None:
        main = folders.main_checkout(top)
        if main != top and main.is_dir():
            project = self._of_existing(main / start.relative_to(top))
        elif main != top and self._was_used(str(main)):  # It has moved, and git still names its old place.
            project = self.of_folder(str(main))
        else:
            return None
        return replace(project, checkout=str(top), why=f"{top} is a git worktree of {main}")

    def _was_used(self, folder: str) -> bool:
        return bool(self.known.latest(folder)) or self.has_data(folder)

    def has_data(self, id: str) -> bool:
        """Whether anything is stored under an id, if only the replaced plugin's memory file."""
        memory = self.app.home / "memory" / "projects" / f"{paths.workspace_key(id)}.longterm.md"
        return self.app.store.workspace(id).current() is not None or memory.exists()

    def _new(self, top: Path, why: str) -> Project:
        root = str(top)
        taken = self.known.roots.keys() | self.known.joined.keys()
        ids = (root if number == 1 else f"{root}#{number}" for number in count(1))
        id = next(id for id in ids if id not in taken and not self._was_replaced(id))
        if id != root:
            why += f"; another project was at this path before, which `kbproj project link {root}` joins"
        return Project(id, root, root, root, why)

    def _rooted_at(self, top: Path) -> Project | None:
        """The known project whose top a folder is."""
        root, placed = str(top), self.known.latest(str(top))
        if placed and placed.role == "linked" and placed.identity == folders.identity(top):
            project = self.by_id(placed.project)
            return replace(project, checkout=root, why=f"{top} was linked to it")
        if placed and placed.role == "root" and self._is_at(self.known.current(placed.project), top):
            return Project(self.known.current(placed.project), root, root, root, f"{top} is its root")
        if placed is None and root not in self.known.roots and self.has_data(root) and not self._was_replaced(root):
            return Project(root, root, root, root, f"{top} has tasks or memory of its own")
        if moved := next(self._moved_to(top), None):
            return Project(moved, root, root, root, f"it has moved to {top}")
        return None

    def _is_at(self, id: str, top: Path) -> bool:
        placed = self.known.roots.get(id)
        if placed is None or folder_key(placed.folder) != folder_key(str(top)):
            return False
        return placed.identity in ("", folders.identity(top)) or self._has_documents_of(id, top)

    def _moved_to(self, top: Path) -> Iterator[str]:
        """The projects that may have moved to a folder. A copy is none: its original is still where it was."""
        identity = folders.identity(top)
        roots = dict(self.known.roots)
        for id, placed in roots.items():
            if placed.identity == identity and (_is_gone(placed) or os.path.samefile(placed.folder, top)):
                yield id
        if (top / self.app.settings.dir).is_dir():  # Moved to another drive, or before its place was ever logged.
            unplaced = [id for id in self.app.store.workspaces() if id not in roots and id not in self.known.joined]
            gone = [id for id, placed in roots.items() if _is_gone(placed) and not self._is_at(id, Path(placed.folder))]
            for id in gone + [id for id in unplaced if not os.path.isdir(id) or self._was_replaced(id)]:
                if self._has_documents_of(id, top):
                    yield id

    def _has_documents_of(self, id: str, top: Path) -> bool:
        """Whether a folder has a project's documents, and not merely because it is a new clone."""
        store = self.app.store.workspace(id).folder
        is_shared = not (top / self.app.settings.dir / ".gitignore").exists()
        if is_shared and git.made_at(top) > (versions.last_use(store) or 0):
            return False
        for name, version in islice(versions.last_seen_in(store), _DOCUMENTS_COMPARED):
            with suppress(KbError, OSError):
                saved = disk.read(top / self.app.settings.dir / name)
                if saved and versions.version_id(saved.text) == version:
                    return True
        return False

    def settle(self, project: Project, since: int | None = None) -> None:
        """Log where a project is, and that the folder which was asked about belongs to it, unless that is known."""
        if self.app.offline or not project.is_here:
            return
        time, events = clock.now() if since is None else since, []
        root, identity = self.known.roots.get(project.id), folders.identity(project.root)
        if (
            root is None and project.id != project.root and self.has_data(project.id)
        ):  # It moved before its first place was logged.
            events.append(ProjectPlaced(project=project.id, folder=project.id, role="part", time=0))
        if root is None or (root.folder, root.identity) != (project.root, identity):
            events.append(
                ProjectPlaced(project=project.id, folder=project.root, role="root", identity=identity, time=time)
            )
        part = self.known.latest(project.folder)
        is_placed = part is not None and self.known.current(part.project) == project.id
        if not is_placed and folder_key(project.folder) != folder_key(project.root):
            events.append(ProjectPlaced(project=project.id, folder=project.folder, role="part", time=time))
        self.app.store.append(self.app.store.user, events)


def _is_gone(placed: ProjectPlaced) -> bool:
    return folders.identity(placed.folder) != placed.identity
