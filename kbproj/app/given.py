"""The blocks that a session was given, for a person to read."""

from collections.abc import Iterator
from dataclasses import dataclass

from kbproj.app.blocks import all_blocks
from kbproj.app.session import LiveSession
from kbproj.base import clock
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.base.model import Model
from kbproj.events.session import BlockInjected
from kbproj.fold.reducer import Reducer
from kbproj.projections.context import context

_MOST_KEPT = 60


class _Sent(Model):
    blocks: list[tuple[int, int, str]] = []
    """The seq, time and text of each."""


_sent = Reducer("sent", version=1, state=_Sent)


@_sent.on(BlockInjected)
def note_block(state: _Sent, event: BlockInjected) -> None:
    half = _MOST_KEPT // 2  # The first, with the briefing among them, and the latest.
    state.blocks = [*state.blocks[:half], *state.blocks[half:][1 - half :], (event.seq, event.time, event.text)]


@dataclass
class Given:
    """A block that was sent, or with no `seq` a kind of which none was."""

    name: str
    why: str
    seq: int | None = None
    time: str = ""
    text: str = ""
    is_visible: bool = False
    """Compaction has not yet taken it out of the model's sight."""


def given(session: LiveSession) -> Iterator[Given]:
    """What was sent, in order, and then the kinds that were not."""
    app, journal = session.app, session.journal
    blocks = unsent = all_blocks()
    visible = app.projector.state(session.stream, context).blocks
    for seq, time, text in app.projector.state(session.stream, _sent).blocks:
        block = next((block for block in blocks if text.startswith(f"<{block.tag}")), None)
        if block is None:
            continue
        unsent = [other for other in unsent if other is not block]
        why = Message("Only what had changed, or what a message called for.") if " update>" in text[:40] else block.why
        is_visible = block.tag in visible and seq >= visible[block.tag].seq
        shown = mask(text, known=journal.secrets)
        yield Given(block.summary, why, seq, clock.minute(time, app.zone), shown, is_visible)
    for block in unsent:
        obstacle = block.obstacle(app.settings, journal.subagent)
        yield Given(block.summary, obstacle or Message("there has been nothing to send"))
