"""Terms that may stand for an English word of the query. They help to rank a passage, and are never evidence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from string import ascii_lowercase

from kbproj.index.terms import stems
from kbproj.index.words import SAME_WORD

NEAR = 0.7
"""What such a term counts for, beside 1 for the word itself."""

SAME = {stem: group for group in map(stems, SAME_WORD.split(",")) for stem in group}
_PLAIN = re.compile("[a-z]{5,20}")
"""A shorter word is near to too many others."""


def respellings(word: str, frequency: Callable[[str], int]) -> dict[str, int]:
    """The commonest terms that are one slip of the finger away."""
    word = word.lower()
    if not _PLAIN.fullmatch(word):
        return {}
    slips = []
    for at in range(1, len(word) + 1):
        head, tail = word[:at], word[at:]
        slips += [head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]]
        slips += [head + letter + rest for letter in ascii_lowercase for rest in (tail, tail[1:])]
    known = {term: count for term in dict.fromkeys(stems(" ".join(slips))) if (count := frequency(term))}
    return dict(Counter(known).most_common(3))


def relatives(wanted: Iterable[str], packed: str) -> dict[str, list[str]]:
    """For each term, its irregular forms, and the terms of a text that end otherwise (`Europe`, `European`)."""
    found = {term: list(SAME.get(term, ())) for term in wanted}
    if starts := {term: term[: max(5, len(term) - 2)] for term in found if _PLAIN.fullmatch(term)}:
        alike = dict.fromkeys(re.findall(rf" ((?:{'|'.join(starts.values())})[a-z]{{0,3}}) ", packed))
        for term, start in starts.items():
            found[term] += [other for other in alike if other.startswith(start)]
    return found
