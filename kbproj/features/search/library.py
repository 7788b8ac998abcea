"""Search over a workspace and the vault."""

import os
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import NamedTuple

from kbproj.app.app import App
from kbproj.app.outcome import Progress, no_progress
from kbproj.base import paths
from kbproj.base.errors import KbError, explain
from kbproj.base.languages import Message
from kbproj.features.search.files import MAX_FILES
from kbproj.features.search.labels import NAMES, label
from kbproj.features.search.results import Answer, Hit, IndexState, Root
from kbproj.features.search.root_index import RootIndex, Staleness
from kbproj.index.query import Query, read_query
from kbproj.index.ranking import Candidate, Match, rank
from kbproj.index.reader import CONVERSATION, EVIDENCE, Stored, no_panic
from kbproj.index.terms import telling_terms
from kbproj.index.weights import Weights
from kbproj.index.wordings import Tried, merged, wordings_of

MAX_PASSAGES = 50

_CANDIDATES = 40
_MOST_NAMED = 5
_NAMED_SCORE = 20.0
_SHOWN_CHARACTERS = 1200
_LIVE_PATIENCE = 4.0
_LIBRARIES_KEPT = 4


class Within(NamedTuple):
    """Limits a search. A folder is relative to the workspace or the vault."""

    folder: str | None = None
    tag: str | None = None


EVERYWHERE = Within()


class _Found(NamedTuple):
    match: Match
    source: RootIndex
    stored: Stored


def _counts(found: list[Staleness] | None) -> dict[str, int] | None:
    total: Counter[str] = Counter()
    for stale in found or ():
        total.update(stale.counts())
    return dict(total) if any(total.values()) else None


class Library:
    """The indexes of one workspace and the vault. `patience` bounds the wait for an update, which then goes on."""

    def __init__(
        self, app: App, workspace: str, patience: float | None = None, progress: Progress = no_progress
    ) -> None:
        if not os.path.isdir(workspace):
            raise KbError(Message("{path} is no folder", path=workspace))
        self.app = app
        self.patience = patience
        self.progress = progress
        roots = dict.fromkeys(os.path.realpath(root) for root in (workspace, app.settings.vault_root) if root)
        vault = app.settings.vault_root and os.path.realpath(app.settings.vault_root)
        self.indexes = [RootIndex(app.store.root, root, app.settings.dir, is_vault=root == vault) for root in roots]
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

    def finish(self) -> None:
        """Wait for any update that is still going on."""
        wait([self._running] if self._running else [])

    def _state(self, stale: list[Staleness] | None, *, was_updated: bool) -> IndexState:
        state = IndexState(partial=stale is None)
        if was_updated:
            state.updated = _counts(stale)
        else:
            state.stale = _counts(stale)
        for index in self.indexes:
            skipped = Counter(known.skipped for known in index.known.values())
            files = skipped.pop(None, 0)
            if index.listing:
                skipped.update(index.listing.skipped)
            by_reason = {str(reason): count for reason, count in skipped.items()}
            state.roots.append(Root(index.root, files, index.passages, bool(index.known), by_reason))
            if not os.path.isdir(index.root):
                state.notes.append(Message("{path} is no folder", path=index.root))
            if index.listing and index.listing.truncated:
                too_many = Message(
                    "{path} has more than {most} files; the rest are not searched", path=index.root, most=MAX_FILES
                )
                state.notes.append(too_many)
        return state

    def index(self, *, rebuild: bool = False) -> IndexState:
        """Bring the indexes up to date, or build them anew."""
        if rebuild:
            for index in self.indexes:
                index.discard()
        stale = self._refresh(True)
        for index in self.indexes:
            index.load()
        return self._state(stale, was_updated=True)

    def stats(self) -> IndexState:
        """Say what is indexed, left out and stale, and change nothing."""
        return self._state(self._refresh(False), was_updated=False)

    def search(
        self, text: str, limit: int | None = None, *, also: Sequence[str] = (), within: Within = EVERYWHERE
    ) -> Answer:
        """Update the indexes, and answer a query, which may come in several wordings."""
        queries, notes = [], list[str]()
        for wording in wordings_of(text, also):
            query, notes = read_query(wording, self.app.home)
            queries.append(query)
        for index in self.indexes:
            index.load()
        # A first build is made even with autoReindex off: there would be nothing to search.
        update = self.app.settings.auto_reindex or not any(index.known for index in self.indexes)
        try:
            stale = self._refresh(update)
        except (KbError, OSError) as error:
            stale, update = self._look(False), False
            notes.append(Message("the index could not be updated: {cause}", cause=explain(error)))
        try:
            answer = self._answer_all(queries, limit, within)
        except (ValueError, OSError):  # The index is damaged.
            stale = None if self.index(rebuild=True).partial else []
            answer = self._answer_all(queries, limit, within)
        vars(answer).update(vars(self._state(stale, was_updated=update)))
        answer.notes[:0] = notes
        if answer.verdict != "found":
            answer.left_out = self._left_out()
        return answer

    def _left_out(self) -> list[str]:
        """What might have held an answer, with a few names for each reason."""
        counts, names = Counter[str](), defaultdict[str, list[str]](list)
        for index in self.indexes:
            for reason, examples in index.listing.examples.items() if index.listing else ():
                counts[reason] += index.listing.skipped[reason] if index.listing else 0
                names[reason] += examples
            for name, known in index.known.items():
                if known.skipped:
                    counts[known.skipped] += 1
                    names[known.skipped].append(name)
        telling = sorted(counts.keys() - {"tool folder", "temporary file", "lock file"})
        return [f"{reason} ({counts[reason]}): {', '.join(names[reason][:3])}" for reason in telling]

    def _answer_all(self, queries: list[Query], limit: int | None, within: Within) -> Answer:
        answers = {query.text: self.answer(query, limit, within) for query in queries}
        tried = [Tried(wording, answer.verdict, answer.hits) for wording, answer in answers.items()]
        best = merged(tried, lambda hit: (hit.path, hit.text))
        most = max(len(answer.hits) for answer in answers.values())
        hits = best.hits[: max(most, min(limit or self.app.settings.max_passages, MAX_PASSAGES))]
        return replace(answers[best.wording], hits=hits, wording=best.wording if len(queries) > 1 else None)

    def _labels(self, index: RootIndex, within: Within) -> list[str]:
        folder = (within.folder or "").replace("\\", "/")
        if os.path.isabs(folder):
            inside = paths.below(index.root, os.path.realpath(folder))
            folder = folder if inside is None else inside
        folder = folder.removeprefix("./").rstrip("/")
        wanted = {"folder": "" if folder == "." else folder, "tag": (within.tag or "").lstrip("#")}
        return [label(kind, text) for kind, text in wanted.items() if text]

    def _named(self, query: Query, within: Within) -> list[_Found]:
        """The notes whose title or alias, and the definitions whose name, is just what was asked."""
        name, found = query.text.strip().removeprefix("[[").removesuffix("]]"), []
        for kind in NAMES:
            for index in self.indexes:
                reader = index.reader()
                named = (
                    reader.labelled([label(kind, name), *self._labels(index, within)], _MOST_NAMED) if reader else ()
                )
                for stored in sorted(
                    named, key=lambda stored: (name not in stored.path, len(stored.path), stored.path)
                ):
                    start = stored.text.find(stored.trail[-1]) if kind == "definition" else 0
                    found.append(_Found(Match(0, _NAMED_SCORE, (start, start), "found", []), index, stored))
        return found

    def _best(self, query: Query, field: str, limit: int, within: Within) -> list[_Found]:
        readers = [(index, reader) for index in self.indexes if (reader := index.reader())]

        def frequency(term: str) -> int:
            return sum(reader.frequency(field, term) for _, reader in readers)

        weights = Weights(query, frequency, sum(index.passages for index, _ in readers))
        if field == EVIDENCE:
            weights.respell()
        distinct: dict[tuple[str, int, str], tuple[RootIndex, Stored]] = {}
        for index, reader in readers:  # One root may lie inside the other.
            for stored in reader.candidates(
                field, weights.wanted(), max(_CANDIDATES, 2 * limit), self._labels(index, within)
            ):
                distinct.setdefault((paths.join(index.root, stored.path), stored.line, stored.text), (index, stored))
        pool = list(distinct.values())
        as_path = "/" + query.text.strip().replace("\\", "/").lower().lstrip("./")
        named = [at for at, (_, stored) in enumerate(pool) if f"/{stored.path.lower()}".endswith(as_path)][:1]
        matches = rank(weights, [Candidate(stored.text, stored.terms) for _, stored in pool], limit, named)
        return [_Found(match, *pool[match.at]) for match in matches]

    @no_panic()
    def answer(self, query: Query, limit: int | None = None, within: Within = EVERYWHERE) -> Answer:
        """Answer a query from the indexes as they are."""
        limit = min(max(limit or self.app.settings.max_passages, 1), MAX_PASSAGES)
        words = [concept.word for concept in query.concepts]
        answer = Answer("none", [], words, words)
        distinct: dict[tuple[str, int, str], _Found] = {}
        for found in self._named(query, within) + self._best(query, EVIDENCE, limit, within):
            path = paths.join(found.source.root, found.stored.path)
            distinct.setdefault((path, found.stored.line, found.stored.text), found)
        evidence = list(distinct.values())
        if evidence:
            best = evidence[0].match
            answer.verdict, answer.missing = best.verdict, best.missing
        if answer.verdict == "none" and telling_terms(" ".join(word for word in words if word not in answer.missing)):
            answer.verdict = "weak"
        if answer.verdict == "none":
            evidence = []
        talk = [found for found in self._best(query, CONVERSATION, 2, within) if found.match.verdict == "found"]
        talk = talk[: max(limit // 3, limit - len(evidence))]
        answer.hits = [self._hit(found) for found in evidence[: limit - len(talk)] + talk]
        return answer

    def _hit(self, found: _Found) -> Hit:
        match, index, stored = found
        text, (start, end) = stored.text, match.sentence
        centred = (start + end - _SHOWN_CHARACTERS) // 2
        begin = max(0, min(centred, start, len(text) - _SHOWN_CHARACTERS))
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


class Libraries:
    """Those of the workspaces that a long-running host has lately searched. It is a service of the app."""

    def __init__(self, app: App) -> None:
        self.app = app
        self._open: dict[str, Library] = {}
        self._lock = threading.Lock()

    def of(self, workspace: str) -> Library:
        """A workspace's library, which waits only a few seconds for an update."""
        with self._lock:
            library = self._open.pop(workspace, None) or Library(self.app, workspace, _LIVE_PATIENCE)
            self._open[workspace] = library  # The most recently used comes last.
            if len(self._open) > _LIBRARIES_KEPT:
                del self._open[next(iter(self._open))]
        return library

    def finish(self) -> None:
        """Wait for every update that is still going on."""
        for library in list(self._open.values()):
            library.finish()
