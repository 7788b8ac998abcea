"""Counts, dates and tags of the vault's notes. Only their start is read, and only of files that changed."""

import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import nlargest
from typing import NamedTuple

from kbproj.base import git
from kbproj.base.files import Signature, settled
from kbproj.base.text import decoded
from kbproj.markdown.front_matter import split_front_matter
from kbproj.markdown.notes import tags_of

RECENT = 6

_HEAD_BYTES = 8192
_NOT_ASCII = bytes(range(128, 256))
_UPDATED = re.compile(r"^updated\s*[:：]\s*[\"'\[]*(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)", re.IGNORECASE | re.MULTILINE)


def read_note(path: str) -> "Note":
    """A note's `updated:` date and its tags, as far as its start tells."""
    with suppress(OSError), open(path, "rb", 0) as file:
        found = os.fstat(file.fileno())
        raw = file.read(_HEAD_BYTES)
        if len(raw) == _HEAD_BYTES:  # Half a character would make it another encoding.
            raw = raw.rstrip(_NOT_ASCII)
        head = decoded(raw).replace("\r\n", "\n")
        fields, _ = split_front_matter(f"{head}\n---\n")  # The block may go on beyond what was read.
        date = _UPDATED.search(fields or "")
        day = "{}-{:0>2}-{:0>2}".format(*date.groups()) if date else ""
        return Note(settled((found.st_mtime_ns, found.st_size)), day, tags_of(head), found.st_mtime_ns)
    return Note(None, "", [], 0)


def _is_note(name: str) -> bool:
    return name.lower().endswith(".md") and name.lower() != "moc.md" and name[0] not in "_."


class Note(NamedTuple):
    seen: Signature | None
    """How the file was when its date was read."""
    date: str
    tags: list[str]
    modified: int


@dataclass
class Folder:
    """A folder of the vault, with the number and the latest date of all the notes below it."""

    path: str
    notes: dict[str, Note] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    has_moc: bool = False
    count: int = 0
    latest: str = ""
    tags: Counter[str] = field(default_factory=Counter)
    recent: list[tuple[int, str]] = field(default_factory=list)
    """The time and path of the notes that were changed last."""

    def scan(self, *, deep: bool = True) -> None:
        """List the folder again. Unless `deep`, only subfolders that are new are entered."""
        notes, folders, self.has_moc = {}, {}, False
        with suppress(OSError), os.scandir(self.path) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if not entry.name.startswith((".", "_")) and entry.name != "node_modules":
                        folders[entry.name] = known = self.folders.get(entry.name) or Folder(entry.path)
                        if deep or entry.name not in self.folders:
                            known.scan()
                elif _is_note(entry.name):
                    with suppress(OSError):
                        notes[entry.name] = self._note(entry.name, entry.stat())
                elif entry.name.lower() == "moc.md":
                    self.has_moc = True
        self.notes, self.folders = notes, folders
        self._total()

    def _note(self, name: str, found: os.stat_result) -> Note:
        seen, known = (found.st_mtime_ns, found.st_size), self.notes.get(name)
        if known and known.seen == seen:
            return known
        return read_note(os.path.join(self.path, name))

    def rescan(self, parts: list[str]) -> None:
        """Take in a change at the path `parts` below this folder."""
        name, *rest = parts
        path = os.path.join(self.path, name)
        is_known_folder = name in self.folders and os.path.isdir(path)
        if is_known_folder and rest:
            self.folders[name].rescan(rest)
        elif is_known_folder:
            self.folders[name].scan()
        elif name in self.notes and not rest and os.path.isfile(path):
            self.notes[name] = read_note(path)
        else:
            self.scan(deep=False)
        self._total()

    def _total(self) -> None:
        self.count = len(self.notes) + sum(folder.count for folder in self.folders.values())
        dates = [note.date for note in self.notes.values()] + [folder.latest for folder in self.folders.values()]
        self.latest = max(dates, default="")
        self.tags = Counter(tag for note in self.notes.values() for tag in note.tags)
        recent = [(note.modified, name) for name, note in self.notes.items()]
        for name, folder in self.folders.items():
            self.tags.update(folder.tags)
            recent += [(time, f"{name}/{path}") for time, path in folder.recent]
        self.recent = nlargest(RECENT, recent)


@dataclass(frozen=True)
class GitInfo:
    commit: str
    uncommitted: int


def git_info(root: str) -> GitInfo | None:
    """The state of the vault's repository, or None if it has none."""
    commit = git.ask(root, "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--date=short", "--format=%h %ad %s")
    changes = git.ask(root, "status", "--porcelain", "--untracked-files=all", "--", ".") if commit else None
    if commit is None or changes is None:
        return None
    return GitInfo(commit.strip(), len(changes.splitlines()))
