"""What the model can still see of the injected blocks, so that nothing is sent twice.

A block is sent whole once. After that, a block marked `update` carries only the lines that changed.
"""

import re

from pydantic import Field

from kbproj.base.masking import mask
from kbproj.base.model import Model
from kbproj.base.paths import fold_case, short_hash
from kbproj.base.text import one_line
from kbproj.events.session import BlockInjected, CommandRun, Compacted, ToolFinished
from kbproj.fold.reducer import Reducer

MEMORY_TAG = "kb-memory"
GONE = "Gone: "
"""In an update, it starts a line that withdraws the line with that label."""
OWN_WRITE = "own"
"""In place of a line's hash: the session knows this entry because it wrote it."""

_OPENING = re.compile(r"\s*<(?P<tag>[\w-]+)(?P<attributes> [^>]*)?>")
_KEY = re.compile(r"(?:\[\w+\] )?`[^`]+`")
_ORIGIN = re.compile(r" \(\d{4}-[^()]*\)$")
_LABEL_LENGTH = 60


class Block(Model):
    """A block with its updates, as the model sees them."""

    hash: str
    lead: str
    """The hash of its first line."""
    seq: int
    time: int
    last_seq: int
    """Of the latest update."""
    lines: dict[str, str] = Field(default_factory=dict)
    """The hash of each listed line, by its label."""


class ContextState(Model):
    blocks: dict[str, Block] = {}
    """By tag."""


context = Reducer("context", version=2, state=ContextState)


def block_hash(text: str) -> str:
    """Tells whether a block would say anything new."""
    return short_hash(_OPENING.sub("", text, count=1), 16)


def label_of(line: str) -> str:
    """What a line is about: the name in backticks at its start, or else its own first words."""
    line = _ORIGIN.sub("", line.removeprefix("- "))
    if key := _KEY.match(line):
        return fold_case(key[0])
    if len(line) <= _LABEL_LENGTH:
        return line
    return f"{line[:_LABEL_LENGTH]}… #{short_hash(line, 4)}"


@context.on(BlockInjected)
def note_block(state: ContextState, event: BlockInjected) -> None:
    opening = _OPENING.match(event.text)
    if opening is None:
        return
    block, lines = state.blocks.get(opening["tag"]), event.text.split("\n")[1:-1]
    if block is None or opening["attributes"] != " update":
        block = Block(
            hash=block_hash(event.text),
            lead=short_hash("".join(lines[:1])),
            seq=event.seq,
            time=event.time,
            last_seq=event.seq,
        )
        state.blocks[opening["tag"]] = block
    block.last_seq = event.seq
    for line in lines:
        if line.startswith(GONE):
            block.lines.pop(line.removeprefix(GONE), None)
        elif line.startswith("- "):
            block.lines[label_of(line)] = short_hash(line)


@context.on(ToolFinished)
def note_own_write(state: ContextState, event: ToolFinished) -> None:
    if event.name != "memory" or event.failed or not event.arguments or MEMORY_TAG not in state.blocks:
        return
    given, lines = event.arguments, state.blocks[MEMORY_TAG].lines
    scope = "" if given.get("scope") in (None, "project") else f"[{given['scope']}] "
    subject = f"`{given['key']}`" if given.get("key") else str(given.get("text"))
    label = label_of(scope + one_line(mask(subject)))
    if given.get("action") == "write":
        lines[label] = OWN_WRITE
    elif given.get("action") == "forget":
        lines.pop(label, None)


@context.on(Compacted)
def lose_summarised(state: ContextState, event: Compacted) -> None:
    """A block is lost with any of its updates."""
    state.blocks = {
        tag: block for tag, block in state.blocks.items() if block.last_seq < event.first or block.seq > event.last
    }


@context.on(CommandRun)
def refresh(state: ContextState, event: CommandRun) -> None:
    if event.kb == "refresh":
        state.blocks = {}
