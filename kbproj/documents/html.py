"""Markdown as HTML that is safe to put in a page: no raw HTML, no images, and only web and mail links."""

import re
from bisect import bisect_right
from functools import cache

from markdown_it import MarkdownIt

from kbproj.documents.markdown import scan

_OUR_COMMENTS = re.compile(r"^<!-- kbproj:8 \w+ -->\n| ?<!-- kbproj [^>]*-->", re.MULTILINE)
_FRONT_MATTER = re.compile(r"\A---\n(.*?\n)---\n", re.DOTALL)
_BREAK = "\ue000"


class _Renderer(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


@cache
def _renderer() -> MarkdownIt:
    return _Renderer("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")


def to_html(text: str) -> str:
    text = _FRONT_MATTER.sub(r"````yaml\n\1````\n", _OUR_COMMENTS.sub("", text.replace(_BREAK, "")))
    text = "".join(line.text if line.literal else line.text.replace("<br>", _BREAK) for line in scan(text))
    html: str = _renderer().render(text)
    return html.replace(_BREAK, "<br>").replace("<a href=", '<a target="_blank" rel="noopener noreferrer" href=')


def pages(text: str, size: int) -> list[str]:
    """Parts of at most `size` characters that add up to the text, cut between blocks where that is possible."""
    breaks, offset = [0], 0
    for line in scan(text):
        offset += len(line.text)
        if not line.literal and not line.text.strip():
            breaks.append(offset)
    found, start = [], 0
    while len(text) - start > size:
        end = breaks[bisect_right(breaks, start + size) - 1]
        end = end if end > start else text.rfind("\n", start, start + size) + 1 or start + size
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]
