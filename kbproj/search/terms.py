"""Text as search terms. Documents, queries and memory entries all pass through here.

Chinese is indexed as characters and pairs of characters, so a match never depends on how a text was split into
words. Only the query is split into words, to know what it asks about.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from operator import add
from typing import NamedTuple

import tantivy

from kbproj.search.words import STOP, VAGUE

MAX_QUERY = 1000
"""Characters of a query that are searched for."""
_MAX_CONCEPTS = 64

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_RUNS = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LANGUAGE = re.compile(r"(?<![A-Za-z0-9_])([CcFf])(\+\+|#)")
_STEMMER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)

_NAME, _VAGUE_WORD = 1.4, 0.55

stems = _STEMMER.analyze
"""Of plain words with spaces between them."""
_VAGUE = frozenset([*stems(VAGUE), *VAGUE.split()])


@lru_cache(2**15)
def _word_terms(word: str) -> tuple[str, ...]:
    """A word's stem. An identifier gives its parts, and itself without separators."""
    if len(word) > 64:
        return ()
    parts = _PARTS.findall(word) if word.isascii() else word.split("_")
    forms = [word.replace("_", ""), *(parts if len(parts) > 1 else ())]
    return tuple(stem for form in forms if form for stem in stems(form))


def _normal(text: str) -> str:
    """Full-width letters as plain ones, and `C++` and `C#` as words of their own."""
    text = unicodedata.normalize("NFKC", text)
    if "++" in text or "#" in text:
        return _LANGUAGE.sub(lambda found: found[1].lower() + ("sharp" if found[2] == "#" else "pp"), text)
    return text


def _pairs(run: str) -> Iterable[str]:
    return map(add, run, run[1:])


def terms(text: str) -> list[str]:
    found: list[str] = []
    for run, word in _RUNS.findall(_normal(text)):
        if run:
            found += run
            found += _pairs(run)
        else:
            found += _word_terms(word)
    return found


def packed(text: str) -> str:
    """A text's terms with a space on both sides of each, in which a term is counted by searching for it."""
    return f" {'  '.join(terms(text))} "


class Concept(NamedTuple):
    """One thing that a query asks about."""

    word: str
    forms: tuple[tuple[str, ...], ...]
    """Ways to say it, each as its terms. The first is the query's own; synonyms follow."""
    emphasis: float = 1.0
    """Above 1 for a name or a number, below for a vague word."""


class Query(NamedTuple):
    text: str
    concepts: list[Concept]
    links: list[str]
    """Character pairs that span two words. They tell a phrase from its scattered words."""
    characters: list[str]
    phrases: list[tuple[str, str]]
    """The terms of neighbouring words that are not Chinese, to the same end as `links`."""
    glue: list[str]
    """The terms of its small English words. They count only in a sentence that has some of the rest."""


def _form(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for run, word in _RUNS.findall(_normal(text)):
        found += (list(_pairs(run)) or [run]) if run else _word_terms(word)
    return tuple(dict.fromkeys(found))


def analyse(text: str, synonyms: Iterable[list[str]] = ()) -> Query:
    query = _normal(text[:MAX_QUERY])
    concepts: dict[str, Concept] = {}
    pairs = [pair for run, _ in _RUNS.findall(query) for pair in _pairs(run)]
    neighbours = pairwise(_word_terms(word) for _, word in _RUNS.findall(query))
    phrases = list(dict.fromkeys((one[-1], other[0]) for one, other in neighbours if one and other))
    for group in synonyms:
        for phrase in sorted(group, key=len, reverse=True):
            query, count = re.subn(
                rf"(?<![a-z]){re.escape(phrase)}(?![a-z])" if phrase.isascii() else re.escape(phrase),
                " ",
                query,
                flags=re.IGNORECASE,
            )
            if count and (forms := tuple(filter(None, map(_form, dict.fromkeys([phrase, *group]))))):
                concepts[phrase] = Concept(phrase, forms)
    words: list[str] = []
    for run, word in _RUNS.findall(query):
        if run:
            import rjieba  # Its dictionary takes time and memory that a query without Chinese can spare.

            words += rjieba.cut(run, False)
        else:
            words.append(word)
    telling = [word for word in words if word.lower() not in STOP or (word.isupper() and len(word) > 1)]
    for word in telling or (() if concepts else words):
        if form := _form(word):
            name = word[0].isdigit() or (word[0].isupper() and not query.startswith(word))
            emphasis = _NAME if name else _VAGUE_WORD if _VAGUE.issuperset(form) else 1.0
            concepts.setdefault(" ".join(form), Concept(word, (form,), emphasis))
    kept = list(concepts.values())[:_MAX_CONCEPTS]
    own = {term for concept in kept for form in concept.forms for term in form}
    characters = {
        c: None for concept in kept for c in concept.word if not c.isascii() and _RUNS.findall(c)[:1] == [(c, "")]
    }
    links = [pair for pair in dict.fromkeys(pairs) if pair not in own and not characters.keys().isdisjoint(pair)]
    glue = dict.fromkeys(stems(" ".join(word for word in words if word.isascii() and word.lower() in STOP)))
    return Query(
        text,
        kept,
        links[: 2 * _MAX_CONCEPTS],
        [c for c in characters if c not in own],
        [pair for pair in phrases if own.intersection(pair)][:_MAX_CONCEPTS],
        [term for term in glue if term not in own],
    )
