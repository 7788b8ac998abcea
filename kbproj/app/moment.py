"""Where a live session stands after its latest event."""

from typing import NamedTuple

import msgspec

from kbproj.app.core import App
from kbproj.events.own import Origin
from kbproj.events.translate import Call, Translator
from kbproj.projections.journal import journal


class Moment(NamedTuple):
    session: str
    seq: int
    turn: int
    cwd: str
    calls: dict[str, Call]
    """Those that still await their result."""

    @classmethod
    def of(cls, app: App, session: str) -> "Moment":
        view = app.projector.view(app.store.session(session), journal)
        memo = msgspec.json.decode(view.position.memo, type=Translator)
        turn = view.state.turns[-1].turn if view.state.turns else 0
        return cls(session, view.position.seq, turn, memo.cwd, memo.calls)

    def origin(self, call: str) -> Origin:
        return Origin(session=self.session, turn=self.turn, call=call)
