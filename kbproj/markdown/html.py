"""Markdown as pages of HTML that are safe to show: no raw HTML, no images, and links only to the web or a document."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.tasklists import tasklists_plugin

from kbproj.markdown.blocks import scan
from kbproj.markdown.front_matter import split_front_matter

Resolver = Callable[[str], str | None]
"""Gives the id of the document that a link's target names, if there is one."""

_OUR_COMMENTS = re.compile(r"^<!-- kbproj:[\w ]+ -->\n| ?<!-- kbproj [^>]*-->", re.MULTILINE)
_BREAK = "\ue000"
_WEB = ("http://", "https://", "mailto:")
_BEFORE_CHINESE_STOP = re.compile(r"(?<![(<])(https?://[^\s，。；：！？、）】」]{1,2000})(?=[，。；：！？、）】」])")
_END_OF_LINK = "\u200a"
"""A space that nobody types. The library ends a bare address only at a space or an ASCII sign."""
_WIKI_LINK = re.compile(r"\[\[([^][|\n]+)(?:\|([^][\n]+))?\]\]")


class Pages(NamedTuple):
    texts: list[str]
    references: dict[str, Any]
    """The whole document's link definitions."""


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI_LINK.match(state.src, state.pos)
    if found is None or not state.md.validateLink(found[1]):
        return False
    if not silent:
        state.push("link_open", "a", 1).attrSet("href", found[1])
        state.push("text", "", 0).content = found[2] or found[1]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


class _Renderer(MarkdownIt):
    def __init__(self, resolve: Resolver) -> None:
        super().__init__("commonmark", {"html": False, "breaks": True, "linkify": True})
        self.enable(["table", "strikethrough", "linkify"]).disable("image").use(tasklists_plugin)
        self.inline.ruler.before("link", "wiki_link", _wiki_link)
        assert self.linkify
        self.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # `notes.md` is no address.
        self.resolve = resolve

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(_WEB) or self.resolve(unquote(url)) is not None


def _for_reading(text: str) -> str:
    """Without kbproj's marks, and with the front matter as code."""
    fields, text = split_front_matter(_OUR_COMMENTS.sub("", text.replace(_BREAK, "")))
    if fields is not None:
        text = f"````yaml\n{fields}````\n{text}"
    text = _BEFORE_CHINESE_STOP.sub(rf"\1{_END_OF_LINK}", text)
    return "".join(line.text if line.literal else line.text.replace("<br>", _BREAK) for line in scan(text))


def _block_starts(text: str, environment: dict[str, Any]) -> Iterator[int]:
    """Where each block at the top level begins, and each item of a bulleted list there."""
    offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    for token in MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline").parse(text, environment):
        is_bullet = token.type == "list_item_open" and token.level == 1 and not token.info
        if token.map and (token.level == 0 or is_bullet):
            yield offsets[token.map[0]]


@lru_cache(4)
def pages(text: str, size: int) -> Pages:
    """A document in parts that end once they have `size` characters. No part ends inside a block."""
    text, environment = _for_reading(text), dict[str, Any]()
    texts, start = [], 0
    for end in _block_starts(text, environment):
        if end - start >= size:
            texts.append(text[start:end])
            start = end
    return Pages([*texts, text[start:]], environment.get("references", {}))


def to_html(document: Pages, page: int, resolve: Resolver) -> str:
    """One page. A link to another document has that document's id as `data-document`."""
    renderer = _Renderer(resolve)
    references = {name: link for name, link in document.references.items() if renderer.validateLink(link["href"])}
    tokens = renderer.parse("".join(document.texts[page : page + 1]), {"references": references})
    for link in (child for token in tokens for child in token.children or () if child.type == "link_open"):
        target = str(link.attrs["href"])
        if target.lower().startswith(_WEB):
            link.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
        else:
            link.attrs = {"href": "#", "data-document": resolve(unquote(target)) or ""}
    html: str = renderer.renderer.render(tokens, renderer.options, {})
    return html.replace(_BREAK, "<br>").replace(_END_OF_LINK, "")
