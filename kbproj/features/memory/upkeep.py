"""Memory's part in importing, rendering, watching and erasing."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kbproj.app.outcome import Compared, Outcome
from kbproj.app.project import Project
from kbproj.app.upkeep import LoggedCall, Upkeep
from kbproj.base.masking import excerpt
from kbproj.events.own import MemoryForgotten
from kbproj.events.session import ToolFinished
from kbproj.features.memory.history import history
from kbproj.features.memory.logged import LoggedMemory
from kbproj.features.memory.scope import id_of
from kbproj.features.memory.team import TeamMemory
from kbproj.features.memory.tools import MemoryCall
from kbproj.fold.engine import events_of
from kbproj.log.stream import Stream
from kbproj.markdown.marks import with_mark
from kbproj.projections.journal import journal
from kbproj.projections.memory import phrase_of
from kbproj.projections.tasks import tasks


class MemoryUpkeep(Upkeep):
    """Team memory's file changes only when someone writes to that scope."""

    def _both(self, project: Project, outcome: Outcome | None = None) -> list[LoggedMemory]:
        return [LoggedMemory(self.app, project, outcome), LoggedMemory(self.app, None, outcome)]

    def apply(self, project: Project, call: LoggedCall) -> None:
        if call.tool != "memory":
            return
        given = MemoryCall.model_validate({k: v for k, v in call.arguments.items() if k in MemoryCall.model_fields})
        if given.scope == "team":
            return
        scope = LoggedMemory(self.app, None if given.scope == "user" else project)
        with scope.stream.locked():
            if call.origin.key in scope.state.calls:
                return
            if given.action == "forget":
                scope.log(_forgetting(scope, given, call), durable=False)
            elif given.text is not None or given.pinned is None:
                spoken = self.app.projector.state(self.app.store.session(call.origin.session), journal).language
                scope.set(given.key, given.text or "", call.origin, call.time, pinned=given.pinned, spoken=spoken)

    def folders(self, project: Project) -> list[Path]:
        return [self.app.home / "memory", self.app.home / "memory" / "projects"]

    def record_edits(self, project: Project, changed: set[str] | None, outcome: Outcome) -> None:
        for scope in self._both(project, outcome):
            scope.refresh()

    def render(self, project: Project, outcome: Outcome) -> None:
        for scope in self._both(project, outcome):
            scope.write_file()

    def refresh(self, project: Project | None, outcome: Outcome) -> None:
        scope = LoggedMemory(self.app, project, outcome)
        if scope.was_rendered() or (project and self.app.projector.state(scope.stream, tasks).maintained):
            scope.write_file()

    def compare(self, project: Project | None, result: Compared) -> None:
        LoggedMemory(self.app, project, result).compare(result)

    def export(self, project: Project | None) -> Iterable[tuple[str, str]]:
        scope = LoggedMemory(self.app, project)
        if scope.state.entries:
            yield f"{scope.scope}.longterm.md", with_mark(scope.render())

    def join(self, project: Project, into: Project) -> None:
        """Of two values of one key the newer stands, and the other goes into its history."""
        target = LoggedMemory(self.app, into)
        with target.editing():
            for id, entry in LoggedMemory(self.app, project).current():
                rival = target.state.entries.get(id)
                if rival and rival.text == entry.text:
                    continue
                for value in [entry, rival] if rival and rival.time > entry.time else [entry]:
                    target.copy_in(id, value)

    def erase_session(self, project: Project, session: str, outcome: Outcome) -> Iterable[str]:
        for scope in self._both(project):
            written = {c.id: c for c in history(scope) if c.session == session and c.action == "set"}
            for change in written.values():
                name = change.key or excerpt(change.text, 40)
                yield f"{scope.scope} memory that it wrote: {name} (`kbproj memory forget {change.id} --erase`)"
        team = TeamMemory(self.app, project)
        written_to_team = set(_team_writes(self.app.store.session(session)))
        for entry in team.entries():
            if entry.id in written_to_team:
                name = entry.key or excerpt(entry.text, 40)
                yield f"team memory that it wrote: {name} ({team.path}, and git's history)"


def _team_writes(stream: Stream) -> Iterator[str]:
    """The ids that a session wrote to team memory. The file does not say who wrote what."""
    for event in events_of(stream, [ToolFinished]):
        given = event.arguments or {}
        if (
            event.name == "memory"
            and not event.failed
            and (given.get("scope"), given.get("action")) == ("team", "write")
        ):
            yield id_of(given.get("key"), given.get("text") or "")


def _forgetting(scope: LoggedMemory, given: MemoryCall, call: LoggedCall) -> MemoryForgotten:
    """It is logged even if nothing matches: the write that it undid may be imported later."""
    event = MemoryForgotten(ids=[], origin=call.origin, time=call.time)
    if given.key and (scope.find(given.key) or not given.forget_by):
        event.ids = [scope.find(given.key) or id_of(given.key)]
    elif given.forget_by:
        event.ids, event.phrase = scope.matching(given.forget_by), phrase_of(given.forget_by)
    return event


UPKEEP = MemoryUpkeep
