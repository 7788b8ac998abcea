"""The JSON Schemas of events, projection states and settings: `python -m kbproj.app.schemas schemas`."""

import json
import sys
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import msgspec

from kbproj.base import settings
from kbproj.events import codec, session
from kbproj.projections import registry


def _shape(schema: Any, named: bool = False) -> Any:
    """Without titles and descriptions: rewording a docstring calls for no new version."""
    if isinstance(schema, list):
        return [_shape(member) for member in schema]
    if isinstance(schema, dict):
        kept = (key for key in schema if named or key not in ("title", "description"))
        return {key: _shape(schema[key], not named and key in ("properties", "$defs")) for key in kept}
    return schema


def schemas() -> dict[str, Any]:
    """By file name, which carries the version."""
    vocabulary = reduce(or_, session.SessionEvent.__subclasses__())
    found = {
        f"settings.v{settings.VERSION}": settings.Settings.model_json_schema(),
        f"events/session.v{session.VERSION}": msgspec.json.schema(vocabulary),
        **{f"events/{e.type.replace('/', '-')}.v{e.version}": e.model_json_schema() for e in codec.EVENTS},
        **{
            f"projections/{name}.v{reducer.version}": reducer.state.model_json_schema(mode="serialization")
            for name, reducer in registry().items()
        },
    }
    return {f"{name}.json": _shape(schema) for name, schema in found.items()}


def add_missing(folder: Path) -> None:
    """A version's file is never rewritten, so a changed model needs a new version to get its schema."""
    for name, schema in schemas().items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(schema, ensure_ascii=False, indent=2) + "\n", "utf-8", newline="\n")


if __name__ == "__main__":
    add_missing(Path(sys.argv[1]))
