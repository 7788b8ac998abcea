"""A DSH profile's two files that the installer changes. The user's other content and comments stay."""

import io
import json
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq, TaggedScalar
from ruamel.yaml.error import YAMLError

from kbproj.base.errors import KbError, explain
from kbproj.documents import disk


def _read(path: Path) -> disk.Saved | None:
    try:
        return disk.read(path)
    except KbError as error:
        raise KbError(f"{path}: {error}") from None


class Patch:
    """A `cordis.patch.yml`: a list of rows, each of which changes the plugin with its `id`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = _read(path)
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 2**16
        self._load(self._saved.text if self._saved else "")
        self._before = self._text()

    def _load(self, text: str) -> None:
        try:
            rows = self._yaml.load(text)
        except YAMLError as error:
            raise KbError(f"{self.path} is not valid YAML; mend it first: {' '.join(str(error).split())}") from None
        if rows is not None and not isinstance(rows, list):
            raise KbError(f"{self.path} must be a list of rows, each starting with `- id:`")
        if re.search(r"(?m)^( +)[\w-]+: *\n\1  - ", text):  # Keep the user's way of indenting nested lists.
            self._yaml.indent(mapping=2, sequence=4, offset=2)
        # The library ties comments to rows, so those at the top would go with the first row or an empty list.
        top = re.match(r"(?:[ \t]*(?:#.*|---)?\n)*", text) if rows else None
        self._top = top[0] if top else re.sub(r"(?m)^ *\[\s*\] *\n?", "", text)
        self.rows: Any = self._yaml.load(text[len(self._top) :]) if rows else CommentedSeq()

    def _text(self) -> str:
        out = io.StringIO()
        self._yaml.dump(self.rows, out)
        rows = out.getvalue()
        rows = re.sub(r"(?m)^  ", "", rows) if rows.startswith("  - ") else rows
        return self._top + ("\n" if self._top and not self._top.endswith("\n") else "") + rows

    def find(self, id: str) -> list[Any]:
        """The rows of a plugin, also those that insert it."""
        listed = [row for row in self.rows if isinstance(row, dict)]
        inserted = [inner for row in listed for inner in row.get("insert") or () if isinstance(inner, dict)]
        return [row for row in inserted + listed if row.get("id") == id]

    def row(self, id: str) -> Any:
        """The plugin's last row, which is the one that counts. It is added if there is none."""
        if not self.find(id):
            self.rows.append(CommentedMap(id=id))
        return self.find(id)[-1]

    def config(self, id: str) -> Any:
        """A later row's config replaces an earlier one's whole."""
        return next((row["config"] for row in reversed(self.find(id)) if "config" in row), None)

    def disabled(self, id: str) -> bool:
        return next((row["disabled"] is True for row in reversed(self.find(id)) if "disabled" in row), False)

    def remove(self, row: Any) -> None:
        """A comment after a row may be about the next, so it stays."""
        at = next((at for at, other in enumerate(self.rows) if other is row), None)
        if at is None:
            return
        lines = self._text().splitlines(keepends=True)
        starts = [number for number, line in enumerate(lines) if line.startswith("-") and not line.startswith("---")]
        if len(starts) != len(self.rows):  # flow style
            del self.rows[at]
            return
        end = [*starts, len(lines)][at + 1]
        lines[starts[at] : end] = [line for line in lines[starts[at] : end] if line.startswith("#")]
        self._load("".join(lines))

    def save(self) -> None:
        if (text := self._text()) != self._before:
            disk.write(self.path, text, self._saved)


def plain(config: Any) -> Any:
    """A config without the values that only DSH can compute (`!!js`)."""
    if not isinstance(config, dict):
        return None if isinstance(config, TaggedScalar) else config
    known = {key: value for key, value in config.items() if not isinstance(value, TaggedScalar)}
    return json.loads(json.dumps(known, default=str))


class Profile:
    def __init__(self, home: Path, name: str) -> None:
        self.name = name
        self.folder = home / "profiles" / name
        self._path = self.folder / "package.json"
        self._saved = _read(self._path) if re.fullmatch(r"\w[\w.-]*", name) else None
        if self._saved is None:
            how = (
                "start DSH Desktop once, close it"
                if name == "desktop"
                else f"run `dsh --profile {name} --dump-default-config`"
            )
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
        self.patch.save()
        if self._saved and self.package != json.loads(self._saved.text):
            indent = re.search(r"(?m)^[ \t]+", self._saved.text)
            text = json.dumps(self.package, ensure_ascii=False, indent=indent[0] if indent else 2)
            disk.write(self._path, f"{text}\n", self._saved)
