"""Markdown as HTML that is safe to put in a page: no raw HTML, no images, and only web and mail links."""

import re
from bisect import bisect_right
from functools import cache

from markdown_it import MarkdownIt

from kbproj.markdown.blocks import scan
from kbproj.markdown.front_matter import split_front_matter

_OUR_COMMENTS = re.compile(r"^<!-- kbproj:[\w ]+ -->\n| ?<!-- kbproj [^>]*-->", re.MULTILINE)
_BREAK = "\ue000"


class _Renderer(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


@cache
def _renderer() -> MarkdownIt:
    return _Renderer("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")


def to_html(text: str) -> str:
    """A document as a person should see it: without kbproj's marks, and with its front matter as code."""
    fields, text = split_front_matter(_OUR_COMMENTS.sub("", text.replace(_BREAK, "")))
    if fields is not None:
        text = f"````yaml\n{fields}````\n{text}"
    text = "".join(line.text if line.literal else line.text.replace("<br>", _BREAK) for line in scan(text))
    html: str = _renderer().render(text)
    return html.replace(_BREAK, "<br>").replace("<a href=", '<a target="_blank" rel="noopener noreferrer" href=')


def pages(text: str, size: int) -> list[str]:
    """Parts of at most `size` characters that add up to the text, cut between blocks where that is possible."""
    breaks, offset = [0], 0
    for line in scan(text):
        offset += len(line.text)
        if line.is_blank:
            breaks.append(offset)
    found, start = [], 0
    while len(text) - start > size:
        end = breaks[bisect_right(breaks, start + size) - 1]
        if end <= start:  # One block is longer than a page.
            end = text.rfind("\n", start, start + size) + 1 or start + size
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]
