"""The tantivy index of one project's turns. It is disposable, and catches up with the log before each question."""

import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tantivy
from filelock import FileLock

from kbproj.app.app import App
from kbproj.app.outcome import Progress
from kbproj.app.project import Project
from kbproj.app.secrets import known_secrets
from kbproj.base import files, masking, paths
from kbproj.base.errors import KbError
from kbproj.base.text import encodable, printable
from kbproj.events import session as vocabulary
from kbproj.features.history.transcript import FullTurn, Piece, transcript
from kbproj.fold.engine import Position
from kbproj.index import packing
from kbproj.index.reader import no_panic
from kbproj.index.terms import spaced_terms
from kbproj.log.stream import Segment
from kbproj.projections.journal import JournalState, journal

VERSION = f"1.{vocabulary.VERSION}.{masking.VERSION}"
"""Raise the first number when transcripts, terms or the schema change."""
TURNS_A_SESSION = 10**6
"""A turn's `key` is its session's number times this, plus its own. So its neighbours' keys differ by one."""

_WRITER_BYTES = 48 * 10**6
_COMMIT_SECONDS = 3


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="whitespace", index_option="freq")
    builder.add_text_field("tag", tokenizer_name="raw", index_option="basic")
    for name in ("key", "time"):
        builder.add_integer_field(name, indexed=True, fast=True)
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


SCHEMA = _schema()


class StoredTurn(NamedTuple):
    """Its text is masked."""

    session: str
    turn: int
    time: int
    pieces: list[Piece]


class Followed(NamedTuple):
    """How much the index holds of a session."""

    number: int
    stamp: str = ""
    """The stream as it then was."""
    basis: str = ""
    """What its earlier turns depend on. If that changes, they are indexed again."""
    position: Position = Position()
    """Just before the first turn that is not there for good."""


def goals_of(state: JournalState) -> dict[int, str]:
    """Each goal's objective, by the turn that first had it. It may be set between turns, so no transcript has it."""
    first_turns = {turn.goal.objective: turn.turn for turn in reversed(state.turns) if turn.goal}
    return {turn: objective for objective, turn in first_turns.items() if objective}


def masked(turn: FullTurn, secrets: Collection[str], goal: str | None) -> list[Piece]:
    """A turn's text as it may be stored and shown."""
    pieces = [*turn.pieces, Piece("call", f"goal: {goal}")] if goal else turn.pieces
    return [Piece(kind, masking.mask(printable(encodable(text)), known=secrets)) for kind, text in pieces]


def file_tags(path: str) -> Iterator[str]:
    """A file is found by its path and by each end of it."""
    parts = paths.fold_case(encodable(path)).split("/")
    return (f"file {'/'.join(parts[start:])}" for start in range(len(parts)))


def in_project(project: Project, workspace: str, path: str) -> str:
    """A session's absolute path, relative to its project, also if that has moved or the session ran in a worktree."""
    tops = filter(None, (project.root, project.id, workspace))
    return next(filter(None, (paths.below(top, path) for top in tops)), path)


class TurnIndex:
    """Several processes may search it at once. One at a time updates it."""

    def __init__(self, app: App, project: Project) -> None:
        self.app = app
        self.project = project
        self.folder = app.store.root / "history" / paths.short_hash(project.id, 16) / f"v{VERSION}"
        self.followed: dict[str, Followed] = {}
        self._manifest = self.folder / "sessions.msgpack"

    def _load(self) -> None:
        self.followed = {}
        with suppress(OSError, ValueError):
            self.followed = packing.unpacker(dict[str, Followed])(self._manifest.read_bytes())

    def _stamps(self, sessions: list[str]) -> dict[str, tuple[str, Segment]]:
        stamps = {}
        running = {path.name for path in (self.app.store.root / "live").glob("*")}
        for session in sessions:
            stream = self.app.store.session(session)
            with suppress(KbError):  # `verify` reports it.
                if segment := stream.current():
                    state = "open" if stream.folder.name in running else "closed"
                    stamps[session] = f"{segment.generation} {segment.size} {state}", segment
        return stamps

    def searcher(self, sessions: list[str], progress: Progress) -> tantivy.Searcher | None:
        """The turns of these sessions as the log has them now, or None if there are none."""
        stamps = self._stamps(sessions)
        if not stamps:
            return None
        files.make_private(self.folder.parent)
        with FileLock(self.folder.parent / "lock"):
            try:
                return self._catch_up(stamps, progress)
            except ValueError:  # tantivy's word for any damage
                self._manifest.unlink(missing_ok=True)
                return self._catch_up(stamps, progress)

    @no_panic()
    def _catch_up(self, stamps: dict[str, tuple[str, Segment]], progress: Progress) -> tantivy.Searcher:
        self._load()
        if not self.followed or self.followed.keys() - stamps.keys():
            self.followed = {}
            _remove_versions(self.folder.parent)
            self.folder.mkdir()
        index = tantivy.Index(SCHEMA, str(self.folder))
        index.config_reader("manual")
        behind = [
            id for id, (stamp, _) in stamps.items() if id not in self.followed or self.followed[id].stamp != stamp
        ]
        if behind:
            self._write(index, {id: stamps[id] for id in behind}, progress)
            index.reload()
        return index.searcher()

    def _write(self, index: tantivy.Index, behind: dict[str, tuple[str, Segment]], progress: Progress) -> None:
        writer = index.writer(_WRITER_BYTES, 1)
        try:
            batch, due = {}, time.monotonic() + _COMMIT_SECONDS
            for done, (session, (stamp, segment)) in enumerate(behind.items(), 1):
                self.followed.setdefault(session, Followed(len(self.followed)))
                batch[session] = self._follow(writer, session, stamp, segment)
                progress("indexing the history", done, len(behind))
                if done == len(behind) or time.monotonic() > due:
                    self._save()  # If a kill comes before the next save, these turns are replaced under their keys.
                    writer.commit()
                    self.followed |= batch
                    self._save()
                    batch, due = {}, time.monotonic() + _COMMIT_SECONDS
        finally:
            writer.wait_merging_threads()

    def _save(self) -> None:
        files.write(self._manifest, packing.pack(self.followed), private=True)

    def _follow(self, writer: tantivy.IndexWriter, session: str, stamp: str, segment: Segment) -> Followed:
        stream, known = self.app.store.session(session), self.followed[session]
        stream.sync()
        state = self.app.projector.state(stream, journal)
        goals, secrets = goals_of(state), known_secrets(self.app, state)
        basis = f"{state.turns[0].seq if state.turns else None} {len(secrets)} {paths.short_hash(str(goals))}"
        position = known.position
        if basis != known.basis or not position.is_in(stream, segment):
            position = Position()
            writer.delete_documents_by_term("tag", f"session {known.number}")
        unfinished = state.running()
        finished, position = transcript.read(stream, segment, position, unfinished.seq - 1 if unfinished else None)
        turns = finished.turns
        if unfinished and stamp.endswith("closed"):  # A crash cut it short. It is replaced if the session is resumed.
            turns += transcript.read(stream, segment, position)[0].turns
        for turn in turns:
            key = known.number * TURNS_A_SESSION + turn.turn % TURNS_A_SESSION
            writer.delete_documents_by_term("tag", f"turn {key}")
            writer.add_document(self._document(session, key, turn, masked(turn, secrets, goals.get(turn.turn)), state))
        if not stamp.endswith("open"):
            self.app.projector.release(stream)
        return Followed(known.number, stamp, basis, position)

    def _document(
        self, session: str, key: int, turn: FullTurn, pieces: list[Piece], state: JournalState
    ) -> tantivy.Document:
        document = tantivy.Document()
        if state.subagent:  # Its orders are a model's words.
            pieces = [Piece("call" if kind == "question" else kind, text) for kind, text in pieces]
        document.add_text("text", spaced_terms("\n".join(dict.fromkeys(piece.text for piece in pieces))))
        touched = {text for kind, text in pieces if kind in ("changed", "read")}
        in_full = {in_project(self.project, state.workspace, paths.join(state.workspace, path)) for path in touched}
        tags = {f"session {key // TURNS_A_SESSION}", f"turn {key}", *(["failed"] if turn.failed else [])}
        for tag in tags.union(*map(file_tags, in_full)):
            document.add_text("tag", tag)
        document.add_integer("key", key)
        document.add_integer("time", turn.time)
        document.add_bytes("stored", packing.pack(StoredTurn(session, turn.turn, turn.time, pieces)))
        return document


def _remove_versions(folder: Path) -> None:
    for version in folder.glob("v*"):
        (version / "sessions.msgpack").unlink(missing_ok=True)
        shutil.rmtree(version, ignore_errors=True)


def erase_all(store: Path) -> None:
    """Remove every index from the disk, with the deleted turns that its files still hold."""
    for folder in (store / "history").glob("*/"):
        with FileLock(folder / "lock"):
            _remove_versions(folder)
