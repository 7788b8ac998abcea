"""Orders candidate passages, and cites each one's best sentence. docs/search.md explains the measures."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from kbproj.search.near import NEAR, relatives
from kbproj.search.terms import packed
from kbproj.search.verdict import Verdict, judge
from kbproj.search.weights import Held, Weights, mean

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
    at: int
    """Its place among the candidates."""
    score: float
    sentence: tuple[int, int]
    verdict: Verdict
    missing: list[str]


def rank(weights: Weights, candidates: Sequence[Candidate], limit: int, named: Container[int] = ()) -> list[Match]:
    """Candidates that are `named` by the query come first."""
    if not (candidates and weights.query.concepts):
        return []
    ranker = _Ranker(weights, candidates)
    scores = {at: score + _NAMED * (at in named) for at, score in ranker.scores().items()}
    leaders = sorted(scores, key=scores.__getitem__, reverse=True)[: max(limit, _READ_CLOSELY)]
    return sorted((ranker.read(at, scores[at]) for at in leaders), key=lambda match: -match.score)[:limit]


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
        related = relatives(weights.own, "".join(candidate.terms for candidate in candidates))
        self._near = [
            (term, f" {other} ")
            for term, others in related.items()
            for other in dict.fromkeys(others + weights.respelled.get(term, []))
            if other not in weights.own
        ]
        self.counts, self.held = zip(*(self._count(candidate.terms) for candidate in candidates), strict=True)

    def _count(self, terms: str) -> tuple[dict[str, float], Held]:
        counts: dict[str, float] = {term: count for term, needle in self._exact if (count := terms.count(needle))}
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
                spelled = mean([word.isascii() and word in text for word in words], self.concepts)
                scores[at] = bm25[at] / best + _COVERAGE * coverage + _SPELLING * spelled
        return scores

    def _wording(self, terms: str, held: Held) -> float:
        """How much a sentence has of what stands between the query's words, and of the kind of answer."""
        query = self.weights.query
        joints = sum(self.terms[term] for term in held if term not in self.weights.own) / sum(self.concepts)
        glue = sum(f" {term} " in terms for term in query.glue) / len(self.concepts)
        return joints + glue + (0.5 if query.asks_number and _NUMBER.search(terms) else 0)

    def read(self, at: int, score: float) -> Match:
        sentences = [(found.span(), packed(found[0])) for found in _SENTENCES.finditer(self.candidates[at].text)]
        read = [(span, terms, self._count(terms)[1]) for span, terms in sentences or [((0, 0), "")]]
        span, terms, held = max(read, key=lambda sentence: self._coverage(sentence[2]))
        score += _SENTENCE * self._coverage(held) + (_WORDING * self._wording(terms, held) if held else 0)
        return Match(at, score, span, *judge(self.weights, self.held[at], held))
