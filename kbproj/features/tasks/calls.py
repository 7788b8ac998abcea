"""The arguments of `knowledge_base`. Live calls and logged calls are read by the same model."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from kbproj.app.tool import Arguments
from kbproj.features.tasks.document.format import SECTIONS
from kbproj.features.tasks.document.words import status_code
from kbproj.features.tasks.filing import Write

MAX_TEXT = 20_000
MAX_ITEMS = 500


def _as_list(value: Any) -> Any:
    """Models often pass a single item bare."""
    return [value] if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Items = Annotated[list[Text], Field(max_length=MAX_ITEMS), BeforeValidator(_as_list)]


class TaskCall(Arguments):
    action: Literal["write", "read", "list", "resume"]
    task: Name | None = Field(None, description="Its name. Default: this session's")
    status: str | None = Field(None, description="active, done or blocked")
    note: Text | None = Field(None, description="One line for the log")
    purpose: Items | None = None
    rules: Items | None = None
    methods: Items | None = Field(None, description="Steps, in order")
    boundaries: Items | None = Field(None, description="What may and may not be touched")
    mappings: Items | None = Field(None, description="Names, paths, terms")
    decisions: Items | None = Field(None, description="With reasons")
    next: Items | None = Field(None, description="State and next steps")

    @field_validator("status")
    @classmethod
    def known_status(cls, status: str | None) -> str | None:
        """Either language's word, as its code."""
        if status and status_code(status) is None:
            raise ValueError("must be active, done or blocked")
        return status_code(status or "")

    def as_write(self) -> Write:
        """What the call writes: only the lists that it passed."""
        lists = {part: getattr(self, part) for part in SECTIONS}
        sections = {part: list(filter(None, items)) for part, items in lists.items() if items is not None}
        return Write(self.task, sections, self.status, self.note)
