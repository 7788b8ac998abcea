"""Jinja templates, of tools' replies and of the report. The library is imported when the first is needed."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Template


@cache
def template(source: str, *, html: bool = False) -> "Template":
    """A template in which a line that holds only a statement leaves no trace, and an unknown name is an error."""
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=html, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(source)
