"""Finding memory entries by what they say."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from kbproj.app.app import App
from kbproj.events.own import Entry
from kbproj.features.memory.scope import Memory, ShownEntry
from kbproj.index.query import read_query
from kbproj.index.ranking import Candidate, rank
from kbproj.index.terms import packed, telling_terms, terms
from kbproj.index.verdict import Verdict
from kbproj.index.weights import Weights

_MOST_FOUND = 10
_MOST_CALLED = 5
_MOST_SIMILAR = 3
_SIMILAR = 0.6
_CALLED = 0.75
"""A message calls for an entry if what they share is worth this much of a word that only that entry has."""


@dataclass
class Found:
    verdict: Verdict
    entries: list[ShownEntry]
    notes: list[str]


@lru_cache(2**13)
def _candidate(key: str | None, text: str) -> Candidate:
    whole = f"{key or ''} {text}"
    return Candidate(whole, packed(whole))


@lru_cache(2**13)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def search(app: App, scopes: list[Memory], text: str) -> Found:
    """The entries that answer a query."""
    query, notes = read_query(text, app.home)
    entries = [entry for scope in scopes for entry in scope.entries()][::-1]
    entries.sort(key=lambda entry: entry.time, reverse=True)
    pool = [_candidate(entry.key, entry.text) for entry in entries]
    frequencies = Counter(term for candidate in pool for term in set(candidate.terms.split()))
    weights = Weights(query, frequencies.__getitem__, len(pool))
    weights.respell()
    matches = rank(weights, pool, _MOST_FOUND)
    # Of entries that hold all the query, the newer may have replaced the older, however they are worded.
    matches.sort(key=lambda match: len(pool) if match.missing else match.at)
    found = [entries[match.at] for match in matches if match.verdict != "none"]
    return Found(matches[0].verdict if matches else "none", found, notes)


def near_duplicates(entries: dict[str, Entry], text: str) -> list[str]:
    """The ids of the entries that share most of their terms with a text."""
    new, likeness = _terms(text), {}
    for id, entry in entries.items():
        old = _terms(entry.text)
        if not new.isdisjoint(old):
            likeness[id] = 2 * len(new & old) / (len(new) + len(old))
    similar = [id for id, share in likeness.items() if share >= _SIMILAR]
    return sorted(similar, key=likeness.__getitem__, reverse=True)[:_MOST_SIMILAR]


def called_for(entries: list[ShownEntry], message: str) -> list[int]:
    """The places of the entries that bear on a message, the closest first."""
    asked = telling_terms(message)
    shared = [asked & _terms(f"{entry.key or ''} {entry.text}") for entry in entries]
    holders = Counter(term for held in shared for term in held)
    size = len(entries) + 1
    worth = [sum(math.log(size / holders[term]) for term in held) / math.log(size) for held in shared]
    called = [at for at in range(len(entries)) if worth[at] >= _CALLED]
    return sorted(called, key=lambda at: -worth[at])[:_MOST_CALLED]
