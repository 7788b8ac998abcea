"""`kbproj mcp`."""

from importlib.util import find_spec

from kbproj.app.options import Workspace, command_group, open_project
from kbproj.base.errors import KbError

commands = command_group()


@commands.command()
def mcp(workspace: Workspace = None) -> None:
    """Serve the tools to another agent, over stdio."""
    if find_spec("mcp") is None:
        raise KbError("this needs the MCP SDK; install kbproj again with its extra, as `kbproj[mcp] @ git+URL`")
    from kbproj.hosts.mcp.server import serve

    with open_project(workspace) as (app, project):
        serve(app, project.folder)
