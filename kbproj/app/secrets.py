"""The credentials that are masked wherever they recur in a session."""

from kbproj.app.app import App
from kbproj.projections.journal import JournalState, journal

_MOST_ANCESTORS = 5


def known_secrets(app: App, state: JournalState) -> dict[str, int]:
    """Each with the seq at which the session first showed it. A subagent may be told its parents' without a label."""
    found = dict(state.secrets)
    for _ in range(_MOST_ANCESTORS):
        if not (state.subagent and state.parent):
            break
        state = app.projector.state(app.store.session(state.parent), journal)
        found |= dict.fromkeys(list(state.secrets), -1)
    return found
