"""A feature's part in the work that spans features: importing, rendering, watching, erasing."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kbproj.app.app import App
from kbproj.app.features import declared
from kbproj.app.outcome import Compared, Outcome
from kbproj.app.project import Project
from kbproj.base.errors import KbError, explain
from kbproj.base.languages import Message
from kbproj.events.own import Origin


@dataclass(frozen=True)
class LoggedCall:
    """A successful call of one of kbproj's tools, found in a session's log."""

    tool: str
    arguments: dict[str, Any]
    origin: Origin
    time: int


class Upkeep:
    """A feature overrides what concerns it. The rest does nothing."""

    def __init__(self, app: App) -> None:
        self.app = app

    def run(self) -> None:
        """Work in a thread of its own for as long as a host runs, until `stop`."""

    def stop(self) -> None:
        """The host is about to end."""

    def session_opened(self, project: Project, session: str) -> None:
        """A live session's earlier events are all in the log."""

    def turn_ended(self, project: Project, session: str, *, cut_short: bool = False) -> None:
        """A live turn has ended, or was `cut_short` by a crash."""

    def files_changed(self, project: Project, session: str, turn: int, files: list[str]) -> None:
        """The host knows of files that a live turn changed, also through the shell."""

    def apply(self, project: Project, call: LoggedCall) -> None:
        """Log what an imported call did. It may come again, and must touch no file outside the store."""

    def file_session(self, project: Project, session: str) -> None:
        """Take in an imported session, on the same terms."""

    def folders(self, project: Project) -> list[Path]:
        """Where people edit this feature's files."""
        return []

    def record_edits(self, project: Project, changed: set[str] | None, outcome: Outcome) -> None:
        """Log the hand edits of some paths, or of all. It writes no Markdown."""

    def render(self, project: Project, outcome: Outcome) -> None:
        """Write every file, and maintain them from now on."""

    def refresh(self, project: Project | None, outcome: Outcome) -> None:
        """Bring the maintained files of a project, or with None of the user, up to date."""

    def compare(self, project: Project | None, result: Compared) -> None:
        """Say which of those files are behind the log."""

    def export(self, project: Project | None) -> Iterable[tuple[str, str]]:
        """The name and text of each file, for a replay."""
        return []

    def join(self, project: Project, into: Project) -> None:
        """Bring all that a project has into another."""

    def erase_session(self, project: Project, session: str, outcome: Outcome) -> Iterable[str]:
        """Erase what only a session said, while its stream can still be read. Gives what remains, and why."""
        return []

    def also_found(self, project: Project, query: str) -> list[str]:
        """A search of files has found no answer. Gives a note for the model if this feature has one."""
        return []

    def erase_copies(self) -> None:
        """Something was erased from the documents. Drop any cache that may still hold it."""


def upkeeps(app: App) -> list[Upkeep]:
    """Every feature's."""
    return [app.service(kind) for kind in declared("upkeep", "UPKEEP")]


@contextmanager
def leaving_alone(app: App, path: Path, outcome: Outcome) -> Iterator[None]:
    """Work on a Markdown file. If it cannot be read or written, that is reported, and the other files go on."""
    try:
        yield
    except (KbError, OSError) as error:
        message = Message(
            "{path} was left as it is: {cause}. Changes to it wait in the log", path=path, cause=explain(error)
        )
        outcome.problems.append(message)
        app.store.faults.record(f"file {path}", message)


def is_sound(app: App, path: Path) -> None:
    """Clear what `leaving_alone` has recorded of a file."""
    app.store.faults.clear(f"file {path}")
