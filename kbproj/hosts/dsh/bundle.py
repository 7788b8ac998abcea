"""The files of the plugin, as a profile holds them."""

import os
import sys
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from typing import Self

import kbproj
from kbproj.base import files, jsontext
from kbproj.base.languages import catalogue
from kbproj.base.model import Model
from kbproj.events.translate import PLUGIN
from kbproj.hosts.dsh.declarations import declarations

SOURCE = f".kbproj/{PLUGIN}"
"""A second copy in the profile, from which pnpm restores the bundle when it rewrites `node_modules`."""

_FOLDER = Path(__file__).with_name("plugin")
_TAB_PARTS = ("asking", "keeping", "parts", "tasks", "history", "memory", "search", "session", "knowledge")


class Installation(Model):
    """The kbproj that wrote a bundle. When the file `witness` is no longer of this second, the bundle renews itself."""

    python: str
    witness: str
    modified: int

    @classmethod
    def this_one(cls) -> Self:
        """The one that is running."""
        witness = Path(kbproj.__file__)
        return cls(python=sys.executable, witness=str(witness), modified=witness.stat().st_mtime_ns // 10**9)

    def was_upgraded(self) -> bool:
        """Whether the running kbproj has since been installed in its place."""
        now = self.this_one()
        return self.witness == now.witness and self.modified != now.modified

    @staticmethod
    def is_temporary() -> bool:
        """Whether this runs from a cache, as under `uvx` or `pipx run`."""
        return any((folder / "CACHEDIR.TAG").is_file() for folder in Path(sys.prefix).parents)


def _client_script() -> str:
    """DSH loads one script for the tab, so its parts are put together here, with its style and its translations."""
    code = "\n".join((_FOLDER / "tab" / f"{name}.js").read_text("utf-8") for name in _TAB_PARTS)
    used = {english: chinese for english, chinese in catalogue("zh").items() if english in code}
    constants = {"STYLE": (_FOLDER / "tab" / "style.css").read_text("utf-8"), "CHINESE": used}
    head = "".join(f"const {name} = {jsontext.dumps(value).decode()}\n" for name, value in constants.items())
    return f"window.__ModuleLoader__.load({{ id: '{PLUGIN}', factory(require) {{\n{head}{code}\nreturn plugin\n}} }})\n"


def content(profile: str, taken: Container[str], installation: Installation) -> dict[str, bytes]:
    """Each file by its name. `taken` holds the tools and commands that another plugin registers."""
    found = {file.name: file.read_bytes() for file in _FOLDER.iterdir() if file.is_file()}
    runtime = installation.model_dump() | {"profile": profile} | declarations(taken)
    # The runtime comes last: a copy that was cut short still counts as old.
    return found | {"client.js": _client_script().encode(), "runtime.json": jsontext.dumps(runtime, indent=True)}


def places(profile: Path) -> list[Path]:
    """The two folders that hold it."""
    return [profile / SOURCE, profile / "node_modules" / PLUGIN]


def remove_link(folder: Path) -> None:
    """pnpm puts a link, or on Windows a junction, where the bundle belongs. What it leads to is not ours."""
    with suppress(OSError):
        os.readlink(folder)
        folder.unlink()


def copy(profile: Path, bundle: dict[str, bytes]) -> None:
    """Write the files that differ."""
    for folder in places(profile):
        remove_link(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in bundle.items():
            if not (folder / name).exists() or (folder / name).read_bytes() != data:
                files.write(folder / name, data)
