"""What the tab can ask. It names documents by ids that only a listing gives, and files by paths that the index has."""

from typing import Literal

from pydantic import ConfigDict, Field

from kbproj.app.tool import Caller
from kbproj.base.model import Model
from kbproj.features.memory.file import ScopeName


class TabRequest(Model):
    """Each view reads only the fields that concern it."""

    model_config = ConfigDict(extra="forbid")

    view: str
    known: str = ""
    """The `tag` of the answer that the tab already shows."""
    id: str = ""
    page: int = Field(default=0, ge=0, le=10**6)
    query: str = Field(default="", max_length=1000)
    state: str = ""
    status: Literal["active", "done", "blocked"] = "active"
    scope: ScopeName = "project"
    key: str = ""
    text: str = ""
    pinned: bool = False
    version: str = ""
    """Of the memory entry, as it was shown."""
    seq: int = -1
    """Of the change whose value was shown."""
    file: str = ""
    line: int = 1
    failed: bool = False
    turn: int = 0

    def rows(self, caller: Caller) -> slice:
        """The part of a list that is on the page."""
        size = caller.app.settings.max_docs
        return slice(self.page * size, (self.page + 1) * size)
