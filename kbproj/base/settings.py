"""Every setting, defined once. The keys and defaults are those of the three replaced plugins."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from kbproj.base import paths
from kbproj.base.errors import explain
from kbproj.base.languages import Message
from kbproj.base.model import Model

VERSION = 2


def _relative(path: str) -> str:
    parts = re.split(r"[\\/]", path)
    if ":" in path or any(not part.strip(". ") for part in parts):
        raise ValueError("must be a relative path without '.', '..' or empty parts")
    return "/".join(parts)


def _root(path: str) -> str:
    path = os.path.expanduser(path.strip())
    if path and not paths.is_absolute(path):
        raise ValueError("must be an absolute path")
    return path


Relative = Annotated[str, AfterValidator(_relative)]
Count = Annotated[int, Field(ge=1)]


class Settings(Model):
    """docs/settings.md says what each means. In a profile they are spelled in camel case."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, strict=True, serialize_by_alias=True)

    language: Literal["auto", "zh", "en"] = "auto"

    vault_root: Annotated[str, AfterValidator(_root)] = ""
    inject_context: bool = True
    guard_writes: bool = True
    guard_shell: bool = True
    hide_mcp_write_tools: bool = False
    include_subagents: bool = False
    include_git_info: bool = True
    contract_file: Relative = "CLAUDE.md"
    draft_dir: Relative = "笔记"
    maintenance_file: Relative = "知识库规则/维护细则.md"
    protocol_file: Relative = "知识库规则/检索协议.md"
    check_script: Relative = "知识库规则/check.py"
    python_path: str = "python"
    mcp_server_name: str = "basic-memory"
    max_bytes: Annotated[int, Field(ge=64)] = 6144
    refresh_interval_ms: Annotated[int, Field(ge=0)] = 15000
    check_timeout_ms: Count = 60000

    dir: Relative = "knowledge-base"
    auto_write: bool = True
    inject_prompt: bool = True
    inject_briefing: bool = True
    inject_recall: bool = True
    max_turns: Count = 60
    max_docs: Count = 40
    max_doc_chars: Count = 8000

    max_passages: Count = 6
    inject_memory: bool = True
    max_injected_entries: Count = 40
    max_injected_chars: Count = 3000
    auto_reindex: bool = True


KEYS = [to_camel(name) for name in Settings.model_fields]


def read_settings(config: object) -> tuple[Settings, list[str]]:
    """The settings in a profile's `config`, and a message for each key that fell back to its default."""
    if config is None:
        return Settings(), []
    if not isinstance(config, Mapping):
        return Settings(), [Message("config must be a mapping of settings; using the defaults")]
    good: dict[str, Any] = {}
    problems: list[str] = []
    for key, value in config.items():
        if key not in KEYS:
            problems.append(_unknown(str(key)))
        elif value is not None:
            try:
                Settings.model_validate({key: value})
                good[key] = value
            except ValidationError as error:
                problems.append(Message("{cause}; using the default", cause=explain(error)))
    return Settings.model_validate(good), problems


def _unknown(key: str) -> Message:
    if guesses := get_close_matches(key, KEYS, 1):
        return Message("{key}: unknown setting; did you mean {guess}?", key=key, guess=guesses[0])
    return Message("{key}: unknown setting", key=key)
