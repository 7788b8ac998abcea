"""Orders candidate passages, and cites each one's best sentence. docs/search.md explains the measures."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from operator import attrgetter
from typing import NamedTuple

from kbproj.index.near import NEAR, relatives
from kbproj.index.terms import packed
from kbproj.index.verdict import Verdict, judge
from kbproj.index.weights import Held, Weights, mean

_COVERAGE, _SPELLING, _SENTENCE, _WORDING, _NAMED = 0.5, 0.6, 1.0, 0.35, 10.0
"""Parts of the score, beside 1 for the best BM25."""
_PHRASE = 0.5
_K1 = 1.8
_LEADERS, _SHARED = 10, 0.4
_READ_CLOSELY = 6
_SENTENCES = re.compile(r"[^。！？\n]+?(?:[。！？]|(?<!\b[A-Za-z])[.!?](?=\s+[^a-z\s])|$)", re.MULTILINE)
"""A full stop after an initial, or before a small letter, ends none."""
_NUMBER = re.compile(r" \d")


class Candidate(NamedTuple):
    text: str
    terms: str
    """Packed."""


class Match(NamedTuple):
    """A ranked candidate, with its best sentence and the verdict on it."""

    at: int
    """Its place among the candidates."""
    score: float
    sentence: tuple[int, int]
    verdict: Verdict
    missing: list[str]


class _Sentence(NamedTuple):
    coverage: float
    wording: float
    span: tuple[int, int]
    held: Held


def rank(weights: Weights, candidates: Sequence[Candidate], limit: int, named: Container[int] = ()) -> list[Match]:
    """The best candidates for a query. Those that it has `named` by their path come first."""
    if not (candidates and weights.query.concepts):
        return []
    ranker = _Ranker(weights, candidates)
    scores = {at: score + _NAMED * (at in named) for at, score in ranker.scores().items()}
    leaders = sorted(scores, key=scores.__getitem__, reverse=True)[: max(limit, _READ_CLOSELY)]
    return sorted((ranker.read(at, scores[at]) for at in leaders), key=lambda match: -match.score)[:limit]


def _count(terms: str, needles: list[tuple[str, str]]) -> dict[str, float]:
    return {term: count for term, needle in needles if (count := terms.count(needle))}


def _spells(text: str, word: str) -> bool:
    """Whether an English word stands in a text with no more letters after it. A small first letter may be a capital."""
    if not word.isascii():
        return False
    for form in dict.fromkeys((word, word[0].upper() + word[1:])):
        start = text.find(form)
        while start >= 0:
            end = start + len(form)
            if not text[end : end + 1].islower():
                return True
            start = text.find(form, end)
    return False


class _Ranker:
    def __init__(self, weights: Weights, candidates: Sequence[Candidate]) -> None:
        self.weights = weights
        self.candidates = candidates
        self.concepts = weights.of_concepts(weights.rank)
        phrases = {
            "  ".join(pair): _PHRASE * sum(weights.rank.get(term, 0) for term in pair) for pair in weights.query.phrases
        }
        self.terms = weights.rank | phrases
        self._exact = [(term, f" {term} ") for term in (*weights.known, *phrases)]
        self._near: list[tuple[str, str]] = []
        exact = [_count(candidate.terms, self._exact) for candidate in candidates]
        # Where a passage has every word as it is, there is nothing to guess.
        if not any(min(weights.shares(dict.fromkeys(counts, 1))) == 1 for counts in exact):
            related = relatives(weights.own, "".join(candidate.terms for candidate in candidates))
            self._near = [
                (term, f" {other} ")
                for term, others in related.items()
                for other in dict.fromkeys(others + weights.respelled.get(term, []))
                if other not in weights.own
            ]
        self.counts, self.held = zip(*map(self._with_near, exact, (c.terms for c in candidates)), strict=True)

    def _with_near(self, counts: dict[str, float], terms: str) -> tuple[dict[str, float], Held]:
        held = dict.fromkeys(counts, 1.0)
        for term, needle in self._near:
            if count := terms.count(needle):
                counts[term] = counts.get(term, 0) + NEAR * count
                held.setdefault(term, NEAR)
        return counts, held

    def _coverage(self, held: Held) -> float:
        return mean(self.weights.shares(held), self.concepts)

    def _bm25(self) -> list[float]:
        # A term that all the leading candidates hold names their topic, and does less to tell them apart.
        shared = Counter(term for held in self.held[:_LEADERS] for term in held)
        weights = {term: weight * (1 - _SHARED * shared[term] / _LEADERS) for term, weight in self.terms.items()}
        lengths = [candidate.terms.count("  ") + 1 for candidate in self.candidates]
        damping = _K1 * len(lengths) / sum(lengths)
        return [
            sum(weights[term] * count / (count + damping * length) for term, count in counts.items())
            for counts, length in zip(self.counts, lengths, strict=True)
        ]

    def scores(self) -> dict[int, float]:
        """Of the candidates that hold any of the query."""
        bm25 = self._bm25()
        best, words = max(bm25), [concept.word for concept in self.weights.query.concepts]
        scores = {}
        for at, (text, _) in enumerate(self.candidates):
            if coverage := self._coverage(self.held[at]):
                spelled = mean([_spells(text, word) for word in words], self.concepts)
                scores[at] = bm25[at] / best + _COVERAGE * coverage + _SPELLING * spelled
        return scores

    def _wording(self, terms: str, held: Held) -> float:
        """How much a sentence has of what stands between the query's words, and of the kind of answer."""
        query = self.weights.query
        joints = sum(self.terms[term] for term in held if term not in self.weights.own) / sum(self.concepts)
        glue = sum(f" {term} " in terms for term in query.glue) / len(self.concepts)
        return joints + glue + (0.5 if query.asks_number and _NUMBER.search(terms) else 0)

    def _sentence(self, found: re.Match[str]) -> _Sentence:
        terms = packed(found[0])
        _, held = self._with_near(_count(terms, self._exact), terms)
        coverage = self._coverage(held)
        return _Sentence(coverage, self._wording(terms, held) if coverage else 0, found.span(), held)

    def read(self, at: int, score: float) -> Match:
        """Add what its best sentence is worth."""
        sentences = map(self._sentence, _SENTENCES.finditer(self.candidates[at].text))
        best = max(sentences, key=attrgetter("coverage", "wording"), default=_Sentence(0, 0, (0, 0), {}))
        score += _SENTENCE * best.coverage + _WORDING * best.wording
        return Match(at, score, best.span, *judge(self.weights, self.held[at], best.held))
