"""The store: every stream under one folder, with a format version."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from kbproj.base import files, jsontext, paths
from kbproj.base.errors import KbError, explain
from kbproj.events import codec
from kbproj.events.header import read_header
from kbproj.events.lines import MAX_LINE, BadLine, Line, loads, peek
from kbproj.events.own import OwnEvent
from kbproj.log.faults import Faults
from kbproj.log.stream import Stream

FORMAT = 2
"""A store of format 1 is read as it is, and its marker is raised by the first write."""


class Store:
    """Finds and writes the streams. Opening a store writes nothing: its folder appears with the first write."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.faults = Faults(root / "faults")
        self._streams: dict[str, Stream] = {}
        self._workspaces: dict[str, str] = {}
        self._marker = root / "format"
        found = self._format()
        if found not in (None, "1", str(FORMAT)):
            raise KbError(f"the store {root} has format {found}, but this kbproj reads up to {FORMAT}; upgrade it")

    def _format(self) -> str | None:
        try:
            return self._marker.read_text("utf-8-sig", errors="replace").strip()[:20] or None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def prepare(self) -> None:
        """Make the store ready for a write in this version's format."""
        if self._format() in (None, "1"):
            files.make_private(self.root)
            self._marker.write_bytes(b"%d\n" % FORMAT)

    def stream(self, name: str) -> Stream:
        """The stream `session/<id>`, `workspace/<key>` or `user`, whether or not it exists yet."""
        if name not in self._streams:
            kind, _, key = name.partition("/")
            folder = self.root / kind / paths.folder_name(key) if key else self.root / kind
            self._streams.setdefault(name, Stream(name, folder, self.prepare))
        return self._streams[name]

    def session(self, session: str) -> Stream:
        """A session's events, as DSH wrote them."""
        return self.stream(f"session/{session}")

    def workspace(self, path: str) -> Stream:
        """Our own events about a project: its tasks and its memory."""
        stream = self.stream(f"workspace/{paths.workspace_key(path)}")
        if stream.name not in self._workspaces and not stream.folder.is_dir():
            # A key's first part depends on the user's home folder, so a store from elsewhere may spell it otherwise.
            moved = stream.folder.parent.glob(f"*{stream.name[-8:]}")
            stream.folder = next(moved, stream.folder)
        self._workspaces[stream.name] = path
        return stream

    @property
    def user(self) -> Stream:
        """Our own events that hold for every project: settings, and the user's memory."""
        return self.stream("user")

    def _headers(self, kind: str) -> Iterator[tuple[Path, bytes]]:
        for folder in sorted((self.root / kind).glob("*/")):
            stream = Stream(kind, folder, self.prepare)
            try:
                if stream.current():
                    yield folder, stream.header()
            except Exception as error:
                self.faults.record(str(folder), explain(error))

    def sessions(self) -> list[str]:
        """The id of every session in the log."""
        found = []
        for folder, raw in self._headers("session"):
            try:
                found.append(read_header(raw).id)
            except BadLine as error:
                self.faults.record(str(folder), f"{folder}, line 1: {error}; run `kbproj verify --repair`")
        return found

    def workspaces(self) -> list[str]:
        """The path by which each workspace stream goes."""
        found = []
        for folder, raw in self._headers("workspace"):
            try:
                found.append(str(loads(raw)["path"]))
            except (BadLine, KeyError, TypeError):
                self.faults.record(str(folder), f"{folder}, line 1: damaged header; run `kbproj verify --repair`")
        return found

    def streams(self) -> list[Stream]:
        """Every stream that exists."""
        own = [self.user] if self.user.current() else []
        return [*map(self.session, self.sessions()), *map(self.workspace, self.workspaces()), *own]

    def append(self, stream: Stream, events: Sequence[OwnEvent], *, durable: bool = True) -> None:
        """Add our own events to a workspace stream or the user stream."""
        if not events:
            return
        with stream.locked():
            self.prepare()
            if stream.current() is None:
                stream.begin([self.own_header(stream)])
            segment = stream.writable()
            lines = [codec.encode(event, seq) for seq, event in enumerate(events, stream.next_seq(segment))]
            if max(map(len, lines)) > MAX_LINE:
                raise KbError(f"the text is too long: one event may take {MAX_LINE >> 20} MB")
            stream.append(segment, lines)
            if durable:
                stream.sync()

    def own_header(self, stream: Stream) -> bytes:
        """The first line of a workspace stream or the user stream."""
        return jsontext.dumps({"type": stream.kind, "path": self._workspaces.get(stream.name)}) + b"\n"

    def erase(self, stream: Stream, edit: Callable[[OwnEvent], OwnEvent | None]) -> None:
        """Replace each of our own events by what `edit` makes of it. A kill leaves all as it was, or all done."""
        with stream.locked():
            if stream.current() is None:
                return
            self.prepare()
            header, *lines = stream.lines(stream.writable())
            stream.rewrite(header, list(_edited(stream, lines, edit)))
            for path in stream.folder.glob("aside-*"):  # Torn lines were never acknowledged, and may hold the text.
                path.unlink()

    def is_purged(self, session: str) -> bool:
        """Whether a session was erased, and so must never be logged again."""
        return self.tombstone(session).exists()

    def tombstone(self, session: str) -> Path:
        """The file that marks a purged session. It names the workspace."""
        return self.session(session).folder / "purged"


def _edited(stream: Stream, lines: list[bytes], edit: Callable[[OwnEvent], OwnEvent | None]) -> Iterator[Line]:
    for raw in lines:
        envelope = peek(raw)
        try:
            if envelope is None:
                raise BadLine("it is no event")
            event = edit(codec.decode(codec.EVENTS[envelope.type], raw, envelope.seq, envelope.time))
        except (ValueError, KeyError, TypeError) as error:
            cause = f"{stream.name} has a line that cannot be read ({explain(error)})"
            raise KbError(f"{cause}; run `kbproj verify --repair`, then try again") from None
        if event is not None:
            yield Line(envelope.seq, envelope.seq, codec.encode(event, envelope.seq))
