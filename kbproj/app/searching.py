"""Search over a workspace and the vault, and over memory."""

import os
import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from kbproj.app.core import App, Progress, no_progress
from kbproj.app.memory import Memory
from kbproj.base import paths
from kbproj.base.errors import KbError, UsageError, explain
from kbproj.base.masking import mask
from kbproj.search.files import MAX_FILES
from kbproj.search.index import RootIndex, Staleness
from kbproj.search.query import Query, analyse
from kbproj.search.ranking import Candidate, Match, rank
from kbproj.search.reader import CONVERSATION, EVIDENCE, Stored, no_panic
from kbproj.search.synonyms import read_synonyms
from kbproj.search.terms import packed
from kbproj.search.verdict import Verdict
from kbproj.search.weights import Weights

MAX_PASSAGES = 50
_CANDIDATES = 40
_SHOWN_CHARACTERS = 1200


@dataclass
class Hit:
    path: str
    """Relative to the workspace, or absolute if the file is only in the vault."""
    line: int
    text: str
    trail: list[str]
    kind: str
    """`document`, or `conversation` for section 8."""
    root: str
    score: float


@dataclass
class Answer:
    verdict: Verdict
    hits: list[Hit]
    searched: list[str]
    missing: list[str]
    """The words of the query that the best passage lacks."""
    roots: list[dict[str, Any]] = field(default_factory=list)
    updated: dict[str, int] | None = None
    stale: dict[str, int] | None = None
    partial: bool = False
    notes: list[str] = field(default_factory=list)


def _query(app: App, text: str) -> tuple[Query, list[str]]:
    if not text.strip():
        raise UsageError("the query is empty")
    groups, notes = read_synonyms(app.home / "memory" / "synonyms.json")
    return analyse(mask(text.encode(errors="replace").decode()), groups), notes


def _sum(found: Sequence[Staleness]) -> dict[str, int] | None:
    total = {kind: sum(stale.counts()[kind] for stale in found) for kind in Staleness().counts()}
    return total if any(total.values()) else None


class Library:
    """The indexes of one workspace and the vault. `patience` bounds the wait for an update, which then goes on."""

    def __init__(
        self, app: App, workspace: str, patience: float | None = None, progress: Progress = no_progress
    ) -> None:
        if not os.path.isdir(workspace):
            raise KbError(f"{workspace}: no such folder")
        self.app = app
        self.patience = patience
        self.progress = progress
        roots = dict.fromkeys(os.path.realpath(root) for root in (workspace, app.settings.vault_root) if root)
        self.indexes = [RootIndex(app.store.root, root, app.settings.dir) for root in roots]
        self._running: Future[list[Staleness]] | None = None
        self._lock = threading.Lock()

    def _look(self, update: bool) -> list[Staleness]:
        def report(done: int, total: int) -> None:
            self.progress("indexing", done, total)

        return [index.update(report) if update else index.staleness() for index in self.indexes]

    def _start(self, update: bool) -> Future[list[Staleness]]:
        future: Future[list[Staleness]] = Future()

        def work() -> None:
            try:
                future.set_result(self._look(update))
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        return future

    def _refresh(self, update: bool) -> list[Staleness] | None:
        """What was stale, or None if the work is still going on."""
        if self.patience is None:
            return self._look(update)
        with self._lock:
            earlier = self._running if self._running and not self._running.done() else None
            running = self._running = earlier or self._start(update)
        if not wait([running], self.patience).done:
            return None
        return self._refresh(update) if earlier else running.result()  # An earlier look may have missed a change.

    def _describe(self) -> list[dict[str, Any]]:
        return [
            {
                "root": index.root,
                "files": sum(not known.skipped for known in index.known.values()),
                "passages": index.passages,
            }
            for index in self.indexes
        ]

    def _notes(self) -> list[str]:
        notes = [f"{index.root} is no folder" for index in self.indexes if not os.path.isdir(index.root)]
        full = (index for index in self.indexes if index.listing and index.listing.truncated)
        return notes + [f"{index.root} has more than {MAX_FILES:,} files; the rest are not searched" for index in full]

    def index(self, *, rebuild: bool = False) -> dict[str, Any]:
        for index in self.indexes if rebuild else ():
            index.discard()
        stale = self._refresh(True)
        for index in self.indexes:
            index.load()
        return {
            "roots": self._describe(),
            "updated": _sum(stale or ()),
            "partial": stale is None,
            "notes": self._notes(),
        }

    def stats(self) -> dict[str, Any]:
        """It changes nothing."""
        stale = self._refresh(False)
        roots = [
            root | {"built": bool(index.known), "skipped": dict(index.skipped())}
            for root, index in zip(self._describe(), self.indexes, strict=True)
        ]
        return {"roots": roots, "stale": _sum(stale or ()), "partial": stale is None, "notes": self._notes()}

    def search(self, text: str, limit: int | None = None) -> Answer:
        query, notes = _query(self.app, text)
        for index in self.indexes:
            index.load()
        # A first build is made even with autoReindex off: there would be nothing to search.
        update = self.app.settings.auto_reindex or not any(index.known for index in self.indexes)
        try:
            stale = self._refresh(update)
        except (KbError, OSError) as error:
            stale, update = self._look(False), False
            notes.append(f"the index could not be updated: {explain(error)}")
        try:
            answer = self.answer(query, limit)
        except (ValueError, OSError):  # The index is damaged.
            stale = None if self.index(rebuild=True)["partial"] else []
            answer = self.answer(query, limit)
        answer.updated, answer.stale = (_sum(stale or ()), None) if update else (None, _sum(stale or ()))
        answer.roots, answer.partial, answer.notes = self._describe(), stale is None, notes + self._notes()
        return answer

    @no_panic()
    def answer(self, query: Query, limit: int | None = None) -> Answer:
        """From the indexes as they are."""
        limit = min(max(limit or self.app.settings.max_passages, 1), MAX_PASSAGES)
        readers = [(index, reader) for index in self.indexes if (reader := index.reader())]

        def best(field: str, limit: int) -> list[tuple[Match, RootIndex, Stored]]:
            def frequency(term: str) -> int:
                return sum(reader.frequency(field, term) for _, reader in readers)

            weights = Weights(query, frequency, sum(index.passages for index, _ in readers))
            if field == EVIDENCE:
                weights.respell()
            found: dict[tuple[str, int, str], tuple[RootIndex, Stored]] = {}
            for index, reader in readers:  # One root may lie inside the other.
                for stored in reader.candidates(field, weights.wanted(), max(_CANDIDATES, 2 * limit)):
                    found.setdefault((paths.join(index.root, stored.path), stored.line, stored.text), (index, stored))
            pool = list(found.values())
            path = "/" + query.text.strip().replace("\\", "/").lower().lstrip("./")
            named = [at for at, (_, stored) in enumerate(pool) if f"/{stored.path.lower()}".endswith(path)][:1]
            matches = rank(weights, [Candidate(stored.text, stored.terms) for _, stored in pool], limit, named)
            return [(match, *pool[match.at]) for match in matches]

        evidence = best(EVIDENCE, limit)
        words = [concept.word for concept in query.concepts]
        verdict, missing = (evidence[0][0].verdict, evidence[0][0].missing) if evidence else ("none", words)
        talk = [found for found in best(CONVERSATION, 2) if found[0].verdict == "found"]
        evidence = evidence if verdict != "none" else []
        talk = talk[: max(limit // 3, limit - len(evidence))]
        hits = [self._hit(*found) for found in evidence[: limit - len(talk)] + talk]
        return Answer(verdict, hits, words, missing)

    def _hit(self, match: Match, index: RootIndex, stored: Stored) -> Hit:
        text, (start, end) = stored.text, match.sentence
        begin = max(0, min((start + end - _SHOWN_CHARACTERS) // 2, start, len(text) - _SHOWN_CHARACTERS))
        stop = begin + _SHOWN_CHARACTERS
        return Hit(
            path=stored.path if index is self.indexes[0] else paths.join(index.root, stored.path),
            line=stored.line + text.count("\n", 0, start),
            text=("…" if begin else "") + text[begin:stop] + ("…" if stop < len(text) else ""),
            trail=stored.trail,
            kind="conversation" if stored.conversation else "document",
            root=index.root,
            score=round(match.score, 3),
        )


def search_memory(app: App, scopes: list[Memory], text: str) -> dict[str, Any]:
    query, notes = _query(app, text)
    entries = [entry for scope in scopes for entry in scope.entries()]
    pool = [Candidate(whole, packed(whole)) for whole in (f"{e['key'] or ''} {e['text']}" for e in entries)]
    frequencies = Counter(term for candidate in pool for term in set(candidate.terms.split()))
    weights = Weights(query, frequencies.__getitem__, len(pool))
    weights.respell()
    matches = rank(weights, pool, 10)
    return {
        "verdict": matches[0].verdict if matches else "none",
        "entries": [entries[match.at] for match in matches if match.verdict != "none"],
        "notes": notes,
    }


def near_duplicates(entries: list[dict[str, Any]], text: str) -> list[dict[str, Any]]:
    """Entries that share most of their terms with a text."""
    new = set(packed(mask(text)).split())
    held = [(set(packed(entry["text"]).split()), entry) for entry in entries]
    likeness = [(2 * len(new & old) / (len(new) + len(old)), entry) for old, entry in held if old]
    return [entry for share, entry in sorted(likeness, key=lambda pair: -pair[0])[:3] if share >= 0.6]
