"""What a note says that it is about, as Obsidian reads it: its other names and its tags."""

import re

from kbproj.markdown.front_matter import split_front_matter

_NO_TAGS = re.compile(r"(?ms)^ *(```|~~~).*?^ *\1|`[^`\n]*`|\[\[.*?\]\]")
_TAG = re.compile(r"(?<!\S)#([\w/-]+)")
_NO_TAG = re.compile(r"[\d/_-]*|[0-9a-fA-F]{6}")
"""A number or a colour."""


def _values(fields: str, name: str) -> list[str]:
    """A field's value or list. Front matter is often not valid YAML, so it is not read as such."""
    found = re.search(rf"(?im)^{name} *:(?P<inline>.*)(?P<items>(?:\n[ \t]*- .*)*)", fields)
    if found is None:
        return []
    inline = found["inline"].strip()
    values = re.findall(r"\"[^\"]*\"|'[^']*'|[^,\s][^,]*", inline.removeprefix("[").removesuffix("]"))
    values += re.findall(r"(?m)^[ \t]*- (.*)", found["items"])
    return list(filter(None, (value.strip().strip("\"'") for value in values)))


def aliases_of(text: str) -> list[str]:
    """The aliases and the title in a note's front matter."""
    fields, _ = split_front_matter(text)
    return [*_values(fields, "alias(?:es)?"), *filter(None, [", ".join(_values(fields, "title"))])] if fields else []


def tags_of(text: str) -> list[str]:
    """The tags in a note's front matter and in its text, without their `#`."""
    fields, body = split_front_matter(text)
    tags = [tag.lstrip("#") for value in _values(fields or "", "tags?") for tag in value.split()]
    if _TAG.search(body):
        tags += _TAG.findall(_NO_TAGS.sub("", body))
    return list(dict.fromkeys(tag for tag in tags if not _NO_TAG.fullmatch(tag)))
