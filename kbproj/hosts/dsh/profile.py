"""A DSH profile: its `package.json`, which lists the bundles, and its patch."""

import json
import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from kbproj.base.errors import KbError, explain
from kbproj.events.translate import PLUGIN
from kbproj.hosts.dsh.patch import Patch, read_file
from kbproj.markdown import disk

_NAME = re.compile(r"\w[\w.-]*")
_SHIPPED = ("acp", "headless", "sdk", "tui", "desktop", "web")
"""DSH's own profiles. The command line takes its settings from the last one that was installed."""


def existing(home: Path) -> list[str]:
    """The names of a home's profiles."""
    return sorted(path.parent.name for path in home.glob("profiles/*/package.json"))


def with_plugin(home: Path) -> list[str]:
    """Those that have the plugin."""
    return [name for name in existing(home) if (home / "profiles" / name / "node_modules" / PLUGIN).exists()]


def usual(home: Path) -> list[str]:
    """Where to install if nobody says. A profile that someone made, perhaps to be bare, counts only if it is alone."""
    found = existing(home)
    wanted = [name for name in with_plugin(home) if name not in _SHIPPED] + [name for name in _SHIPPED if name in found]
    return wanted or (found if len(found) == 1 else ["web"])


def create_if_missing(home: Path, name: str) -> bool:
    """Have `dsh` create a profile, if it is at hand, and say whether it did. Only DSH Desktop creates its own."""
    dsh = shutil.which("dsh")
    if dsh is None or name in existing(home) or name == "desktop" or not _NAME.fullmatch(name):
        return False
    with suppress(OSError, subprocess.TimeoutExpired):
        command, environment = [dsh, "--profile", name, "--dump-default-config"], os.environ | {"DSH_HOME": str(home)}
        subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    return name in existing(home)


class Profile:
    """A profile that exists. Changes to it are made in memory until `save`."""

    def __init__(self, home: Path, name: str) -> None:
        self.name = name
        self.folder = home / "profiles" / name
        self._path = self.folder / "package.json"
        self._saved = read_file(self._path) if _NAME.fullmatch(name) else None
        if self._saved is None:
            how = f"run `dsh --profile {name} --dump-default-config`"
            if name == "desktop":
                how = "start DSH Desktop once, close it"
            others = ", ".join(existing(home))
            raise KbError(
                f"there is no DSH profile {name!r} in {home}. To create it, {how}, then try again."
                + (f" Or pick one with --profile: {others}." if others else "")
            )
        try:
            self.package = json.loads(self._saved.text)
            self.bundles: list[str] = (
                self.package.setdefault("dsh", {}).setdefault("profile", {}).setdefault("bundles", [])
            )
            self.dependencies: dict[str, str] = self.package.setdefault("dependencies", {})
        except (ValueError, AttributeError) as error:
            raise KbError(f"{self._path} cannot be read; mend it first: {explain(error)}") from None
        self.patch = Patch(self.folder / "cordis.patch.yml")

    def save(self) -> None:
        """Write what was changed. `package.json` keeps its indent, which only Python's own library can set."""
        self.patch.save()
        if self._saved and self.package != json.loads(self._saved.text):
            indent = re.search(r"(?m)^[ \t]+", self._saved.text)
            text = json.dumps(self.package, ensure_ascii=False, indent=indent[0] if indent else 2)
            disk.write(self._path, f"{text}\n", self._saved)
