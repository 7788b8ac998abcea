"""Folds the ways in which one word can be written: with or without marks, and in either Chinese script."""

import re
import unicodedata
from functools import cache
from typing import Any

_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u065f\u0670]")
"""Of Latin, Greek, Cyrillic, Hebrew and Arabic. In the scripts of India and Southeast Asia, marks spell the word."""
_FIRST_RARE_BYTE = 0xD8
"""GB 2312 puts its 3,755 common characters, which are all simplified, before this."""


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


class _Folded(dict[int, str]):
    """What each character becomes, worked out when it is first met. Most text never needs the converter."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if "\u3400" <= character <= "\u9fff":
            encoded = character.encode("gb2312", errors="ignore")
            is_common = bool(encoded) and encoded[0] < _FIRST_RARE_BYTE
            self[code] = character if is_common else _converter().convert(character)
        else:
            bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", character))
            self[code] = unicodedata.normalize("NFC", bare)
        return self[code]


_FOLDED = _Folded()


def fold(text: str) -> str:
    """The text with plain letters in place of full-width and marked ones, and in simplified Chinese."""
    if text.isascii():
        return text
    lines = unicodedata.normalize("NFKC", text).split("\n")
    return "\n".join([line if line.isascii() else line.translate(_FOLDED) for line in lines])
