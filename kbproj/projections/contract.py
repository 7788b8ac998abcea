"""Which files a session has read whole. The guard asks about the vault's contract; this does not know which that is."""

from typing import Literal

from kbproj.base.model import Model
from kbproj.events.session import CommandRun, Compacted, ToolFinished
from kbproj.fold.reducer import Reducer

LIFETIME = 7 * 24 * 3600 * 1000

Standing = Literal["read", "unread", "partial", "expired", "forgotten", "compacted"]


class Part(Model):
    """One `read` call that the model can still see."""

    first: int
    last: int
    seq: int
    time: int


class Read(Model):
    """What a session has read of one file."""

    total: int
    parts: list[Part]
    edited: int | None = None
    """When the session itself last changed the file."""
    revoked: Literal["forgotten", "compacted"] | None = None
    revoked_at: int | None = None

    def next_line(self, since: int = 0) -> int | None:
        """The first line that no read after `since` has covered."""
        parts = sorted((part.first, part.last) for part in self.parts if part.time >= since)
        due = 1
        for first, last in parts:
            if first <= due:
                due = max(due, last + 1)
        return None if parts and due > self.total else due


class ContractState(Model):
    files: dict[str, Read] = {}


contract = Reducer("contract", version=1, state=ContractState)


@contract.on(ToolFinished)
def note_read(state: ContractState, event: ToolFinished) -> None:
    read, window = state.files.get(event.path), event.window
    if window is None:
        if read and event.changed:
            read.edited = event.time
        return
    latest = Part(first=window.first, last=window.last, seq=event.seq, time=event.time)
    state.files[event.path] = now = Read(total=window.total, parts=[latest])
    if read and (read.total == window.total or read.edited):  # It is the same file, so earlier reads still count.
        earlier = [part for part in read.parts if part.first < window.first or part.last > window.last]
        if earlier:
            now.parts, now.edited = [*earlier, latest], read.edited


@contract.on(Compacted)
def lose_summarised(state: ContractState, event: Compacted) -> None:
    for read in state.files.values():
        kept = [part for part in read.parts if not event.first <= part.seq <= event.last]
        if len(kept) < len(read.parts):
            read.parts, read.revoked, read.revoked_at = kept, "compacted", event.seq


@contract.on(CommandRun)
def forget(state: ContractState, event: CommandRun) -> None:
    if event.kb == "forget":
        for read in state.files.values():
            read.parts, read.revoked, read.revoked_at = [], "forgotten", event.seq


def standing(read: Read | None, now: int) -> Standing:
    """Whether a read counts at `now`, or why not."""
    if read is None:
        return "unread"
    if read.next_line(now - LIFETIME) is None:
        return "read"
    if read.next_line() is None:
        return "expired"
    return read.revoked or "partial"
