"""What the features' commands share: their common options, and opening the app."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from kbproj.app.app import App
from kbproj.app.project import Project, Projects
from kbproj.base.errors import KbError, UsageError
from kbproj.base.paths import dsh_home

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", help="Answer yes without being asked.")]
Workspace = Annotated[
    str | None, typer.Option(metavar="DIR", help="A folder of the project. Default: the current one.")
]
Session = Annotated[str, typer.Option(metavar="ID", help="A session, as `kbproj sessions` lists them.")]
At = Annotated[int | None, typer.Option(metavar="SEQ", min=0, help="As it was after this event.")]
Vault = Annotated[str | None, typer.Option(metavar="DIR", help="The vault, in place of the vaultRoot setting.")]


def command_group(summary: str | None = None) -> typer.Typer:
    """Where a feature declares its commands."""
    return typer.Typer(help=summary, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def path_of(given: str) -> Path:
    """A path from the command line. Windows shells leave `~` to the program."""
    if not given:
        raise UsageError("the path is empty")
    return Path(os.path.expanduser(given))


def vault_folder(given: str) -> Path:
    """The folder that `--vault` names."""
    vault = path_of(given).absolute()
    if not vault.is_dir():
        raise KbError(f"--vault: {vault} is no folder")
    return vault


def open_app(vault: str | None = None) -> App:
    """The app of this DSH home, for a `with` statement."""
    return App(dsh_home(), None if vault is None else {"vaultRoot": str(vault_folder(vault))})


@contextmanager
def open_project(workspace: str | None, vault: str | None = None) -> Iterator[tuple[App, Project]]:
    """The app, and the project that `--workspace` or the current folder leads to."""
    with open_app(vault) as app:
        yield app, app.service(Projects).named(workspace)
