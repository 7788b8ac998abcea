"""Text as search terms. Documents, queries and memory entries all pass through here.

Chinese is indexed as characters and pairs of characters, so a match never depends on how a text was split into words.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from operator import add

import tantivy

from kbproj.index.words import STOP, VAGUE

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_RUNS = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LANGUAGE = re.compile(r"(?<![A-Za-z0-9_])([CcFf])(\+\+|#)")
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
    parts = _PARTS.findall(word) if word.isascii() else word.split("_")
    forms = [word.replace("_", "")]
    if len(parts) > 1:
        forms += parts
    return tuple(stem for form in forms if form for stem in stems(form))


def normal(text: str) -> str:
    """Full-width letters as plain ones, and `C++` and `C#` as words of their own."""
    text = unicodedata.normalize("NFKC", text)
    if "++" in text or "#" in text:
        return _LANGUAGE.sub(lambda found: found[1].lower() + _SIGNS[found[2]], text)
    return text


def runs(text: str) -> list[tuple[str, str]]:
    """In each pair, either a run of Chinese characters or a word."""
    return _RUNS.findall(text)


def pairs(run: str) -> Iterable[str]:
    """Each two neighbouring characters."""
    return map(add, run, run[1:])


def terms(text: str) -> list[str]:
    """All that a text is found by."""
    found: list[str] = []
    for run, word in runs(normal(text)):
        if run:
            found += run
            found += pairs(run)
        else:
            found += word_terms(word)
    return found


def packed(text: str) -> str:
    """A text's terms with a space on both sides of each, in which a term is counted by searching for it."""
    return f" {'  '.join(terms(text))} "


_EVERYDAY = frozenset([*STOP, *VAGUE.split(), *stems(" ".join([*STOP, VAGUE]))])


def telling_terms(text: str) -> set[str]:
    """The terms that say what a text is about: no small words, and no single Chinese characters."""
    return {term for term in terms(text) if len(term) > 1 and term not in _EVERYDAY}
