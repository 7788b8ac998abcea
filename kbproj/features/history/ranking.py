"""Orders turns for a query, and judges each by the text engine's verdict.

A turn counts with its own words, its neighbours', its whole session's, and its nearness to a date in the question.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import tantivy

from kbproj.features.history.transcript import Piece
from kbproj.features.history.turn_index import SCHEMA, TURNS_A_SESSION, StoredTurn
from kbproj.index import packing
from kbproj.index.query import Query
from kbproj.index.terms import normal, terms
from kbproj.index.verdict import Verdict, judge
from kbproj.index.weights import Weights, mean

_NEIGHBOUR, _SESSION, _DATE, _COVERAGE = 0.4, 0.7, 2.0, 1.0
"""Parts of the score, beside 1 for the best turn's own BM25."""
_TURNS_A_TERM = 300
_WEEK = 7 * 24 * 3600 * 1000
_SENTENCE = re.compile(r"[^\n。！？]{1,300}?(?:[。！？]|[.!?](?=\s)|$)|[^\n]{1,300}", re.MULTILINE)
_MOST_SENTENCES_READ = 12
_stored = packing.unpacker(StoredTurn)


class Ranked(NamedTuple):
    turn: StoredTurn
    piece: Piece
    """The part of it that answers best."""
    verdict: Verdict
    missing: list[str]
    score: float


@dataclass
class _Candidate:
    address: tantivy.DocAddress
    scores: dict[str, float] = field(default_factory=dict)
    """The BM25 of each term that it holds."""


def tagged(*tags: str) -> tantivy.Query:
    """The turns with any of some tags."""
    return tantivy.Query.term_set_query(SCHEMA, "tag", list(tags))


def between(start: int, end: int) -> tantivy.Query:
    """The turns that began in a period."""
    return tantivy.Query.range_query(SCHEMA, "time", tantivy.FieldType.Integer, start, end, True, False)


def _scaled(scores: dict[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0) or 1
    return {key: score / best for key, score in scores.items()}


class TurnRanker:
    """Searches the turns that pass every filter."""

    def __init__(self, searcher: tantivy.Searcher, filters: Sequence[tantivy.Query]) -> None:
        self.searcher: Any = searcher  # The type stubs lack some of its methods.
        self.filters = [(tantivy.Occur.Must, tantivy.Query.const_score_query(query, 0)) for query in filters]

    def _filtered(self, query: tantivy.Query) -> tantivy.Query:
        return tantivy.Query.boolean_query([(tantivy.Occur.Must, query), *self.filters]) if self.filters else query

    def _turn(self, address: tantivy.DocAddress) -> StoredTurn:
        return _stored(self.searcher.doc(address)["stored"][0])

    def latest(self, limit: int, offset: int = 0) -> list[StoredTurn]:
        """The newest turns."""
        query = self._filtered(tantivy.Query.all_query())
        found = self.searcher.search(query, limit, order_by_field="time", offset=offset)
        return [self._turn(address) for _, address in found.hits]

    def _candidates(self, wanted: dict[str, float]) -> dict[int, _Candidate]:
        candidates: dict[int, _Candidate] = {}
        queries = {term: tantivy.Query.term_query(SCHEMA, "text", term, "freq") for term in wanted}
        for term, query in queries.items():
            hits = self.searcher.search(self._filtered(query), _TURNS_A_TERM, count=False).hits
            keys = self.searcher.fast_field_values("key", [address for _, address in hits])
            for key, (score, address) in zip(keys, hits, strict=True):
                if key not in candidates:
                    candidates[key] = _Candidate(address)
                candidates[key].scores[term] = wanted[term] * score
        return candidates

    def _scores(self, candidates: dict[int, _Candidate], period: tuple[int, int] | None) -> dict[int, float]:
        own = _scaled({key: sum(found.scores.values()) for key, found in candidates.items()})
        best_in_session: dict[tuple[int, str], float] = defaultdict(float)
        for key, found in candidates.items():
            for term, score in found.scores.items():
                place = key // TURNS_A_SESSION, term
                best_in_session[place] = max(best_in_session[place], score)
        sessions: dict[int, float] = defaultdict(float)
        for (session, _), score in best_in_session.items():
            sessions[session] += score
        sessions = _scaled(sessions)
        scores = {
            key: score
            + _NEIGHBOUR * (own.get(key - 1, 0) + own.get(key + 1, 0))
            + _SESSION * sessions[key // TURNS_A_SESSION]
            for key, score in own.items()
        }
        if period:  # People tell of a thing in the days after it, so the boost fades over a week.
            start, end = period
            times = self.searcher.fast_field_values("time", [found.address for found in candidates.values()])
            for key, time in zip(candidates, times, strict=True):
                scores[key] += _DATE * max(1 - max(time - end, 0) / _WEEK, 0) * (time >= start)
        return scores

    def best(self, query: Query, period: tuple[int, int] | None, limit: int) -> list[Ranked]:
        """The best turns, one hit each."""
        weights = Weights(query, lambda term: self.searcher.doc_freq("text", term), self.searcher.num_docs)
        weights.respell()
        candidates = self._candidates(weights.wanted())
        scores = self._scores(candidates, period)
        leaders = sorted(scores, key=lambda key: (-round(scores[key], 4), -key))[: 2 * limit]
        ranked = [self._read(weights, candidates[key], scores[key]) for key in leaders]
        return sorted(ranked, key=lambda hit: (-round(hit.score, 4), -hit.turn.time))[:limit]

    def _read(self, weights: Weights, candidate: _Candidate, score: float) -> Ranked:
        turn = self._turn(candidate.address)
        piece, in_sentence = _best_sentence(weights, turn)
        held = dict.fromkeys(candidate.scores, 1.0) | in_sentence
        coverage = mean(weights.shares(in_sentence), weights.of_concepts(weights.rank))
        return Ranked(turn, piece, *judge(weights, held, in_sentence), score + _COVERAGE * coverage)


def _best_sentence(weights: Weights, turn: StoredTurn) -> tuple[Piece, dict[str, float]]:
    """The text from the best sentence on, and the terms that this sentence holds."""
    # A stem may end otherwise than its word, so the first look goes by how terms start.
    starts = {term[: max(len(term) - 1, 3)]: weights.rank[term] for term in weights.own}
    likely = []
    for piece in turn.pieces:
        lowered = normal(piece.text).lower()
        if present := [start for start in starts if start in lowered]:
            for sentence in _SENTENCE.finditer(piece.text):
                text = normal(sentence[0]).lower()
                likely.append((sum([starts[start] for start in present if start in text]), piece, sentence))
    likely.sort(key=lambda found: -found[0])
    best, best_held, best_worth = turn.pieces[0], dict[str, float](), 0.0
    for _, piece, sentence in likely[:_MOST_SENTENCES_READ]:
        held = dict.fromkeys(weights.rank.keys() & terms(sentence[0]), 1.0)
        worth = sum(weights.rank[term] for term in held)
        if worth > best_worth:
            best, best_held, best_worth = Piece(piece.kind, piece.text[sentence.start() :].lstrip()), held, worth
    return best, best_held
