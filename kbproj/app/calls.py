"""The arguments of the two tools that write. Live calls and logged calls are read by the same models."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints, field_validator

from kbproj.base.model import Model
from kbproj.documents.task_format import SECTIONS, STATUSES

MAX_TEXT = 20_000
MAX_ITEMS = 500

Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_TEXT)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Items = Annotated[list[Text], Field(max_length=MAX_ITEMS), BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
ScopeName = Literal["project", "user"]

_STATUS_WORDS = {"active": 0, "in progress": 0, "in_progress": 0, "done": 1, "completed": 1, "完成": 1, "blocked": 2}


class TaskCall(Model):
    action: Literal["write", "read", "list"]
    task: Name | None = Field(None, description="任务名，也是文件名。省略时指本会话的任务。")
    status: str | None = Field(None, description="进行中、已完成或受阻")
    note: Text | None = Field(None, description="记入第 8 节的一句更新说明")
    purpose: Items | None = Field(None, description="第 1 节：要达成什么")
    rules: Items | None = Field(None, description="第 2 节：必须遵守的做法")
    methods: Items | None = Field(None, description="第 3 节：按顺序的步骤")
    boundaries: Items | None = Field(None, description="第 4 节：可以和不可以动的范围")
    mappings: Items | None = Field(None, description="第 5 节：名称、路径、术语之间的对应")
    decisions: Items | None = Field(None, description="第 6 节：已定下的事及理由")
    next: Items | None = Field(None, description="第 7 节：进展与下一步")

    @field_validator("status")
    @classmethod
    def known_status(cls, status: str | None) -> str | None:
        if not status or status in STATUSES:
            return status or None
        if status.lower() not in _STATUS_WORDS:
            raise ValueError(f"must be one of {', '.join(STATUSES)}")
        return STATUSES[_STATUS_WORDS[status.lower()]]

    @property
    def sections(self) -> dict[str, list[str]]:
        return {part: list(filter(None, items)) for part in SECTIONS if (items := getattr(self, part)) is not None}


class MemoryCall(Model):
    action: Literal["read", "write", "forget"]
    scope: ScopeName | None = Field(
        None, description="project 只用于本项目（默认），user 用于所有项目。read 省略时两者都读。"
    )
    key: Name | None = Field(None, description="条目的键，如 决定.存储。写入已有的键会替换它。")
    text: Text | None = Field(None, description="write 时要记住的一条事实")
    query: Text | None = Field(None, description="forget 时代替键：删除所有含这段文字的条目")
