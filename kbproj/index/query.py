"""What a query asks about. Only here is Chinese split into words."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from kbproj.base.errors import UsageError
from kbproj.base.languages import Message
from kbproj.base.masking import mask
from kbproj.base.text import encodable
from kbproj.index.synonyms import read_synonyms
from kbproj.index.terms import normal, pairs, runs, stems, whole_term, wholes, word_terms
from kbproj.index.words import ASKS_NUMBER, STOP, VAGUE

MAX_QUERY = 1000
"""Characters of a query that are searched for."""
_MAX_CONCEPTS = 64
_VAGUE = frozenset([*stems(VAGUE), *VAGUE.split()])


class Concept(NamedTuple):
    """One thing that a query asks about."""

    word: str
    forms: tuple[tuple[str, ...], ...]
    """Ways to say it, each as its terms. The first is the query's own; synonyms follow."""
    emphasis: float
    first_term: str
    is_one_term: bool
    is_whole: bool = False
    """A version, an address or the like. No passage without it is an answer."""

    @classmethod
    def of(cls, word: str, forms: tuple[tuple[str, ...], ...], emphasis: float = 1.0) -> "Concept":
        """The concept, with what ranking asks of it most often worked out beforehand."""
        own_form = forms[0]
        return cls(word, forms, emphasis, own_form[0], len(forms) == len(own_form) == 1)


class Query(NamedTuple):
    """A question, taken apart for ranking."""

    text: str
    concepts: list[Concept]
    links: list[str]
    """Character pairs that span two words. They tell a phrase from its scattered words."""
    characters: list[str]
    phrases: list[tuple[str, str]]
    """The terms of neighbouring words that are not Chinese, to the same end as `links`."""
    glue: list[str]
    """The terms of its small English words. They count only in a sentence that has some of the rest."""
    asks_number: bool


def _form(text: str) -> tuple[str, ...]:
    found: list[str] = []
    for run, word in runs(normal(text)):
        if run:
            found += list(pairs(run)) or [run]
        else:
            found += word_terms(word)
    return tuple(dict.fromkeys(found))


def split_chinese(run: str) -> Iterable[str]:
    """The words of a text without spaces."""
    try:
        import rjieba  # Its dictionary takes time and memory that a query without Chinese can spare.
    except ImportError:
        return _split_at_small_words(run)
    words: list[str] = rjieba.cut(run, False)
    return words


def _split_at_small_words(run: str) -> Iterator[str]:
    """For Windows on ARM, which has no rjieba: between the small words, each two characters count as a word."""
    small = sorted((word for word in STOP if not word.isascii()), key=len, reverse=True)
    for piece in filter(None, re.split(f"({'|'.join(small)})", run)):
        yield from [piece] if piece in STOP or len(piece) == 1 else pairs(piece)


def _words(text: str) -> Iterator[str]:
    for run, word in runs(text):
        if run and run[0] < "\u3040":  # Thai and its neighbours, for which there is no dictionary
            yield run
        elif run:
            yield from split_chinese(run)
        else:
            yield word


def _emphasis(word: str, form: tuple[str, ...], before: str) -> float:
    """How surely the answer has this word, whatever the corpus is about."""
    if word[0].isdigit() or (word[0].isupper() and before):
        return 1.4
    if _VAGUE.issuperset(form):
        return 0.55
    if not word.isascii():
        return 1.0
    by_length = math.pow((min(len(word), 15) + 1) / 8, 0.25)  # Short words are everyday words.
    # "Which port" is answered by a port, not by the word.
    return 0.75 * by_length if before.lower() in ("what", "which", "how", "many") else by_length


def _take_synonyms(text: str, synonyms: Iterable[list[str]]) -> tuple[str, dict[str, Concept]]:
    """The text without the phrases that have synonyms, and their concepts."""
    concepts = {}
    for group in synonyms:
        for phrase in sorted(group, key=len, reverse=True):
            pattern = rf"(?<![a-z]){re.escape(phrase)}(?![a-z])" if phrase.isascii() else re.escape(phrase)
            text, count = re.subn(pattern, " ", text, flags=re.IGNORECASE)
            forms = tuple(filter(None, map(_form, dict.fromkeys([phrase, *group])))) if count else ()
            if forms:
                concepts[phrase] = Concept.of(phrase, forms)
    return text, concepts


def analyse(text: str, synonyms: Iterable[list[str]] = ()) -> Query:
    """What a text asks about."""
    query = normal(text[:MAX_QUERY])
    rest, concepts = _take_synonyms(query, synonyms)
    words = list(pairwise(["", *_words(rest)]))
    telling = [(before, w) for before, w in words if w.lower() not in STOP or (w.isupper() and len(w) > 1)]
    if not telling and not concepts:  # Nothing but small words: they are all that there is to go by.
        telling = words
    for before, word in telling:
        if form := _form(word):
            concepts.setdefault(" ".join(form), Concept.of(word, (form,), _emphasis(word, form, before)))
    for whole in wholes(rest):
        concepts[whole_term(whole)] = Concept.of(whole, ((whole_term(whole),),))._replace(is_whole=True)
    kept = list(concepts.values())[:_MAX_CONCEPTS]
    own = {term for concept in kept for form in concept.forms for term in form}
    characters = dict.fromkeys(c for concept in kept for run, _ in runs(concept.word) for c in run)
    links = dict.fromkeys(pair for run, _ in runs(query) for pair in pairs(run))
    neighbours = pairwise(word_terms(word) for _, word in runs(query))
    phrases = dict.fromkeys((one[-1], other[0]) for one, other in neighbours if one and other)
    glue = dict.fromkeys(stems(" ".join(word for _, word in words if word.isascii() and word.lower() in STOP)))
    return Query(
        text,
        kept,
        [link for link in links if link not in own and not characters.keys().isdisjoint(link)][: 2 * _MAX_CONCEPTS],
        [character for character in characters if character not in own],
        [phrase for phrase in phrases if own.intersection(phrase)][:_MAX_CONCEPTS],
        [term for term in glue if term not in own],
        re.search(ASKS_NUMBER, query.lower()) is not None,
    )


def read_query(text: str, home: Path) -> tuple[Query, list[str]]:
    """A user's query with their synonyms, and a note if those cannot be read."""
    if not text.strip():
        raise UsageError(Message("the query is empty"))
    groups, notes = read_synonyms(home / "memory" / "synonyms.json")
    return analyse(mask(encodable(text)), groups), notes
