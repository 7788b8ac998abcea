"""Writing any text into Markdown so that it stays text, and reading it back."""

import re
from functools import lru_cache

from kbproj.base.masking import mask
from kbproj.base.text import printable

_SPECIAL = re.compile(
    r"(?P<code>(?<!`)(?P<ticks>`{1,8})(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`))|\\`|`+|<(?=[A-Za-z/!?])|&(?=lt;|amp;)|!\["
)
_ESCAPED = re.compile(
    r"(?P<code>(?<![`\\])(?P<ticks>`{1,8})(?!`).{1,2000}?(?<!`)(?P=ticks)(?!`))|<br>|&lt;|&amp;|!\\\[|\\`"
)
_ESCAPES = {"<": "&lt;", "&": "&amp;", "![": "!\\["}
_UNESCAPES = {escape: text for text, escape in _ESCAPES.items()} | {"<br>": "\n", "\\`": "`"}
_RESPELLED = re.compile(r"(?P<code>`[^`]+`)|\*|(?<![^\W_])_|_(?![^\W_])|\\(?=[!-/:-@\[-`{-~])")
_BACKSLASHED = re.compile(r"(?P<code>`[^`]+`)|\\(?P<escaped>[!-/:-@\[-_{-~])")
_BLOCK_START = re.compile(r"^(?=#{1,6}(?: |$)|>|[-+*](?: |$)|~~~|[-*_]{2}[-*_ ]*$)|^\d{1,9}(?=[.)](?: |$))")


def _escape(found: re.Match[str]) -> str:
    if found["code"] or found[0] == "\\`":
        return found[0]
    return _ESCAPES.get(found[0]) or "\\`" * len(found[0])


def inline(text: str) -> str:
    """Masked text on one line that opens no tag, comment or code span of its own and loads no image."""
    lines = mask(printable(text)).strip().splitlines()
    return "<br>".join([_SPECIAL.sub(_escape, line.strip()) for line in lines])


def item(text: str) -> str:
    """`inline`, for the start of a list item, where `#` or `>` would open a block."""
    return _BLOCK_START.sub(lambda start: start[0] + "\\", inline(text), count=1)


def unescape(text: str) -> str:
    """The text that `inline` or `item` was given."""
    text = re.sub(r"^(\d*)\\(?=[-#>+*~_.)])", r"\1", text)
    return _ESCAPED.sub(lambda found: found["code"] or _UNESCAPES[found[0]], text)


@lru_cache(4096)
def code(text: str) -> str:
    """A code span that holds any text."""
    text = " ".join(mask(printable(text)).splitlines())
    if "`" not in text:
        return f"`{text}`"
    ticks = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{ticks} {text} {ticks}"


def protected(text: str) -> str:
    """Text with all escaped that a formatter would respell, for a file that no log stands behind."""
    escaped = _RESPELLED.sub(lambda found: found["code"] or f"\\{found[0]}", text)
    return re.sub("(?m)^ +", lambda indent: "&nbsp;" * len(indent[0]), escaped)


def unprotected(text: str) -> str:
    """The text that `protected` was given, also after a formatter has escaped more."""
    indented = re.sub("(?m)^(?:&nbsp;|\xa0)+", lambda indent: re.sub("&nbsp;|\xa0", " ", indent[0]), text)
    return _BACKSLASHED.sub(lambda found: found["code"] or found["escaped"], indented)
