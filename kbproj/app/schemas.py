"""The JSON Schemas of events, projection states, settings and the sidecar's messages.

`python -m kbproj.app.schemas schemas` writes them.
"""

import sys
from functools import reduce
from importlib import import_module
from operator import or_
from pathlib import Path
from typing import Any

from kbproj.base import jsontext, settings
from kbproj.events import codec, session, wire
from kbproj.projections import registry

_PROTOCOL = "kbproj.hosts.dsh.protocol"
"""Named and not imported, as the features are: it lies in a layer that builds on this one."""


def _shape(schema: Any) -> Any:
    """A schema without titles and descriptions: rewording a docstring calls for no new version."""
    if isinstance(schema, list | tuple):
        return [_shape(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    shape = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):  # Here `title` may be the name of a field.
            shape[key] = {name: _shape(member) for name, member in value.items()}
        elif key not in ("title", "description"):
            shape[key] = _shape(value)
    return shape


def schemas() -> dict[str, Any]:
    """Every schema by its file name, which carries the version."""
    vocabulary = reduce(or_, session.SessionEvent.__subclasses__())
    found = {
        **import_module(_PROTOCOL).schemas(),
        f"settings.v{settings.VERSION}": settings.Settings.model_json_schema(),
        f"events/session.v{session.VERSION}": wire.schema(vocabulary),
        **{f"events/{e.type.replace('/', '-')}.v{e.version}": e.model_json_schema() for e in codec.EVENTS.values()},
        **{
            f"projections/{name}.v{reducer.version}": reducer.state.model_json_schema(mode="serialization")
            for name, reducer in registry().items()
        },
    }
    return {f"{name}.json": _shape(schema) for name, schema in found.items()}


def add_missing(folder: Path) -> None:
    """Write the schemas that a folder lacks. None is rewritten, so a changed model needs a new version."""
    for name, schema in schemas().items():
        path = folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(jsontext.dumps(schema, indent=True) + b"\n")


if __name__ == "__main__":
    add_missing(Path(sys.argv[1]))
