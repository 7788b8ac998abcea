"""Making any text fit on one short line."""

import re

from kbproj.base.paths import fold_case

_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1b\x7f]")


def printable(text: str) -> str:
    """The text without colour codes and control characters, such as pasted terminal output has."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    """The text with each run of white space made one space."""
    if text.isprintable() and "  " not in text:  # Most are one line already.
        return text.strip()
    return " ".join(printable(text).split())


def with_line_marks(text: str) -> str:
    """The text on one line, with a sign where each of its own lines ended."""
    return " ↵ ".join(filter(None, map(one_line, text.splitlines())))


def cut(text: str, limit: int) -> str:
    """At most `limit` characters, ending in an ellipsis if any were left off."""
    if len(text) <= limit:
        return text
    return text[: limit - 1] + "…"


def cut_middle(text: str, limit: int) -> str:
    """At most `limit` characters, with an ellipsis in place of the middle."""
    if len(text) <= limit:
        return text
    end = limit // 3
    return f"{text[: limit - end - 1]}…{text[-end:]}"


def passes(folded: str, words: str) -> bool:
    """Whether each word of a filter stands in a text, which has been through `fold_case`."""
    return all(word in folded for word in fold_case(words).split())


def encodable(text: str) -> str:
    """The text without halves of characters, which a file name or a command line can hold."""
    return text.encode(errors="replace").decode()


def decoded(raw: bytes) -> str:
    """Text that someone else saved or printed: in UTF-8, UTF-16 or GBK."""
    import logging

    from bs4.dammit import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # It would warn of each byte that it replaces.
    return UnicodeDammit(raw, user_encodings=["utf-8", "gb18030"]).unicode_markup or ""
