"""A DSH profile: its `package.json`, which lists the bundles, and its patch."""

import json
import re
from pathlib import Path

from kbproj.base.errors import KbError, explain
from kbproj.hosts.dsh.patch import Patch, read_file
from kbproj.markdown import disk


class Profile:
    """A profile that exists. Changes to it are made in memory until `save`."""

    def __init__(self, home: Path, name: str) -> None:
        self.name = name
        self.folder = home / "profiles" / name
        self._path = self.folder / "package.json"
        self._saved = read_file(self._path) if re.fullmatch(r"\w[\w.-]*", name) else None
        if self._saved is None:
            how = f"run `dsh --profile {name} --dump-default-config`"
            if name == "desktop":
                how = "start DSH Desktop once, close it"
            others = ", ".join(sorted(path.parent.name for path in home.glob("profiles/*/package.json")))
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
