"""The tool `kb_brief`, for agents that cannot be sent a briefing unasked."""

from dataclasses import dataclass

from pydantic import Field

from kbproj.app.tool import Arguments, Caller, Tool


class BriefCall(Arguments):
    message: str | None = Field(None, description="The person's request. It chooses the task")
    task: str | None = None


@dataclass
class Briefed:
    blocks: list[str]


def kb_brief(caller: Caller, call: BriefCall) -> Briefed:
    """The memory and the briefing that a new session in DSH would be sent."""
    from kbproj.features.briefing.compose import for_new_session
    from kbproj.features.memory.blocks import memory_block

    memory = memory_block(caller.app, caller.project, call.message or "")
    briefing = for_new_session(caller.app, caller.project, call.message or "", call.task)
    return Briefed([text for text in (memory, briefing.text) if text])


TOOLS = [
    Tool(
        "kb_brief",
        "Where this project's open work stands, and its long-term memory. Call it first.",
        BriefCall,
        kb_brief,
        {Briefed: '{{ result.blocks | join("\\n") or "This project has no open work and no memory." }}'},
        stands_in_for_blocks=True,
    )
]
