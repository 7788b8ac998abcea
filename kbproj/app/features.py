"""Finds what the features offer, so that adding to one touches no other folder. `docs/architecture.md` lists what."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_PACKAGE = "kbproj.features"


@cache
def feature_names() -> list[str]:
    """The folders in `kbproj/features/`."""
    return [found.name for found in pkgutil.iter_modules([str(Path(__file__).parents[1] / "features")])]


@cache
def declared(module: str, name: str) -> list[Any]:
    """The value `name` of each feature that has such a module. Only these modules are imported."""
    found = []
    for feature in feature_names():
        if find_spec(f"{_PACKAGE}.{feature}.{module}"):
            found.append(getattr(import_module(f"{_PACKAGE}.{feature}.{module}"), name, None))
    return [value for value in found if value is not None]
