"""Finding the sessions whose logs hold a text that is being erased elsewhere."""

import re
from collections.abc import Collection, Iterable

from kbproj.app.app import App
from kbproj.base import jsontext
from kbproj.base.patterns import finder

_TEXTS_AT_ONCE = 200
_TELLING_LENGTH = 60


def _spellings(text: str) -> set[str]:
    """A log holds a text as JSON. In a call's arguments it is escaped twice, and perhaps down to ASCII."""
    once = jsontext.dumps(text).decode()[1:-1]
    in_ascii = "".join(c if c.isascii() else f"\\u{ord(c):04x}" for c in once)
    return {once, *(jsontext.dumps(inner).decode()[1:-1] for inner in (once, in_ascii))}


def sessions_holding(app: App, texts: Iterable[str], *, but: Collection[str] = ()) -> list[str]:
    """The sessions in which any of the texts occurs. A long one is known by its start."""
    starts = {text.strip().partition("\n")[0][:_TELLING_LENGTH] for text in texts}
    spellings = sorted({spelling for start in starts if start for spelling in _spellings(start)})
    patterns = [re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", spelling) for spelling in spellings]
    finders = [finder("|".join(patterns[at : at + _TEXTS_AT_ONCE])) for at in range(0, len(patterns), _TEXTS_AT_ONCE)]
    found = []
    for session in app.store.sessions():
        stream = app.store.session(session)
        if session not in but and any(holds(raw) for raw in stream.lines(stream.existing()) for holds in finders):
            found.append(session)
    return found


def erase_diagnostics(app: App) -> None:
    """Empty the sidecar's own log, whose tracebacks may quote anything."""
    for path in app.store.root.glob("sidecar.log*"):
        path.write_bytes(b"")
