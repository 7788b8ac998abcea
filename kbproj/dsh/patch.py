"""A `cordis.patch.yml`: a list of rows, each of which changes the plugin with its `id`.

It is edited as text, at the places that the parser points to, so every other byte stays as the user wrote it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from kbproj.base.errors import KbError
from kbproj.documents import disk


def read_file(path: Path) -> disk.Saved | None:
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
    return ("!!js " if kind == "js" else "") + json.dumps(node.value, ensure_ascii=False)


def values(config: dict[str, str]) -> dict[str, Any]:
    """A config's values, without those that only DSH can compute (`!!js`)."""
    found = {}
    for key, text in config.items():
        with suppress(YAMLError, ValueError):
            found[key] = YAML(typ="safe").load(text)
    return found


class Patch:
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
        return [None, *(row[field] for row in self.rows(id) if field in row)][-1]

    def config(self, id: str) -> dict[str, str]:
        """Each setting, spelled as YAML. A later row's config replaces an earlier one's whole."""
        return {key: _spelled(value) for key, value in _fields(self._last(id, "config")).items()}

    def disabled(self, id: str) -> bool:
        return (node := self._last(id, "disabled")) is not None and _spelled(node).lower() == "true"

    def append(self, id: str, *, config: dict[str, str] | None = None, disabled: bool = False) -> None:
        root = self._root
        pairs = [f"{key}: {value}" for key, value in (config or {}).items()]
        if _items(root) and root.flow_style:
            rest = "disabled: true" if disabled else f"config: {{{', '.join(pairs)}}}"
            at = root.value[-1].end_mark.index
            return self._splice(at, at, f", {{id: {id}, {rest}}}")
        lines = [f"- id: {id}", *(["  disabled: true"] if disabled else ["  config:", *(f"    {p}" for p in pairs)])]
        start = end = root.end_mark.index if root else len(self._text)
        if root and not _items(root):  # `[]` or `null` gives way.
            start, end = root.start_mark.index, end + self._text.startswith("\n", end)
        indent = " " * root.start_mark.column if _items(root) else ""
        lead = "\n" if self._text[start - 1 : start].strip("\n") else ""
        return self._splice(start, end, lead + self._comments(start, end) + "".join(f"{indent}{x}\n" for x in lines))

    def configure(self, id: str, config: dict[str, str]) -> None:
        """Set some settings, and keep the others."""
        if not isinstance(self._last(id, "config"), MappingNode):
            return self.append(id, config=config) if config else None
        for key, value in config.items():
            node = self._last(id, "config")
            if (old := _fields(node).get(key)) is None:
                at = node.start_mark.index + 1 if node.flow_style else node.value[0][0].start_mark.index
                gap = ", " if node.flow_style else "\n" + " " * node.value[0][0].start_mark.column
                self._splice(at, at, f"{key}: {value}{gap if node.value else ''}")
            elif _spelled(old) != value:
                start = next(name.end_mark.index for name, found in node.value if found is old)
                end = start + len(self._text[start : old.end_mark.index].rstrip())
                self._splice(start, end, f": {value}")
        return None

    def remove(self, id: str, *, only_disabling: bool = False) -> None:
        """Take out a plugin's rows, or the one that `append` added to disable it. Lines of comment stay."""
        for at in reversed(range(len(_items(self._root)))):
            rows = _items(self._root)
            fields = _fields(rows[at])
            inserted = _items(fields.get("insert"))
            named = _fields(inserted[0]) if len(inserted) == len(fields) == 1 else fields
            if "id" not in named or named["id"].value != id or (only_disabling and set(fields) != {"id", "disabled"}):
                continue
            start, end = rows[at].start_mark.index, rows[at].end_mark.index
            if not self._root.flow_style:
                start = self._text.rfind("\n", 0, self._text.rfind("-", 0, start)) + 1
                end = (
                    self._text.rfind("\n", 0, rows[at + 1].start_mark.index) + 1
                    if rows[at + 1 :]
                    else self._root.end_mark.index
                )
                self._splice(start, end, self._comments(start, end) + ("" if len(rows) > 1 else "[]\n"))
            elif at:
                self._splice(rows[at - 1].end_mark.index, end, "")
            else:
                self._splice(start, rows[1].start_mark.index if len(rows) > 1 else self._root.end_mark.index - 1, "")
            if only_disabling:
                return

    def save(self) -> None:
        if self._text != (self._saved.text if self._saved else ""):
            disk.write(self.path, self._text.removesuffix("\n") + "\n", self._saved)
