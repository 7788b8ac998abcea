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

MAX_QUERY = 1000
"""Characters of a query that are searched for."""
_MAX_CONCEPTS = 64

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_RUNS = re.compile(rf"([{_CJK}]+)|([^\W{_CJK}]+)")
_PARTS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_LANGUAGE = re.compile(r"(?<![A-Za-z0-9_])([CcFf])(\+\+|#)")
_STEMMER = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    .filter(tantivy.Filter.lowercase())
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)

# Words that say how a question is put, not what it is about.
_ENGLISH_STOP = """
a about after all also am an and another any are as at be been before being between both but by can could did do does
during each for from had has have he her him his how i if in into is it its many may me might more most much my no not
of on one or other our over s she should so some such t than that the their them then there these they this those to
under up us was we were what when where which while who whom whose why will with would you your please
"""
_CHINESE_STOP = """
的 地 得 了 着 过 是 在 有 和 与 及 或 而 就 都 也 还 又 被 把 对 从 到 为 以 于 由 向 给 让 将 会 能 要 可 所 之 其
吗 呢 吧 啊 么 这 那 哪 谁 啥 几 何 个 些 中 上 下 里 时 后 前 我 你 他 她 它 该 此 等 请 叫 做 来 去 说 用 多 种 指
我们 你们 他们 她们 它们 这个 那个 这些 那些 这种 一个 一种 一些 一下 什么 怎么 怎样 怎么样 如何 为什么 为何 多少 多久
多大 多长 哪个 哪些 哪里 哪儿 哪一 哪种 哪年 哪位 哪家 哪几 哪一年 何时 何处 何地 几个 几年 时候 是否 可以 能否 请问
以及 关于 对于 因为 所以 如果 但是 还是 或者 除了 通过 根据 分别 称为 叫做 进行 有关 什么样 是不是 有没有 怎么办
"""
_STOP = frozenset((_ENGLISH_STOP + _CHINESE_STOP).split())


@lru_cache(2**15)
def _word_terms(word: str) -> tuple[str, ...]:
    """A word's stem. An identifier gives its parts, and itself without separators."""
    if len(word) > 64:
        return ()
    parts = _PARTS.findall(word) if word.isascii() else word.split("_")
    forms = [word.replace("_", ""), *(parts if len(parts) > 1 else ())]
    return tuple(stem for form in forms if form for stem in _STEMMER.analyze(form))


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


class Query(NamedTuple):
    text: str
    concepts: list[Concept]
    links: list[str]
    """Character pairs that span two words. They tell a phrase from its scattered words."""
    characters: list[str]
    phrases: list[tuple[str, str]]
    """The terms of neighbouring words that are not Chinese, to the same end as `links`."""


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
    telling = [word for word in words if word.lower() not in _STOP or (word.isupper() and len(word) > 1)]
    for word in telling or (() if concepts else words):
        if form := _form(word):
            concepts.setdefault(" ".join(form), Concept(word, (form,)))
    kept = list(concepts.values())[:_MAX_CONCEPTS]
    own = {term for concept in kept for form in concept.forms for term in form}
    characters = {
        c: None for concept in kept for c in concept.word if not c.isascii() and _RUNS.findall(c)[:1] == [(c, "")]
    }
    links = [pair for pair in dict.fromkeys(pairs) if pair not in own and not characters.keys().isdisjoint(pair)]
    return Query(
        text,
        kept,
        links[: 2 * _MAX_CONCEPTS],
        [c for c in characters if c not in own],
        [pair for pair in phrases if own.intersection(pair)][:_MAX_CONCEPTS],
    )
