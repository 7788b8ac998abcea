"""The tool `kb_brief`, for agents that cannot be sent a briefing unasked."""

from pydantic import Field

from kbproj.app.tool import Arguments, Caller, Tool
from kbproj.features.briefing.compose import Briefing, for_new_session, with_memory


class BriefCall(Arguments):
    message: str | None = Field(None, description="The person's request. It chooses the task")
    task: str | None = None


def kb_brief(caller: Caller, call: BriefCall) -> Briefing:
    """The memory and the briefing that a new session in DSH would be sent."""
    app, project, message = caller.app, caller.project, call.message or ""
    caller.session.note_briefed()
    return with_memory(app, project, message, for_new_session(app, project, message, call.task))


TOOLS = [
    Tool(
        "kb_brief",
        "Where this project's open work stands, and its long-term memory. Call it first.",
        BriefCall,
        kb_brief,
        {Briefing: '{{ result.text or "This project has no open work and no memory." }}'},
        stands_in_for_blocks=True,
    )
]
