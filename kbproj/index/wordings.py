"""One answer to several wordings of a question. Words are not meanings, but a model can offer other words."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import chain, zip_longest
from typing import Generic, NamedTuple, TypeVar

from kbproj.index.verdict import Verdict

H = TypeVar("H")

MOST_WORDINGS = 5
_BEST_FIRST: list[Verdict] = ["found", "weak", "none"]


class Tried(NamedTuple, Generic[H]):
    wording: str
    verdict: Verdict
    hits: list[H]


def wordings_of(query: str, others: Iterable[str] | None) -> list[str]:
    """The query, and each different other wording."""
    return list(dict.fromkeys([query, *filter(str.strip, others or ())]))[:MOST_WORDINGS]


def merged(tried: Sequence[Tried[H]], identity: Callable[[H], Hashable]) -> Tried[H]:
    """The wording with the best verdict, and everyone's hits. Wordings with the same verdict take turns."""
    hits: dict[Hashable, H] = {}
    for verdict in _BEST_FIRST:
        for hit in chain.from_iterable(zip_longest(*(one.hits for one in tried if one.verdict == verdict))):
            if hit is not None:
                hits.setdefault(identity(hit), hit)
    best = min(tried, key=lambda one: _BEST_FIRST.index(one.verdict))
    return Tried(best.wording, best.verdict, list(hits.values()))
