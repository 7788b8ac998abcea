"""One reducer a file. A new file here is found, checkpointed, dumped and rebuilt with no other change.

Another package adds one through an entry point in the group `kbproj.projections`.
"""

import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from kbproj.base.errors import KbError, UsageError, explain
from kbproj.fold.reducer import Reducer

ENTRY_POINTS = "kbproj.projections"


def _reducers_in(found: object) -> list[Reducer[Any]]:
    """The reducer itself, or those in a module."""
    members = [found, *vars(found).values()]
    return [member for member in members if isinstance(member, Reducer)]


def _declared() -> Iterator[Reducer[Any]]:
    for module in pkgutil.iter_modules(__path__):
        yield from _reducers_in(import_module(f"{__name__}.{module.name}"))
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            yield from _reducers_in(entry.load())
        except Exception as error:
            raise KbError(
                f"the projection {entry.value} cannot be loaded; mend or uninstall it: {explain(error)}"
            ) from None


@cache
def registry() -> dict[str, Reducer[Any]]:
    """Every projection, by name."""
    found: dict[str, Reducer[Any]] = {}
    for reducer in _declared():
        if found.setdefault(reducer.name, reducer) is not reducer:
            raise KbError(f"two projections are named {reducer.name!r}; rename or uninstall one")
    return found


def reducers_of(kind: str, names: list[str] | None = None) -> list[Reducer[Any]]:
    """The reducers of one kind of stream, perhaps only the named ones."""
    known = registry()
    for name in names or ():
        if name not in known:
            raise UsageError(f"there is no projection {name!r}; choose from {', '.join(known)}")
    return [reducer for name, reducer in known.items() if kind in reducer.streams and (not names or name in names)]
