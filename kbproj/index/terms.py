"""Text as search terms. Documents, queries and memory entries all pass through here.

Chinese is indexed as characters and pairs of characters, so a match never depends on how a text was split into words.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from operator import add

import tantivy

from kbproj.base.patterns import finder
from kbproj.index.scripts import fold
from kbproj.index.words import STOP, VAGUE

_CJK = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
"""The scripts that put no spaces between words."""
_INDIC = "\u0900-\u0963\u0966-\u0dff"
"""Their vowel signs are part of a word, though Python does not count them as letters."""
_RUNS = re.compile(rf"([{_CJK}]+)|([{_INDIC}]+|[^\W{_CJK}]+)")
_WHOLES = re.compile(
    r"\d(?<![\d.]\d)(?:\d*(?:\.\d+)+|\d{3}-\d\d-\d\d)|\b[A-Za-z]{2,10}-\d+\b"
    r"|\b[\w-]{1,60}[/\\][\w.-]{1,80}\.[A-Za-z]\w{0,5}\b(?![/\\])",
    re.ASCII,
)
"""A version or an address, a date, a ticket, and a file with its folder."""
_MAY_HOLD_WHOLE = r"[0-9]\.[0-9]|-[0-9]|[/\\][^ /\\]*\.[A-Za-z]"
_SEPARATORS = re.sub(rb"[^\w\x80-\xff]", b" ", bytes(range(256)))
"""A table that makes a space of each ASCII character that is no part of a word."""
_MOST_TOKENS = 2**16
_LONGEST_KEPT = 40
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LANGUAGE = re.compile(r"(?<![A-Za-z0-9_])([CcFf])(\+\+|#)")
_MAY_NAME_LANGUAGE = r"[CcFf](?:\+\+|#)"
_SIGNS = {"++": "pp", "#": "sharp"}
_STEMMER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


stems = _STEMMER.analyze
"""Of plain words with spaces between them."""


@lru_cache(2**15)
def word_terms(word: str) -> tuple[str, ...]:
    """A word's stem. An identifier gives its parts, and itself without separators."""
    if len(word) > 64:
        return ()
    parts = _PARTS.findall(word) if word.isascii() else word.casefold().split("_")
    forms = [word.casefold().replace("_", "")]
    if len(parts) > 1:
        forms += parts
    return tuple(stem for form in forms if form for stem in stems(form))


def normal(text: str) -> str:
    """The text in one script and without marks, with `C++` and `C#` as words of their own."""
    text = fold(text)
    if finder(_MAY_NAME_LANGUAGE)(text.encode(errors="replace")):
        return _LANGUAGE.sub(lambda found: found[1].lower() + _SIGNS[found[2]], text)
    return text


def runs(text: str) -> list[tuple[str, str]]:
    """In each pair, either a run of Chinese characters or a word."""
    return _RUNS.findall(text)


def pairs(run: str) -> Iterable[str]:
    """Each two neighbouring characters."""
    return map(add, run, run[1:])


def wholes(text: str) -> list[str]:
    """The things in a `normal` text that match only as they stand: `2.14.3` is not `3.14.2`."""
    may_hold_one = finder(_MAY_HOLD_WHOLE)
    if not may_hold_one(text.encode(errors="replace")):
        return []
    return _WHOLES.findall(
        "\n".join([line for line in text.split("\n") if may_hold_one(line.encode(errors="replace"))])
    )


def whole_term(whole: str) -> str:
    """The term for one of the `wholes`."""
    return whole.lower().replace("\\", "/")


class _TermsOfToken(dict[bytes, str]):
    """The terms of what stands between two ASCII separators. Short tokens recur, so theirs are kept."""

    def __missing__(self, token: bytes) -> str:
        found: list[str] = []
        for run, word in runs(token.decode()):
            found += [*run, *pairs(run)] if run else word_terms(word)
        joined = " ".join(found)
        if len(self) > _MOST_TOKENS:
            self.clear()
        if len(token) < _LONGEST_KEPT:
            self[token] = joined
        return joined


_terms_of_token = _TermsOfToken().__getitem__


def spaced_terms(text: str) -> str:
    """All that a text is found by, with white space between."""
    text = normal(text)
    found = list(map(_terms_of_token, text.encode(errors="replace").translate(_SEPARATORS).split()))
    for whole in wholes(text):
        found.append(whole_term(whole))
        if whole.count(".") > 1 and whole[0].isdigit():  # 2.14.3 is a 2.14.
            found.append(whole.rpartition(".")[0])
    return " ".join(found)


def terms(text: str) -> list[str]:
    """The same, as a list."""
    return spaced_terms(text).split()


def packed(text: str) -> str:
    """A text's terms with a space on both sides of each, in which a term is counted by searching for it."""
    return f" {'  '.join(terms(text))} "


_EVERYDAY = frozenset([*STOP, *VAGUE.split(), *stems(" ".join([*STOP, VAGUE]))])


def telling_terms(text: str) -> set[str]:
    """The terms that say what a text is about: no small words, and no single Chinese characters."""
    return {term for term in terms(text) if len(term) > 1 and term not in _EVERYDAY}
