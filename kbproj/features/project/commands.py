"""`kbproj project …`."""

import typer

from kbproj.app import console
from kbproj.app.options import Json, Workspace, command_group, open_project
from kbproj.features.project import operations

project = command_group()
commands = command_group()
commands.add_typer(project, name="project")


def _show(workspace: str | None, json: bool) -> None:
    with open_project(workspace) as (app, found):
        described = operations.describe(app, found)
    if json:
        console.emit(described)
        return
    console.say(f"Project: {described.root}" + (" (kbproj is off here)" if described.off else ""))
    console.say(f"Why: {described.why}")
    console.say(f"Task documents: {described.documents}")
    if described.id != described.root:
        console.say(f"In the store it goes by: {described.id}")


@project.callback(invoke_without_command=True)
def show(context: typer.Context, json: Json = False, workspace: Workspace = None) -> None:
    """Show the folder's project; join it to another; switch kbproj off or on there."""
    context.obj = workspace
    if context.invoked_subcommand is None:
        _show(workspace, json)


@project.command()
def link(context: typer.Context, path: str, json: Json = False, workspace: Workspace = None) -> None:
    """Join this folder to the project that is or was at PATH."""
    with open_project(workspace or context.obj) as (app, found):
        outcome = operations.link(app, found, path)
    _show(workspace or context.obj, json)
    console.conclude(outcome)


def _switch(workspace: str | None, json: bool, *, off: bool) -> None:
    with open_project(workspace) as (app, found):
        operations.switch(app, found, off=off)
    _show(workspace, json)


@project.command()
def off(context: typer.Context, json: Json = False, workspace: Workspace = None) -> None:
    """Stop logging, injection and files in this project. The vault stays guarded."""
    _switch(workspace or context.obj, json, off=True)


@project.command()
def on(context: typer.Context, json: Json = False, workspace: Workspace = None) -> None:
    """Resume them."""
    _switch(workspace or context.obj, json, off=False)
