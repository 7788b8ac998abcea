"""The tools, the command and the prompt text that the plugin registers.

`install` writes them beside the plugin, so they are there for the first request and stay the same while the sidecar
is down, which keeps the provider's prompt cache valid.
"""

from collections.abc import Container
from typing import Any

from pydantic import Field

from kbproj.app.calls import MemoryCall, ScopeName, TaskCall
from kbproj.base.model import Model

PROTOCOL = 1
"""Raise it when the messages between the plugin and the sidecar change."""


class NoArguments(Model):
    pass


class CheckCall(Model):
    strict: bool | None = Field(None, description="警告也算不通过")


class SearchCall(Model):
    query: str = Field(description="普通文字：问题、关键词、标识符或报错")
    max_passages: int | None = Field(None, description="最多返回几段")


class MemorySearchCall(Model):
    query: str = Field(description="要找的内容")
    scope: ScopeName | None = Field(None, description="省略时两者都查")


TOOLS: dict[str, tuple[type[Model], str]] = {
    "knowledge_base": (
        TaskCall,
        "读写本工作区的任务交接文档。write 只替换传入的小节，每节传完整的列表；read 取整份文档；list 列出所有任务。",
    ),
    "memory": (MemoryCall, "读写跨会话的长期记忆。只记以后仍然有用的事实、约定和偏好，一条一件事；不要记密钥。"),
    "memory_search": (MemorySearchCall, "按内容查找长期记忆。"),
    "kb_search": (
        SearchCall,
        "在工作区和知识库的文件里检索，返回带 路径:行号 的片段，并说明是否真的找到。答案应出自用户自己的资料时使用。",
    ),
    "kb_index": (NoArguments, "立即更新检索索引。kb_search 通常会自己更新。"),
    "kb_stats": (NoArguments, "报告检索索引收录和略过了哪些文件、是否过期。不做任何改动。"),
    "kb_status": (NoArguments, "报告知识库的现状，以及本会话是否已读过写库契约。"),
    "kb_check": (CheckCall, "运行知识库自带的校验脚本，给出失败、警告和提示。"),
}

PROMPT = """\
## 知识库

每个任务在工作区里有一份交接文档，让之后的会话或别的模型能接着做。
- 接手已有的任务时，先用 knowledge_base 的 list 和 read 看文档，再用同一个任务名 write，本会话就归入该任务。
- 目的、规则、决定或下一步有了变化，就用 write 更新相应的小节。用用户的语言写结论，不写过程；对话纪要会自动生成。
- 人也会直接修改这些文档，请尊重他们写下的内容。"""


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """A property in the small part of JSON Schema that every provider takes."""
    merged = next((option for option in schema.get("anyOf", ()) if option["type"] != "null"), {}) | schema
    kept = {key: merged[key] for key in ("type", "enum", "description") if key in merged}
    return kept | ({"items": _plain(merged["items"])} if "items" in merged else {})


def _parameters(model: type[Model]) -> dict[str, Any]:
    schema = model.model_json_schema()
    properties = {name: _plain(found) for name, found in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema.get("required", [])}


def declarations(taken: Container[str] = ()) -> dict[str, Any]:
    """`taken` holds the names that a plugin which is still enabled registers itself."""
    tools = [
        {"name": name, "description": text, "parameters": _parameters(model)} for name, (model, text) in TOOLS.items()
    ]
    command = {
        "name": "kb",
        "description": "知识库 / Knowledge base",
        "input": {"hint": "status | check | refresh | contract | forget"},
    }
    section = {"name": "kbproj:tasks", "order": 3000, "text": PROMPT, "setting": "injectPrompt"}
    return {
        "protocol": PROTOCOL,
        "tools": [tool for tool in tools if tool["name"] not in taken],
        "commands": [] if "kb" in taken else [command],
        "sections": [] if "knowledge_base" in taken else [section],
    }
