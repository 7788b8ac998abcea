"""Gathers a task's turns from its sessions' journals. It costs no more for a task of many sessions than of a few."""

from bisect import bisect_left
from collections.abc import Container, Iterator
from operator import attrgetter

from kbproj.app.app import App
from kbproj.features.tasks.document.format import turn_of
from kbproj.features.tasks.handoff import FiledTurn, Handoff, Words
from kbproj.projections.journal import JournalState, Turn, journal
from kbproj.projections.tasks import Filing, Task, TasksState

_SESSIONS_READ = 12
"""Beyond those that section 8 shows, this many of the latest sessions are read, and always the first."""
_FIRST_TURNS = 5
_DEEPEST_SUBAGENT = 3

_number = attrgetter("turn")


def _filed_under(id: str, filing: Filing, turns: list[Turn]) -> Iterator[Turn]:
    starts = sorted(filing.spans)
    bounds = [0, *(min(start, filing.last + 1) for start in starts[1:]), filing.last + 1]
    for start, low, high in zip(starts, bounds, bounds[1:], strict=False):
        if filing.spans[start] == id:
            yield from turns[bisect_left(turns, low, key=_number) : bisect_left(turns, high, key=_number)]


def _lasts(turn: Turn) -> bool:
    """Whether a turn still matters when it is too old to be shown."""
    return bool(turn.rules or turn.remarks or turn.goal or turn.todos or turn.plan or turn.summary)


class TurnReader:
    """Reads the journals of one project's sessions."""

    def __init__(self, app: App, state: TasksState) -> None:
        self.app = app
        self.state = state

    def journal(self, session: str) -> JournalState:
        """A session's journal, which is empty if the store does not have it."""
        return self.app.projector.state(self.app.store.session(session), journal)

    def filed(self, session: str, turn: Turn, workspace: str) -> FiledTurn:
        """A turn with every file that it changed."""
        if turn.ended is None:
            turn = turn.model_copy(deep=True)  # Another thread may be adding to it.
        changed = list(dict.fromkeys(self._changed(session, turn, _DEEPEST_SUBAGENT)))
        return FiledTurn(session, turn, changed, workspace)

    def _changed(self, session: str, turn: Turn, depth: int) -> Iterator[str]:
        yield from turn.changed
        if filing := self.state.sessions.get(session):
            yield from filing.shell_changes.get(turn.turn, ())
        for child in turn.subagents if depth else ():
            for own in list(self.journal(child).turns):
                yield from self._changed(child, own, depth - 1)

    def _of_session(self, id: str, session: str, wanted: int, hidden: Container[str]) -> list[FiledTurn]:
        stream = self.app.store.session(session)
        with self.app.projector.holding(stream, journal) as state:
            turns = list(_filed_under(id, self.state.sessions[session], state.turns))
        stream.sync()  # A file must not get ahead of the durable log.
        older = turns[:-wanted]
        kept = [*older[:_FIRST_TURNS], *filter(_lasts, older[_FIRST_TURNS:]), *turns[-wanted:]]
        return [filed for turn in kept if (filed := self.filed(session, turn, state.workspace)).id.chunk not in hidden]

    def turns(self, id: str, task: Task) -> list[FiledTurn]:
        """Enough turns to fill section 8 and to make a hand-off, oldest first."""
        deleted = set(task.edits.deleted) if task.edits else set()
        wanted = self.app.settings.max_turns + 1 + len(deleted)
        filings = self.state.sessions
        sessions = [session for session in task.sources if session in filings and filings[session].spans]
        found: list[FiledTurn] = []
        # A session that an adopted document brought has no time yet, and may be the latest.
        latest_first = sorted(sessions, key=lambda session: filings[session].time or task.updated, reverse=True)
        for rank, session in enumerate(latest_first):
            ended = filings[session].time or task.updated
            if rank >= _SESSIONS_READ and sum(filed.turn.started > ended for filed in found) >= wanted:
                if sessions[0] in latest_first[rank:]:
                    found += self._of_session(id, sessions[0], wanted, deleted)
                break
            found += self._of_session(id, session, wanted, deleted)
        return sorted(found, key=lambda filed: (filed.turn.started, filed.session, filed.turn.turn))

    def handoff(self, id: str, task: Task) -> Handoff:
        """Where a task stands."""
        handoff = Handoff(self.turns(id, task))
        known = {filed.session for filed in handoff.turns}
        handoff.has_start = bool(task.sources) and task.sources[0] in known
        order = task.edits.chunk_order if task.edits else []
        last_in_file = next(filter(None, map(turn_of, reversed(order))), None)
        if not handoff.turns:
            handoff.has_end = False
            return handoff
        last = handoff.turns[-1]
        if last_in_file and last_in_file.session not in known:
            handoff.has_end = last.id.chunk not in order
        if last.turn.status != "completed":
            queued = self.journal(last.session).queued
            handoff.unheard = [Words(sent.text, last.session, last.turn.started, sent.seq) for sent in queued]
        return handoff
