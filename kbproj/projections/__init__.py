"""One reducer a file. A new file here is found, checkpointed, dumped and rebuilt with no other change."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from kbproj.base.errors import UsageError
from kbproj.fold.reducer import Reducer


@cache
def registry() -> dict[str, Reducer[Any]]:
    modules = (import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Reducer)}


def reducers_of(kind: str, names: list[str] | None = None) -> list[Reducer[Any]]:
    """The reducers of one kind of stream, perhaps only the named ones."""
    known = registry()
    for name in names or ():
        if name not in known:
            raise UsageError(f"there is no projection {name!r}; choose from {', '.join(known)}")
    return [reducer for name, reducer in known.items() if kind in reducer.streams and (not names or name in names)]
