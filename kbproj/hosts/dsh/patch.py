"""A `cordis.patch.yml`: a list of rows, each of which changes the plugin with its `id`.

It is edited as text, at the places that the parser points to, so every other byte stays as the user wrote it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from kbproj.base import jsontext
from kbproj.base.errors import KbError
from kbproj.markdown import disk


def read_file(path: Path) -> disk.Saved | None:
    """One of a profile's files, with its path in any error."""
    try:
        return disk.read(path)
    except KbError as error:
        raise KbError(f"{path}: {error}") from None


def _fields(node: Any) -> dict[str, Any]:
    pairs = node.value if isinstance(node, MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key, ScalarNode)}


def _items(node: Any) -> list[Any]:
    return list(node.value) if isinstance(node, SequenceNode) else []


def _spelled(node: Any) -> str:
    """A value on one line, in a form that is valid anywhere in a YAML file."""
    if isinstance(node, MappingNode):
        return "{" + ", ".join(f"{_spelled(key)}: {_spelled(value)}" for key, value in node.value) + "}"
    if isinstance(node, SequenceNode):
        return f"[{', '.join(map(_spelled, node.value))}]"
    kind = str(node.tag).rpartition(":")[2]
    if kind in ("int", "float", "bool", "null"):
        return str(node.value) or "null"
    return ("!!js " if kind == "js" else "") + jsontext.dumps(node.value).decode()


def values(config: dict[str, str]) -> dict[str, Any]:
    """A config's values, without those that only DSH can compute (`!!js`)."""
    found = {}
    for key, text in config.items():
        with suppress(YAMLError, ValueError):
            found[key] = YAML(typ="safe").load(text)
    return found


class Patch:
    """The file's text, which changes in memory until `save`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saved = read_file(path)
        self._text = self._saved.text if self._saved else ""
        try:
            self._root: Any = YAML().compose(self._text)
        except YAMLError as error:
            raise KbError(f"{path} is not valid YAML; mend it first: {' '.join(str(error).split())}") from None
        if not isinstance(self._root, SequenceNode | None) and _spelled(self._root) not in ("null", "~"):
            raise KbError(f"{path} must be a list of rows, each starting with `- id:`")

    def _splice(self, start: int, end: int, new: str) -> None:
        text = self._text[:start] + new + self._text[end:]
        try:
            self._root, self._text = YAML().compose(text), text
        except YAMLError:
            line = self._text.count("\n", 0, start) + 1
            raise KbError(f"{self.path}, line {line}: this cannot be edited safely; write the row plainly") from None

    def _comments(self, start: int, end: int) -> str:
        return "".join(re.findall(r"(?m)^[ \t]*#.*\n", self._text[start:end]))

    def rows(self, id: str) -> Iterator[dict[str, Any]]:
        """The fields of each row of a plugin, also of one that inserts it. Later rows override earlier ones."""
        for row in map(_fields, _items(self._root)):
            for fields in (*map(_fields, _items(row.get("insert"))), row):
                if "id" in fields and fields["id"].value == id:
                    yield fields

    def _last(self, id: str, field: str) -> Any:
        given = [row[field] for row in self.rows(id) if field in row]
        return given[-1] if given else None

    def config(self, id: str) -> dict[str, str]:
        """Each setting, spelled as YAML. A later row's config replaces an earlier one's whole."""
        return {key: _spelled(value) for key, value in _fields(self._last(id, "config")).items()}

    def disabled(self, id: str) -> bool:
        """Whether a plugin is switched off."""
        node = self._last(id, "disabled")
        return node is not None and _spelled(node).lower() == "true"

    def append(self, id: str, *, config: dict[str, str] | None = None, disabled: bool = False) -> None:
        """Add a row that configures a plugin, or that disables it."""
        root, rows = self._root, _items(self._root)
        pairs = [f"{key}: {value}" for key, value in (config or {}).items()]
        if rows and root.flow_style:
            rest = "disabled: true" if disabled else f"config: {{{', '.join(pairs)}}}"
            at = rows[-1].end_mark.index
            self._splice(at, at, f", {{id: {id}, {rest}}}")
            return
        body = ["  disabled: true"] if disabled else ["  config:", *(f"    {pair}" for pair in pairs)]
        start = end = root.end_mark.index if root else len(self._text)
        if root and not rows:  # `[]` or `null` gives way, with its line end.
            start = root.start_mark.index
            end += self._text.startswith("\n", end)
        indent = " " * root.start_mark.column if rows else ""
        lead = "" if start == 0 or self._text[start - 1] == "\n" else "\n"
        row = "".join(f"{indent}{line}\n" for line in [f"- id: {id}", *body])
        self._splice(start, end, lead + self._comments(start, end) + row)

    def configure(self, id: str, config: dict[str, str]) -> None:
        """Set some settings, and keep the others."""
        if isinstance(self._last(id, "config"), MappingNode):
            for key, value in config.items():
                self._set(self._last(id, "config"), key, value)
        elif config:
            self.append(id, config=config)

    def _set(self, mapping: Any, key: str, value: str) -> None:
        old = _fields(mapping).get(key)
        if old is None and mapping.flow_style:
            at = mapping.start_mark.index + 1
            self._splice(at, at, f"{key}: {value}, " if mapping.value else f"{key}: {value}")
        elif old is None:
            first_key, _ = mapping.value[0]
            at = first_key.start_mark.index
            self._splice(at, at, f"{key}: {value}\n{' ' * first_key.start_mark.column}")
        elif _spelled(old) != value:
            start = next(name.end_mark.index for name, found in mapping.value if found is old)
            end = start + len(self._text[start : old.end_mark.index].rstrip())
            self._splice(start, end, f": {value}")

    def remove(self, id: str, *, only_disabling: bool = False) -> None:
        """Take out a plugin's rows, or the one that `append` added to disable it. Lines of comment stay."""
        for at in reversed(range(len(_items(self._root)))):
            fields = _fields(_items(self._root)[at])
            inserted = _items(fields.get("insert"))
            named = _fields(inserted[0]) if len(inserted) == len(fields) == 1 else fields
            if "id" not in named or named["id"].value != id:
                continue
            if not only_disabling:
                self._remove_row(at)
            elif set(fields) == {"id", "disabled"}:
                self._remove_row(at)
                return

    def _remove_row(self, at: int) -> None:
        rows = _items(self._root)
        row, following = rows[at], next(iter(rows[at + 1 :]), None)
        if not self._root.flow_style:
            start = self._line_start(self._text.rfind("-", 0, row.start_mark.index))
            end = self._line_start(following.start_mark.index) if following else self._root.end_mark.index
            self._splice(start, end, self._comments(start, end) + ("[]\n" if len(rows) == 1 else ""))
        elif at > 0:
            self._splice(rows[at - 1].end_mark.index, row.end_mark.index, "")
        else:
            closing_bracket = self._root.end_mark.index - 1
            self._splice(row.start_mark.index, following.start_mark.index if following else closing_bracket, "")

    def _line_start(self, at: int) -> int:
        return self._text.rfind("\n", 0, at) + 1

    def save(self) -> None:
        """Write the file, if anything was changed."""
        if self._text != (self._saved.text if self._saved else ""):
            disk.write(self.path, self._text.removesuffix("\n") + "\n", self._saved)
