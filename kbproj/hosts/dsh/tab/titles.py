"""What the tab calls a session."""

from kbproj.app.app import App
from kbproj.projections.journal import journal

_WORDS, _BYTES = 5, 40


def title_of(app: App, session: str) -> str:
    """Its title in DSH. Until someone gives one, DSH takes the start of the first message, and so does this.

    DSH's own copy of that is of no use, because it may end in half a credential.
    """
    state = app.projector.state(app.store.session(session), journal)
    first = state.first_question or session
    return state.title or " ".join(first.split()[:_WORDS]).encode(errors="replace")[:_BYTES].decode(errors="ignore")
