"""How much each term of a query tells, in one corpus."""

import math
from collections.abc import Callable, Mapping, Sequence
from operator import mul

from kbproj.index.near import NEAR, SAME, respellings
from kbproj.index.query import Query

Held = Mapping[str, float]
"""The terms of a query that a text holds, each with 1, or with less if it has only a near form."""

_LINK, _CHARACTER, _IRREGULAR = 0.5, 0.3, 0.5
"""Beside 1 for the query's own terms."""
_SMALLEST_CORPUS = 50
"""In a handful of passages every word would look common."""
_MAX_RESPELLED = 3


class Weights:
    """`frequency` says in how many of the corpus's `passages` a term occurs."""

    def __init__(self, query: Query, frequency: Callable[[str], int], passages: int) -> None:
        self.query = query
        self._frequency = frequency
        self._size = max(passages, _SMALLEST_CORPUS)
        self.own = {term: concept.emphasis for concept in query.concepts for form in concept.forms for term in form}
        factors = dict.fromkeys(query.characters, _CHARACTER) | dict.fromkeys(query.links, _LINK) | self.own
        counts = {term: frequency(term) for term in factors}
        self.known = [term for term, count in counts.items() if count]
        self.rarest = self._rarity(0)
        self.rarity = {term: self._rarity(count) for term, count in counts.items()}
        """What the verdict goes by."""
        self.rank = {term: factor * self.rarity[term] for term, factor in factors.items()}
        """What the order goes by."""
        self.respelled: dict[str, list[str]] = {}

    def _rarity(self, count: int) -> float:
        return math.log((self._size + 1) / (min(count, self._size) + 0.5))

    def respell(self) -> None:
        """Let words that the corpus lacks be slips for words that it has."""
        unknown = [concept for concept in self.query.concepts if concept.first_term not in self.known]
        for concept in unknown[:_MAX_RESPELLED]:
            if found := respellings(concept.word, self._frequency):
                term = concept.first_term
                self.respelled[term] = list(found)
                self.rank[term] = concept.emphasis * self._rarity(sum(found.values()))

    def wanted(self) -> dict[str, float]:
        """The terms to fetch candidates by, with their factors."""
        guesses = {guess: NEAR for found in self.respelled.values() for guess in found}
        guesses |= {form: _IRREGULAR * e for term, e in self.own.items() for form in SAME.get(term, ())}
        return guesses | dict.fromkeys(self.query.links, 1.0) | self.own

    def of_concepts(self, of_terms: Mapping[str, float]) -> list[float]:
        """A concept is as telling as the rarest term of its commonest form."""
        return [min(max(of_terms[term] for term in form) for form in concept.forms) for concept in self.query.concepts]

    def shares(self, held: Held) -> list[float]:
        """How much of each concept a text holds."""
        shares = []
        for concept in self.query.concepts:
            if concept.is_one_term:  # as most are
                shares.append(held.get(concept.first_term, 0))
            else:
                shares.append(max(sum(held.get(term, 0) for term in form) / len(form) for form in concept.forms))
        return shares


def mean(shares: Sequence[float], weights: Sequence[float]) -> float:
    """The weighted mean of some shares."""
    return float(sum(map(mul, shares, weights)) / sum(weights))
