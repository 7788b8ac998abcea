"""Messages that kbproj adds to the conversation. Text that was sent is never changed, only followed by newer text."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from kbproj.app.app import App
from kbproj.app.features import declared
from kbproj.app.project import Project
from kbproj.app.session import LiveSession
from kbproj.base.languages import Message, translate
from kbproj.base.masking import mask
from kbproj.base.settings import Settings
from kbproj.base.text import cut, one_line
from kbproj.projections import context


@dataclass(frozen=True)
class Notice:
    """A message for the model, and what DSH shows the person in its place."""

    text: str
    summary: str


@dataclass(frozen=True)
class Block:
    """A kind of message, such as `<kb-memory>`."""

    tag: str
    summary: Message
    why: Message
    """When it is sent, and what for."""
    obstacle: Callable[[Settings, bool], str | None]
    """Why it is not sent, given the settings and whether the session is a subagent."""
    compose: Callable[[LiveSession, context.Block | None], str | None]
    """What to send now, given what the model can still see of it. It runs before every step, so it must be quick."""
    explain: Callable[[App, Project, str], list[str]] = lambda app, project, text: []
    """For `why`: what the lines of a block that was sent were made from."""


def all_blocks() -> list[Block]:
    """The blocks of every feature, the most general first."""
    return [block for blocks in reversed(declared("blocks", "BLOCKS")) for block in blocks]


def notices(session: LiveSession) -> Iterator[Notice]:
    """What to add before the session's next step."""
    seen = session.app.projector.state(session.stream, context.context).blocks
    is_subagent = session.journal.subagent
    for block in all_blocks():
        if block.obstacle(session.app.settings, is_subagent):
            continue
        if text := block.compose(session, seen.get(block.tag)):
            yield Notice(text, translate(block.summary, session.language))


def defused(text: str) -> str:
    """Text that can neither close one of our blocks nor open another."""
    return re.sub(r"<(?=\s*/?\s*(?:kb-|system))", "＜", text, flags=re.IGNORECASE)


def quoted(text: str, limit: int) -> str:
    """Any text on one line and in quotes, which it cannot end. Its own quotes stay, since a command may need them."""
    line = cut(one_line(mask(text)), limit)
    if '"' in line:
        return "«" + line.replace("«", "<<").replace("»", ">>") + "»"
    return f'"{line}"'


def wrap(tag: str, lines: Iterable[str], attributes: str = "") -> str:
    """A whole block."""
    opening = f"<{tag} {attributes}>" if attributes else f"<{tag}>"
    return "\n".join([opening, *map(defused, lines), f"</{tag}>"])


def update(tag: str, changed: list[str], gone: list[str]) -> str | None:
    """A block with only the lines that are new and the labels of those that no longer hold, if there are any."""
    if not changed and not gone:
        return None
    return wrap(tag, [*changed, *(context.GONE + label for label in gone)], "update")
