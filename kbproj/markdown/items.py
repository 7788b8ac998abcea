"""A file as a row of items: list entries, paragraphs, headings, tables. Edits are measured and merged in items.

Items are compared by what they mean as Markdown, so a formatter's work changes none.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import pairwise
from textwrap import dedent
from typing import TYPE_CHECKING

from kbproj.base.paths import short_hash
from kbproj.markdown.blocks import BULLET, Line, attached, heading, opens_item, text_of

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#=]|^\s*(?:[-+]|\d+[.)])|^ {4}|^\t", re.MULTILINE)
_SPACE_BESIDE_CHINESE = re.compile(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])")
_INTERRUPTS = re.compile(r" {0,3}(?:<!--|>|\||[-*_]{3})")
_REPLACEABLE = "~"


@dataclass(frozen=True)
class Item:
    """One block of a file."""

    raw: str
    """As the file spells it."""
    gap: str
    """The blank lines after it."""
    in_list: bool
    meaning: str
    """The same for all spellings of it."""
    part: str = ""
    """The section that it stands in."""
    key: str = ""
    """What makes it the same item in another version of the file."""
    value: str = ""
    """What a person can change about it while it stays the same item."""
    repeated: bool = False
    """An earlier item of the file is just like it."""

    def known_by(self, name: str, value: str | None = None, *, part: str = "") -> "Item":
        """This item as one with a name of its own, as a memory entry has its key."""
        value = self.meaning if value is None else value
        return replace(self, part=part, key=short_hash(f"{part} {name}"), value=short_hash(value))

    def known_by_text(self, part: str = "", *, replaceable: bool = False) -> "Item":
        """This item as one that is another once its text changes. If `replaceable`, one in its place rewords it."""
        prefix = _REPLACEABLE if replaceable else ""
        return replace(self, part=part, key=prefix + short_hash(f"{part} {self.meaning}"), value="")


def is_replaceable(key: str) -> bool:
    """Whether an item that takes this one's place is a new wording of it."""
    return key.startswith(_REPLACEABLE)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable(["table", "strikethrough"])


def _spell(token: "Token") -> str:
    if token.type == "inline":
        return "".join(map(_spell, token.children or ()))
    if token.type in ("text", "html_inline", "html_block"):
        return token.content
    if token.type in ("softbreak", "paragraph_open", "paragraph_close"):
        return " "
    if token.type in ("fence", "code_block"):
        return f"<code {token.info} {token.content.encode().hex()}>"  # Its white space counts.
    target = token.attrs.get("href") or token.attrs.get("src") or ""
    return f"<{token.tag}{token.nesting} {target}{token.content}>"


@lru_cache(2**14)
def meaning_of(markdown: str) -> str:
    """What a block says and how it is marked up, without how that is spelled or wrapped."""
    if _MARKUP.search(markdown):
        markdown = "".join(map(_spell, _parser().parse(markdown)))
    return _SPACE_BESIDE_CHINESE.sub("", " ".join(markdown.split()))


def without_bullet(raw: str) -> str:
    """A list item's Markdown, as it would be written outside a list."""
    first, _, rest = raw.partition("\n")
    return f"{BULLET.sub('', first, count=1)}\n{dedent(rest)}"


def _ends_paragraph(line: Line) -> bool:
    return line.literal or line.is_blank or opens_item(line) or heading(line) is not None


def _end_of_list_item(lines: list[Line], start: int) -> int:
    end = start + 1
    indent = len(lines[start].text) - len(lines[start].text.lstrip(" "))
    while end < len(lines):
        line = lines[end]
        if line.text.startswith((" " * (indent + 2), "\t")) and line.text.strip() and not line.literal:
            end += 1
        elif not (_ends_paragraph(line) or _INTERRUPTS.match(line.text)):
            end += 1  # A line that someone did not bother to indent.
        else:
            break
    if indent:
        return end
    return end + attached(lines[at] for at in range(end, len(lines)))


def _end_of_block(lines: list[Line], start: int) -> int:
    first = lines[start]
    if opens_item(first):
        return _end_of_list_item(lines, start)
    if heading(first) or (first.text.lstrip().startswith("<!--") and not first.literal):
        return start + 1
    for end in range(start + 1, len(lines)):
        line = lines[end]
        if first.literal and not line.literal:
            return end
        opens_other = _INTERRUPTS.match(line.text) and line.text.lstrip()[0] != first.text.lstrip()[:1]
        if not first.literal and (_ends_paragraph(line) or opens_other):
            return end
    return len(lines)


@lru_cache(2**14)
def _item_of_one_line(text: str) -> Item | None:
    """Most of a long file is such items, and they are the same from one version to the next."""
    return Item(text, "", True, meaning_of(without_bullet(text))) if opens_item(Line(text, False)) else None


def split_items(lines: list[Line]) -> Iterator[tuple[Item, Line]]:
    """Each block, not yet known by anything, with its first line."""
    start = 0
    while start < len(lines) and lines[start].is_blank:
        start += 1
    bullets = [line.text.startswith("- ") and not line.literal for line in lines] + [False]
    while start < len(lines):
        if bullets[start] and bullets[start + 1] and (item := _item_of_one_line(lines[start].text)):
            yield item, lines[start]
            start += 1
            continue
        end = after = _end_of_block(lines, start)
        while after < len(lines) and lines[after].is_blank:
            after += 1
        raw, in_list = text_of(lines[start:end]), opens_item(lines[start])
        meaning = meaning_of(without_bullet(raw) if in_list else raw)
        yield Item(raw, text_of(lines[end:after]), in_list, meaning), lines[start]
        start = after


def numbered(items: Iterable[Item]) -> list[Item]:
    """The items of a file, with keys that tell repeated ones apart."""
    items = list(items)
    if len({item.key for item in items}) == len(items):
        return items
    seen: Counter[str] = Counter()
    found = []
    for item in items:
        seen[item.key] += 1
        found.append(item if seen[item.key] == 1 else replace(item, key=f"{item.key}+{seen[item.key]}", repeated=True))
    return found


def join(items: list[Item], *sources: list[Item]) -> str:
    """Items as text. Two that are neighbours in one of the `sources` keep the blank lines that it has between them."""
    gaps: dict[tuple[str, str], str] = {}
    for source in reversed(sources):
        written = [item for item in source if item.raw]
        gaps.update({(item.key, after.key): item.gap for item, after in pairwise(written)})
    written = [item for item in items if item.raw]
    pieces = []
    for item, after in pairwise(written):
        usual = "" if item.in_list and after.in_list else "\n"
        pieces += [item.raw, gaps.get((item.key, after.key), usual)]
    return "".join([*pieces, *(item.raw for item in written[-1:])])
