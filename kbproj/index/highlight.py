"""Which words of a text made it match a query."""

from kbproj.index.terms import normal, pairs, runs, telling_terms, terms


def matched_words(text: str, query: str) -> list[str]:
    """The words, and the runs of Chinese characters, that share a term with the query. The longest come first."""
    asked, found = telling_terms(query) or set(terms(query)), set()
    for run, word in set(runs(text)):
        if word and not asked.isdisjoint(terms(word)):
            found.add(word)
        covered = [normal(character) in asked for character in run]
        for at, pair in enumerate(pairs(run)):
            if normal(pair) in asked:
                covered[at : at + 2] = True, True
        found.update("".join(c if is_in else " " for c, is_in in zip(run, covered, strict=True)).split())
    return sorted(found, key=lambda word: (-len(word), word))
