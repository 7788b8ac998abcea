"""`kbproj watch`, which records the edits of every feature's files."""

from kbproj.app import console
from kbproj.app.options import Workspace, command_group, open_project
from kbproj.app.watch import watch_project

commands = command_group()


@commands.command()
def watch(workspace: Workspace = None) -> None:
    """Record hand edits as they are saved."""
    with open_project(workspace) as (app, project):
        console.warn(f"Recording hand edits to the task documents and memory of {project.root}. Ctrl+C stops.")
        watch_project(app, project, console.report)
