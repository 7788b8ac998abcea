"""The injected blocks that the model can still see, so that none is sent twice."""

import re

from kbproj.base.model import Model
from kbproj.base.paths import short_hash
from kbproj.events.session import BlockInjected, CommandRun, Compacted
from kbproj.fold.reducer import Reducer

_OPENING = re.compile(r'\s*<([\w-]+)(?: rev="([^"]*)")?>')


class Block(Model):
    hash: str
    rev: str
    """What the block says that it is current to. It is no part of the hash."""
    seq: int
    time: int


class ContextState(Model):
    blocks: dict[str, Block] = {}
    """The latest block of each tag."""


context = Reducer("context", version=1, state=ContextState)


def block_hash(text: str) -> str:
    return short_hash(_OPENING.sub("", text, count=1), 16)


@context.on(BlockInjected)
def note_block(state: ContextState, event: BlockInjected) -> None:
    if opening := _OPENING.match(event.text):
        block = Block(hash=block_hash(event.text), rev=opening[2] or "", seq=event.seq, time=event.time)
        state.blocks[opening[1]] = block


@context.on(Compacted)
def lose_summarised(state: ContextState, event: Compacted) -> None:
    state.blocks = {tag: block for tag, block in state.blocks.items() if not event.first <= block.seq <= event.last}


@context.on(CommandRun)
def refresh(state: ContextState, event: CommandRun) -> None:
    if event.kb == "refresh":
        state.blocks = {}
