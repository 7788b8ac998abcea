"""The tools, the command and the prompt text that the plugin registers.

`install` writes them beside the plugin, so they are there for the first request and stay the same while the sidecar
is down, which keeps the provider's prompt cache valid.
"""

from collections.abc import Container
from typing import Any

from kbproj.app.features import declared
from kbproj.app.tool import all_tools
from kbproj.base.languages import Message, translate
from kbproj.hosts.dsh import protocol

_SILENT = Message("The kbproj sidecar is not answering. Run `kbproj doctor`.")


def declarations(taken: Container[str] = ()) -> dict[str, Any]:
    """What goes into `runtime.json`. `taken` holds the names that a plugin which is still enabled registers itself."""
    tools = [
        {"name": name, "description": tool.description, "parameters": tool.parameters(), "needsVault": tool.needs_vault}
        for name, tool in all_tools().items()
        if name not in taken and not tool.stands_in_for_blocks
    ]
    command = {"name": "kb", "description": "kbproj", "input": {"hint": "status | check | refresh | contract | forget"}}
    section = {
        "name": "kbproj:tasks",
        "order": 3000,
        "text": "\n\n".join(declared("tools", "PROMPT")),
        "setting": "injectPrompt",
    }
    return {
        "protocol": protocol.VERSION,
        "tools": tools,
        "commands": [] if "kb" in taken else [command],
        "sections": [] if "knowledge_base" in taken else [section],
        "silent": {"en": _SILENT, "zh": translate(_SILENT, "zh")},
    }
