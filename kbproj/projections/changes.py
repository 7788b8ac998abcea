"""Which of two changes stands, when old sessions are imported in any order."""

from kbproj.base.model import Model
from kbproj.events.own import Origin


class LastChange(Model):
    """When a part of a task or a memory entry was last changed."""

    time: int
    imported: bool = False


def change_by(origin: Origin | None, time: int) -> LastChange:
    """The change that a tool call makes, or with None a person."""
    return LastChange(time=time, imported=origin is not None and origin.imported)


def may_overwrite(last: LastChange | None, change: LastChange) -> bool:
    """A live change always stands. An imported one yields to any live change, and to a later imported one."""
    if last is None or not change.imported:
        return True
    return last.imported and last.time <= change.time
