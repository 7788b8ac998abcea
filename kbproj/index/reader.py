"""What an index holds of a passage, and looking terms up in it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

import tantivy

from kbproj.index import packing

EVIDENCE, CONVERSATION = "evidence", "conversation"
"""The two searched fields. Kept apart, a repeated question does not even change how rare its words are."""


class Stored(NamedTuple):
    path: str
    line: int
    text: str
    trail: list[str]
    conversation: bool
    terms: str
    """With a space on both sides of each."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("path", "label"):
        builder.add_text_field(name, tokenizer_name="raw", index_option="basic")
    for name in (EVIDENCE, CONVERSATION):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()
_stored = packing.unpacker(Stored)


@contextmanager
def no_panic() -> Iterator[None]:
    """tantivy reports some damage as ValueError and some as a Rust panic, which is no `Exception`."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise ValueError(str(error)) from None
        raise


class Reader:
    """One commit of an index."""

    @no_panic()
    def __init__(self, index: tantivy.Index) -> None:
        self._searcher = index.searcher()
        self._holders = lru_cache(2**14)(partial(_holders, self._searcher))

    def frequency(self, field: str, term: str) -> int:
        """How many passages hold a term. tantivy's own figure includes deleted ones, so edits would sway verdicts."""
        if not self._searcher.doc_freq(field, term):
            return 0
        return self._holders(field, term)

    def candidates(
        self, field: str, wanted: dict[str, float], limit: int, labels: Sequence[str] = ()
    ) -> Iterator[Stored]:
        """The best passages by BM25 that have all the labels. No text is ever read as query syntax."""
        clauses = [
            (tantivy.Occur.Should, tantivy.Query.boost_query(_term(field, term), weight))
            for term, weight in wanted.items()
        ]
        return self._best(tantivy.Query.boolean_query(clauses), limit, labels)

    def labelled(self, labels: Sequence[str], limit: int) -> Iterator[Stored]:
        """Passages that have all the labels."""
        return self._best(_label(labels[0]), limit, labels[1:])

    def _best(self, query: tantivy.Query, limit: int, labels: Sequence[str]) -> Iterator[Stored]:
        if labels:
            query = tantivy.Query.boolean_query([(tantivy.Occur.Must, part) for part in (query, *map(_label, labels))])
        for _, address in self._searcher.search(query, limit, count=False).hits:
            yield _stored(self._searcher.doc(address)["stored"][0])


def _term(field: str, term: str) -> tantivy.Query:
    return tantivy.Query.term_query(SCHEMA, field, term, "freq")


def _label(label: str) -> tantivy.Query:
    return tantivy.Query.const_score_query(tantivy.Query.term_query(SCHEMA, "label", label, "basic"), 1)


def _holders(searcher: tantivy.Searcher, field: str, term: str) -> int:
    result: Any = searcher.search(_term(field, term), 1)  # The type stubs lack `count`.
    return int(result.count)
