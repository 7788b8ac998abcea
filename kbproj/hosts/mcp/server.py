"""The MCP server. It only lists the `Tool`s and passes calls on to them."""

import uuid
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from kbproj import __version__
from kbproj.app.app import App
from kbproj.app.session import LiveSession, unlogged_session
from kbproj.app.tool import Caller, Tool, all_tools
from kbproj.base.errors import KbError, explain
from kbproj.base.masking import mask
from kbproj.base.text import encodable

_INSTRUCTIONS = (
    "This project's tasks, memory and history, shared with other agents. Call kb_brief before you start. This"
    " conversation is not recorded, so write decisions and next steps with knowledge_base, naming the task."
)
_ABOUT_THE_GUARD = ("kb_status", "kb_check")
"""Only DSH's writes to the vault pass the guard."""


def _declared(tool: Tool[Any]) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=not tool.writes, open_world_hint=False)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters(), annotations=hints)


class _Connection:
    """One client. It is one session, which bears its name."""

    def __init__(self, app: App, workspace: str) -> None:
        self.app = app
        self.workspace = workspace
        self.tools = {name: tool for name, tool in all_tools().items() if name not in _ABOUT_THE_GUARD}
        self._session: LiveSession | None = None

    def session(self, context: ServerRequestContext[Any]) -> LiveSession:
        if self._session is None:
            client = context.session.client_params
            self._session = unlogged_session(self.app, client.client_info.name if client else "", self.workspace)
        return self._session

    async def list_tools(self, context: ServerRequestContext[Any], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declared(tool) for tool in self.tools.values()])

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            if params.name not in self.tools:
                raise KbError(f"kbproj has no tool {params.name}")
            caller = Caller(self.session(context), uuid.uuid4().hex)
            text = await anyio.to_thread.run_sync(self.tools[params.name].reply, caller, params.arguments or {})
            is_error = False
        except Exception as error:
            text, is_error = mask(explain(error)), True
        return types.CallToolResult(content=[types.TextContent(text=encodable(text))], is_error=is_error)


def serve(app: App, workspace: str) -> None:
    """Answer on this process's stdio, until the client closes it."""
    connection = _Connection(app, workspace)
    server = Server(
        "kbproj",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=connection.list_tools,
        on_call_tool=connection.call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    anyio.run(run)
