"""The store: every stream under one folder, with a format version."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from kbproj.base import files, paths
from kbproj.base.errors import KbError, explain
from kbproj.events import codec
from kbproj.events.header import read_header
from kbproj.events.lines import MAX_LINE, BadLine, loads
from kbproj.events.own import OwnEvent
from kbproj.log.faults import Faults
from kbproj.log.stream import Stream

FORMAT = 1


class Store:
    """Opening one writes nothing. The folder appears with the first write."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.faults = Faults(root / "faults")
        self._streams: dict[str, Stream] = {}
        self._workspaces: dict[str, str] = {}
        self._marker = root / "format"
        try:
            found = self._marker.read_text("utf-8-sig", errors="replace").strip() or str(FORMAT)
        except (FileNotFoundError, NotADirectoryError):
            return
        if found != str(FORMAT):
            raise KbError(
                f"the store {root} has format {found[:20]}, but this kbproj reads format {FORMAT}; upgrade it"
            )

    def prepare(self) -> None:
        if not self._marker.exists():
            files.make_private(self.root)
            self._marker.write_bytes(b"%d\n" % FORMAT)

    def stream(self, name: str) -> Stream:
        if name not in self._streams:
            kind, _, key = name.partition("/")
            folder = self.root / kind / paths.folder_name(key) if key else self.root / kind
            self._streams.setdefault(name, Stream(name, folder, self.prepare))
        return self._streams[name]

    def session(self, session: str) -> Stream:
        return self.stream(f"session/{session}")

    def workspace(self, path: str) -> Stream:
        stream = self.stream(f"workspace/{paths.workspace_key(path)}")
        if stream.name not in self._workspaces and not stream.folder.is_dir():
            # A key's first part depends on the user's home folder, so a store from elsewhere may spell it otherwise.
            moved = stream.folder.parent.glob(f"*{stream.name[-8:]}")
            stream.folder = next(moved, stream.folder)
        self._workspaces[stream.name] = path
        return stream

    @property
    def user(self) -> Stream:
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
        found = []
        for folder, raw in self._headers("session"):
            try:
                found.append(read_header(raw).id)
            except BadLine as error:
                self.faults.record(str(folder), f"{folder}, line 1: {error}; delete the folder and run `kbproj import`")
        return found

    def workspaces(self) -> list[str]:
        found = []
        for folder, raw in self._headers("workspace"):
            try:
                found.append(str(loads(raw)["path"]))
            except (BadLine, KeyError, TypeError):
                self.faults.record(str(folder), f"{folder}, line 1: damaged header; restore the file from a backup")
        return found

    def streams(self) -> list[Stream]:
        own = [self.user] if self.user.current() else []
        return [*map(self.session, self.sessions()), *map(self.workspace, self.workspaces()), *own]

    def append(self, stream: Stream, events: Sequence[OwnEvent], *, durable: bool = True) -> None:
        """Add our own events to a workspace stream or the user stream."""
        if not events:
            return
        with stream.locked():
            if stream.current() is None:
                header = {"type": stream.kind, "path": self._workspaces.get(stream.name)}
                stream.begin([orjson.dumps(header) + b"\n"])
            segment = stream.writable()
            lines = [codec.encode(event, seq) for seq, event in enumerate(events, stream.next_seq(segment))]
            if max(map(len, lines)) > MAX_LINE:
                raise KbError(f"the text is too long: one event may take {MAX_LINE >> 20} MB")
            stream.append(segment, lines)
            if durable:
                stream.sync()

    def is_purged(self, session: str) -> bool:
        return self.tombstone(session).exists()

    def tombstone(self, session: str) -> Path:
        return self.session(session).folder / "purged"
