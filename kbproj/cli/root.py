"""`kbproj` itself: the options that come before any command."""

import os
from typing import Annotated

import typer

from kbproj.cli.commands import Commands

root = typer.Typer(cls=Commands, rich_markup_mode=None, context_settings={"help_option_names": ["-h", "--help"]})


@root.callback()
def kbproj(
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show each request of `serve`, and tracebacks.")] = False,
) -> None:
    """A knowledge base for DeepSeek Harness, folded from its events."""
    if verbose:
        from kbproj.app.diagnostics import VERBOSE

        os.environ[VERBOSE] = "1"
