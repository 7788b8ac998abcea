"""Whether a passage is an answer. docs/search.md explains the measures."""

import math
from typing import Literal

from kbproj.index.weights import Held, Weights, mean

Verdict = Literal["found", "weak", "none"]

_FOUND, _WEAK = 0.76, 0.4
"""Thresholds on the evidence."""
_ALL_THERE, _NEARLY_THERE, _LEAST = 0.9, 0.6, 0.3
"""Thresholds on the coverage."""
_LINK = 0.3


def judge(weights: Weights, passage: Held, sentence: Held) -> tuple[Verdict, list[str]]:
    """The verdict on a passage with its best sentence, and the words that it lacks. A near form is at best weak."""
    query, rarities = weights.query, weights.of_concepts(weights.rarity)
    shares, in_sentence = (
        weights.shares({term: 1 for term, share in held.items() if share == 1}) for held in (passage, sentence)
    )
    missing = [concept.word for concept, share in zip(query.concepts, shares, strict=True) if share < 1]
    coverage = mean(shares, rarities)
    links = {link: _LINK * weights.rarity[link] for link in query.links}
    matched = sum(rarities) * (coverage + mean(in_sentence, rarities)) / 2
    matched += sum(weight for link, weight in links.items() if link in passage)
    # Like a cosine: what matched, over the root of what was asked.
    evidence = matched / math.sqrt((sum(rarities) + sum(links.values())) * weights.rarest)
    lacks_whole = any(concept.is_whole and concept.word in missing for concept in query.concepts)
    if not lacks_whole and (coverage >= _ALL_THERE or (evidence >= _FOUND and coverage >= _LEAST)):
        return "found", missing
    related = evidence >= _WEAK or coverage >= _LEAST or mean(weights.shares(passage), rarities) >= _NEARLY_THERE
    return "weak" if related else "none", missing
