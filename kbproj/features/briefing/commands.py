"""`kbproj brief`."""

from typing import Annotated

import typer

from kbproj.app import console
from kbproj.app.options import Json, Workspace, command_group, open_project
from kbproj.app.project import Projects
from kbproj.features.briefing.compose import Briefing, for_new_session, with_memory

commands = command_group()


@commands.command()
def brief(
    message: Annotated[list[str] | None, typer.Argument(help="The first message. Default: none.")] = None,
    task: Annotated[str | None, typer.Option(metavar="NAME", help="Give this task in detail.")] = None,
    memory: Annotated[bool, typer.Option("--memory", help="Print the long-term memory first.")] = False,
    json: Json = False,
    workspace: Workspace = None,
) -> None:
    """Print the briefing that a new session would get."""
    text = " ".join(message or ())
    with open_project(workspace) as (app, project):
        is_off = app.service(Projects).is_off(project)
        briefing = Briefing() if is_off else for_new_session(app, project, text, task)
        if memory and not is_off:
            briefing = with_memory(app, project, text, briefing)
    if json:
        sources = [[source.model_dump() for source in line] for line in briefing.sources]
        console.emit({"text": briefing.text, "task": briefing.task, "sources": sources})
    elif briefing.text:
        console.say(briefing.text)
    else:
        console.warn("kbproj is switched off in this project." if is_off else "This project has no open work.")
