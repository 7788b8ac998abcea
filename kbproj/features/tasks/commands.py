"""`kbproj task …`."""

from dataclasses import replace

from kbproj.app import console
from kbproj.app.options import Json, Workspace, command_group, open_project
from kbproj.app.outcome import Outcome
from kbproj.base import jsontext
from kbproj.base.masking import mask_all
from kbproj.features.tasks import listing, operations

task = command_group("List, show, rename and restore task documents.")
commands = command_group()
commands.add_typer(task, name="task")


@task.command("list")
def list_tasks(json: Json = False, workspace: Workspace = None) -> None:
    """List the tasks."""
    with open_project(workspace) as (app, project):
        found = listing.list_tasks(app, project)
    if json:
        console.emit(found)
    else:
        rows = [replace(row, file=f"{row.file} (missing)") if row.missing else row for row in found.tasks]
        console.listing(
            rows, "name status updated file purpose", as_json=False, if_empty=f"{found.folder} has no tasks."
        )
    notes = [f"{name} is no task document" for name in found.foreign]
    notes += [
        f'{row.file} is missing: it was deleted. `kbproj task restore "{row.name}"` writes it' for row in found.deleted
    ]
    if any(row.missing for row in found.tasks):
        notes.append("`kbproj render` writes the missing documents")
    console.conclude(Outcome(notes=notes, problems=found.problems))


@task.command()
def show(name: str, json: Json = False, workspace: Workspace = None) -> None:
    """Print a task's document."""
    with open_project(workspace) as (app, project):
        document = operations.show_task(app, project, name)
    if json:
        console.emit(document)
    else:
        console.say(document.text.rstrip("\n"))
    console.report(Outcome(problems=document.problems))


@task.command()
def history(name: str, json: Json = False, workspace: Workspace = None) -> None:
    """Show every change to a task."""
    with open_project(workspace) as (app, project):
        changes = operations.task_history(app, project, name)
    if json:
        console.emit([_flat(change) for change in changes])
        return
    for change in changes:
        who = f" by session {change.origin.session}, turn {change.origin.turn}" if change.origin else ""
        console.say(f"#{change.seq} {change.time} {change.type.removeprefix('task/')}{who}")
        for field, value in mask_all(change.details).items():
            console.say(f"    {field}: {value if isinstance(value, str) else jsontext.dumps(value).decode()}")


def _flat(change: operations.Change) -> dict[str, object]:
    origin = {"origin": change.origin.model_dump(exclude_defaults=True)} if change.origin else {}
    return {"type": change.type, "time": change.time, "seq": change.seq, **origin, **change.details}


@task.command()
def rename(name: str, new_name: str, json: Json = False, workspace: Workspace = None) -> None:
    """Rename a task and its file."""
    with open_project(workspace) as (app, project):
        console.conclude_files(operations.rename_task(app, project, name, new_name), as_json=json)


@task.command()
def restore(name: str, json: Json = False, workspace: Workspace = None) -> None:
    """Write a task's document again, after it was deleted."""
    with open_project(workspace) as (app, project):
        console.conclude_files(operations.restore_task(app, project, name), as_json=json)
