"""Which words of a text made it match a query."""

from kbproj.index.terms import normal, pairs, runs, telling_terms, terms


def matched_words(text: str, query: str) -> list[str]:
    """The words, and the runs of Chinese characters, that share a term with the query. The longest come first."""
    asked, found = telling_terms(query) or set(terms(query)), set()
    for run, word in set(runs(text)):
        if word and not asked.isdisjoint(terms(word)):
            found.add(word)
        found.update(part for part in (*pairs(run), *run) if normal(part) in asked)
    return sorted(found, key=lambda word: (-len(word), word))
