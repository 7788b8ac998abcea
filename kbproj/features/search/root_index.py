"""The tantivy index of one root. It is disposable: whatever is wrong with it, it is built again."""

import os
import shutil
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tantivy
from filelock import FileLock

from kbproj.app.features import declared
from kbproj.base import files, masking, paths
from kbproj.base.files import Signature
from kbproj.base.masking import mask
from kbproj.features.search import labels
from kbproj.features.search.files import Listing, list_files, read_text
from kbproj.index import packing
from kbproj.index.packing import Record
from kbproj.index.passages import Passage, cut_file, is_markdown
from kbproj.index.reader import CONVERSATION, EVIDENCE, SCHEMA, Reader, Stored, no_panic
from kbproj.index.terms import packed

VERSION = f"3.{masking.VERSION}"
"""Raise the first number when terms, passages or the schema change."""

_WRITER_BYTES = 48 * 10**6
_COMMIT_SECONDS = 1.5


class Known(Record):
    """What the index holds of a file."""

    seen: Signature | None = None
    hash: str = ""
    skipped: str | None = None
    passages: int = 0
    """Those that are evidence."""


@dataclass
class Staleness:
    """How the files differ from the index."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    touched: dict[str, Signature] = field(default_factory=dict)
    """Files with a new time and the same content."""

    def counts(self) -> dict[str, int]:
        """How many files of each kind."""
        return {"added": len(self.added), "changed": len(self.changed), "removed": len(self.removed)}


def _content(path: str) -> tuple[str, Known]:
    text, skipped = read_text(path)
    return text, Known(hash=skipped or paths.short_hash(text, 16), skipped=skipped)


def passages_of(name: str, text: str) -> list[Passage]:
    """A feature cuts its own kind of Markdown file."""
    if is_markdown(name):
        for cutter in declared("passages", "CUTTER"):
            found: list[Passage] | None = cutter(name.rpartition("/")[2], text)
            if found is not None:
                return found
    return cut_file(name, text)


def _opening(passages: list[Passage]) -> Passage | None:
    """Where a note begins, after its front matter. A file that quotes conversations has no name to go by."""
    if any(passage.conversation for passage in passages):
        return None
    return next((passage for passage in passages if not passage.text.startswith("---")), next(iter(passages), None))


class RootIndex:
    """The index of one folder. Several processes may search it at once. One at a time updates it."""

    def __init__(self, store: Path, root: str, documents: str, *, is_vault: bool = False) -> None:
        self.root = os.path.realpath(root)
        self.folder = index_folder(store, root) / f"v{VERSION}"
        self.known: dict[str, Known] = {}
        self.passages = 0
        self.listing: Listing | None = None
        self._walk = partial(list_files, self.root, documents, os.path.realpath(store.parent), is_vault)
        self._manifest = self.folder / "files.msgpack"
        self._loaded: object = None
        self._agreed: dict[str, Signature] | None = None
        self._reader: Reader | None = None
        self._lock = threading.RLock()

    def load(self) -> None:
        """Catch up with what any process has committed."""
        with self._lock:
            try:
                found = self._manifest.stat()
                stamp: object = found.st_mtime_ns, found.st_size, found.st_ino
                if stamp == self._loaded:
                    return
                self.known = packing.unpacker(dict[str, Known])(self._manifest.read_bytes())
                self._reader = Reader(self._open())
            except (OSError, ValueError):
                self.known, self._reader, stamp = {}, None, "nothing to load"
            self._loaded, self._agreed = stamp, None
            self.passages = sum(known.passages for known in self.known.values())

    @no_panic()
    def _open(self, *, create: bool = False) -> tantivy.Index:
        index = tantivy.Index(SCHEMA, str(self.folder)) if create else tantivy.Index.open(str(self.folder))
        index.config_reader("manual")
        return index

    def staleness(self) -> Staleness:
        """How the files differ from the index: by time and size, and where those differ by content."""
        self.load()
        if self.listing is None or not self.listing.recheck():
            self.listing = self._walk()
        present, known, stale = self.listing.files, self.known, Staleness()
        if present == self._agreed:
            return stale
        stale.removed = [name for name in known if name not in present]
        for name, seen in present.items():
            old = known.get(name)
            if old is None:
                stale.added.append(name)
            elif old.seen != seen:
                _, now = _content(f"{self.root}/{name}")
                if now.hash != old.hash:
                    stale.changed.append(name)
                else:
                    stale.touched[name] = seen
        self._agreed = present if stale == Staleness() else None
        return stale

    def update(self, progress: Callable[[int, int], None] = lambda done, total: None) -> Staleness:
        """Bring the index up to date, committing as it goes. Gives what was stale."""
        stale = self.staleness()
        if not (stale.added or stale.changed or stale.removed or any(map(files.settled, stale.touched.values()))):
            return stale
        files.make_private(self.folder.parent)
        loaded = self._loaded
        with FileLock(self.folder.parent / "lock"):
            self.load()
            todo = stale if loaded == self._loaded else self.staleness()
            try:
                self._write(todo, progress)
            except ValueError:  # tantivy's word for any damage
                self.discard()
                self._write(self.staleness(), progress)
        return stale

    def discard(self) -> None:
        """Have the next update start from nothing."""
        self._manifest.unlink(missing_ok=True)
        self.load()

    @no_panic()
    def _write(self, stale: Staleness, progress: Callable[[int, int], None]) -> None:
        known = dict(self.known)
        for name, seen in stale.touched.items():
            known[name] = Known(files.settled(seen), known[name].hash, known[name].skipped, known[name].passages)
        names = [*stale.removed, *stale.changed, *stale.added]
        if not names:
            return self._save(known)
        if self._reader is None:
            for old in self.folder.parent.glob("v*"):
                shutil.rmtree(old, ignore_errors=True)
            self.folder.mkdir(exist_ok=True)
        writer = self._open(create=True).writer(_WRITER_BYTES, 1)
        try:
            batch: dict[str, Known | None] = {}
            started, due = time.monotonic(), time.monotonic() + _COMMIT_SECONDS
            for done, name in enumerate(names, 1):
                writer.delete_documents_by_term("path", name)
                batch[name] = self._add(writer, name) if done > len(stale.removed) else None
                progress(done, len(names))
                if done == len(names) or time.monotonic() > due:
                    # If a kill comes between the two saves, these files are indexed again.
                    self._save(known | {name: Known() for name in batch})
                    writer.commit()
                    known = {name: entry for name, entry in (known | batch).items() if entry}
                    self._save(known)
                    # A commit costs more as the index grows, so they come ever further apart.
                    now = time.monotonic()
                    batch, due = {}, now + _COMMIT_SECONDS + (now - started) / 2
        finally:
            writer.wait_merging_threads()

    def _save(self, known: dict[str, Known]) -> None:
        files.write(self._manifest, packing.pack(known), private=True)

    def _add(self, writer: tantivy.IndexWriter, name: str) -> Known:
        seen = files.signature(f"{self.root}/{name}")
        text, known = _content(f"{self.root}/{name}")
        known.seen = None if known.skipped == "unreadable" else files.settled(seen)
        text = mask(text)
        passages = [] if known.skipped else passages_of(name, text)
        shared = labels.of_every_passage(name, text)
        opening = _opening(passages) if is_markdown(name) else None
        for passage in passages:
            joined = packed(f"{passage.about} {passage.text}")
            document = tantivy.Document()
            document.add_text("path", name)
            own = [] if is_markdown(name) else labels.of_code(passage)
            if passage is opening:
                own = labels.of_opening(name, text, passage)
            for label in shared + own:
                document.add_text("label", label)
            document.add_text(CONVERSATION if passage.conversation else EVIDENCE, joined)
            stored = Stored(name, passage.line, passage.text, list(passage.trail), passage.conversation, joined)
            document.add_bytes("stored", packing.pack(stored))
            writer.add_document(document)
            known.passages += not passage.conversation
        return known

    def reader(self) -> Reader | None:
        """The latest commit, if there is one."""
        self.load()
        return self._reader


def index_folder(store: Path, root: str) -> Path:
    """Where a folder's index is kept."""
    return store / "search" / paths.folder_name(paths.workspace_key(os.path.realpath(root)))


def erase_all(store: Path) -> None:
    """Remove every index from the disk, with the deleted passages that its files still hold."""
    for folder in (store / "search").glob("*/"):
        with FileLock(folder / "lock"):
            for version in folder.glob("v*"):
                (version / "files.msgpack").unlink(missing_ok=True)
                shutil.rmtree(version, ignore_errors=True)
