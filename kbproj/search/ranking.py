"""Orders candidate passages, cites each one's best sentence, and judges whether the best is an answer.

docs/search.md explains the measures and where the thresholds come from.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import Literal

from kbproj.search.terms import Concept, Query, terms

Verdict = Literal["found", "weak", "none"]

FOUND, WEAK = 0.68, 0.4
"""Thresholds on `Match.evidence`."""
_ALL_THERE, _LEAST_COVERAGE = 0.9, 0.3
_LINK, _CHARACTER = 0.5, 0.3
"""BM25 weights, beside 1 for the query's own terms."""
_LINK_EVIDENCE = 0.3
_K1, _B = 1.2, 0.75
_SMALLEST_CORPUS = 50
"""In a handful of passages every word would look common."""
_LEADERS = 10
_READ_CLOSELY = 6
_SENTENCE = re.compile(r"[^。！？\n]+?(?:[。！？]|[.!?](?=\s)|$)", re.MULTILINE)


@dataclass
class Match:
    index: int
    """Into the candidates."""
    score: float
    coverage: float
    """The share of the query, weighted by rarity, that the passage holds."""
    evidence: float = 0.0
    sentence: tuple[int, int] = (0, 0)
    missing: Sequence[str] = ()


class Ranker:
    def __init__(self, query: Query, frequency: Callable[[str], int], passages: int) -> None:
        self.query = query
        size = max(passages, _SMALLEST_CORPUS)
        own = [term for concept in query.concepts for form in concept.forms for term in form]
        weights = (
            dict.fromkeys(query.characters, _CHARACTER) | dict.fromkeys(query.links, _LINK) | dict.fromkeys(own, 1.0)
        )
        counts = {term: min(frequency(term), size) for term in weights}
        self._idf = {term: math.log(1 + (size - count + 0.5) / (count + 0.5)) for term, count in counts.items()}
        self._rarest = math.log(2 * size + 2)
        self._needles = [
            (term, f" {term} ", weight * self._idf[term]) for term, weight in weights.items() if counts[term]
        ]
        for pair in query.phrases:  # A phrase is taken to be half as telling as its words.
            phrase = "  ".join(pair)
            self._needles.append((phrase, f" {phrase} ", _LINK * sum(self._idf.get(term, 0) for term in pair) / 2))
        self._weights = [min(max(map(self._idf.__getitem__, form)) for form in c.forms) for c in query.concepts]
        self._total = sum(self._weights)
        self.wanted = list(dict.fromkeys(own + query.links))
        """The terms to fetch candidates by."""

    @staticmethod
    def _share(concept: Concept, present: Container[str]) -> float:
        return max(sum(term in present for term in form) / len(form) for form in concept.forms)

    def _coverage(self, present: Container[str]) -> float:
        shares = (self._share(concept, present) for concept in self.query.concepts)
        return sum(weight * share for weight, share in zip(self._weights, shares, strict=True)) / self._total

    def rank(self, candidates: Sequence[tuple[str, str]], limit: int, named: Container[int] = ()) -> list[Match]:
        """Each candidate is its text and its packed terms. Those that are `named` by the query come first."""
        if not candidates or not self._total:
            return []
        lengths = [held.count("  ") + 1 for _, held in candidates]
        average = sum(lengths) / len(lengths)
        present = [
            {term: (count, weight) for term, needle, weight in self._needles if (count := held.count(needle))}
            for _, held in candidates
        ]
        # A term that all the leading candidates hold names their topic, and does less to tell them apart.
        shared = Counter(term for found in present[:_LEADERS] for term in found)
        matches = []
        for index, found in enumerate(present):
            damping = _K1 * (1 - _B + _B * lengths[index] / average)
            if coverage := self._coverage(found):
                scores = (w * (1 - shared[term] / _LEADERS / 2) * n / (n + damping) for term, (n, w) in found.items())
                matches.append(Match(index, sum(scores), coverage))
        best = max((match.score for match in matches), default=0) or 1
        for match in matches:
            match.score = match.score / best + match.coverage / 2 + 2 * (match.index in named)
        matches.sort(key=lambda match: -match.score)
        del matches[max(limit, _READ_CLOSELY) :]
        for match in matches:
            self._read(match, candidates[match.index][0], present[match.index])
        return sorted(matches, key=lambda match: -match.score)[:limit]

    def _read(self, match: Match, text: str, present: Container[str]) -> None:
        """Find the best sentence. Evidence is like a cosine: what matched, over the root of what was asked."""
        sentences = [(self._coverage(set(terms(found[0]))), found.span()) for found in _SENTENCE.finditer(text)]
        in_sentence, match.sentence = max(sentences, key=lambda sentence: sentence[0], default=(0.0, (0, 0)))
        match.score += in_sentence / 2
        links = [_LINK_EVIDENCE * self._idf[link] for link in self.query.links]
        matched = self._total * (match.coverage + in_sentence) / 2
        matched += sum(weight for link, weight in zip(self.query.links, links, strict=True) if link in present)
        match.evidence = matched / math.sqrt((self._total + sum(links)) * self._rarest)
        match.missing = [concept.word for concept in self.query.concepts if self._share(concept, present) < 1]


def verdict(best: Match | None) -> Verdict:
    if best is None:
        return "none"
    if best.coverage >= _ALL_THERE or (best.evidence >= FOUND and best.coverage >= _LEAST_COVERAGE):
        return "found"
    return "weak" if best.evidence >= WEAK or best.coverage >= _LEAST_COVERAGE else "none"
